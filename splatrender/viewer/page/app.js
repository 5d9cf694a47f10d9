// The page's state, and its controls. The server checks every edit and works out every frame of the shot.

import * as moves from "./camera.js";
import { connect } from "./connection.js";
import { Display } from "./display.js";
import * as keys from "./keys.js";
import { drawOverlay } from "./overlay.js";
import { isTyping, listen } from "./steering.js";
import { Timeline } from "./timeline.js";

const $ = (id) => document.getElementById(id);
const pressed = (id) => $(id).ariaPressed === "true";
const AXES = { "-y": [0, -1, 0], "+y": [0, 1, 0], "+z": [0, 0, 1], "-z": [0, 0, -1], "+x": [1, 0, 0], "-x": [-1, 0, 0] };
const WIDEST_APERTURE = 0.2; // as a part of the first view's distance to its target

let connected = true;
let messageTimer;

function say(text, kind = "", seconds = 3) {
  if (!connected) return;
  Object.assign($("message"), { textContent: text, className: kind, hidden: false });
  clearTimeout(messageTimer);
  if (seconds) messageTimer = setTimeout(() => ($("message").hidden = true), 1000 * seconds);
}

// The server numbers keys from 0, as the file does.
const complain = ({ message }) => say(message.replace(/^key (\d+)/, (_, index) => `Key ${+index + 1}`), "error", 7);

const ask = connect((reason) => {
  say(reason, "error", 0);
  connected = false;
  $("save").textContent = "Download";
});
addEventListener("hashchange", () => location.reload());

const info = await ask("start");
const reach = moves.distance(info.home);
const began = performance.now();
await ask("ping");
const latency = performance.now() - began;

let shot = info; // the server's last description of the shot
let camera = { ...info.home, up: shot.document?.up ?? info.home.up };
let onScreen = null; // the camera of the picture that shows, while that is the free camera
let frame = null; // the frame of the shot that is wanted; null for the free camera
let playhead = 0;
let selected = -1;
let scrubbedTime = false;
let edits = Promise.resolve();
const history = [];

const display = new Display($("picture"), ask, { latency, onShown, onError: complain });
const timeline = new Timeline({
  onScrub: (second) => (play(false), goTo(second)),
  onSelect: select,
  onRetime: (index, second) => retime(index, second),
});

// What is on screen

function steer(move) {
  play(false);
  [camera, frame] = [move(camera), null];
  display.show({ camera: moves.rounded(camera) });
  showCamera();
}

const keyCameras = () => keys.explicit(shot).keys.map((key) => keys.cameraOf(key, shot.document.up));

function goTo(second) {
  if (!shot.document) return;
  playhead = second;
  frame = Math.min(shot.frames - 1, Math.round(second * shot.fps));
  display.show({ frame });
  showCamera();
}

function select(index) {
  [selected, playhead] = [index, shot.keySeconds[index]];
  steer(() => ({ ...keyCameras()[index], time: shot.keyTimes[index] }));
  showShot();
}

async function play(on) {
  const wasOn = pressed("play");
  $("play").ariaPressed = on &&= Boolean(shot.document);
  $("play").ariaLabel = on ? "Pause" : "Play";
  if (!on || wasOn) return;
  const start = performance.now() / 1000 - (playhead < shot.duration - 0.05 ? playhead : 0);
  while (pressed("play")) {
    const second = performance.now() / 1000 - start;
    const now = shot.document.loop ? second % shot.duration : Math.min(second, shot.duration);
    if (now === shot.duration) play(false);
    if (now === shot.duration || Math.round(now * shot.fps) !== frame) goTo(now);
    await new Promise(requestAnimationFrame);
  }
}

function onShown(reply, subject, current) {
  onScreen = subject.camera;
  if (!subject.camera && frame !== null) camera = reply.camera;
  const { width, height } = $("picture");
  const quality = { draft: "Draft", sharp: "One sample", final: "Final" }[reply.quality];
  $("status").textContent = `${quality} · ${width}×${height} · ${Math.round(reply.milliseconds)} ms`;
  $("finish").hidden = !(current && reply.waitsToBeAsked);
  $("finish").textContent = `Draw all ${reply.samples} samples`;
  showCommand("still", reply.command);
  showCamera();
  showOverlay();
}

async function pick(x, y, turns) {
  const from = camera;
  const { depth } = await ask("pick", { camera: moves.rounded(from), x, y }).catch(complain);
  if (!depth) return say("Nothing solid is there to focus on");
  if (camera.eye !== from.eye) return; // it has moved on meanwhile
  const place = turns ? [((2 * x - 1) * shot.size[0]) / shot.size[1], 2 * y - 1] : [];
  steer(() => moves.aim(from, depth, ...place));
  say(`Focused at ${depth.toPrecision(3)}`, "", 1.5);
}

// Editing the shot. Edits run one after another, each on the result of the last.

function queue(task) {
  document.body.ariaBusy = true;
  const last = (edits = edits.then(task).catch(complain).finally(() => {
    document.body.ariaBusy = edits !== last;
    showShot();
  }));
}

function adopt(reply) {
  play(false);
  shot = reply;
  selected = Math.min(selected, (shot.document?.keys.length ?? 0) - 1);
  camera = { ...camera, up: shot.document?.up ?? camera.up };
  if (frame !== null && shot.document) goTo(playhead);
  else steer((same) => same);
}

// `change` edits a copy of the document, and may return the key to select.
function edit(change) {
  const up = camera.up;
  queue(async () => {
    const document = { ...keys.explicit(shot), up };
    const chosen = change(document);
    const reply = await ask("edit", { document: document.keys.length ? document : null });
    history.push(shot.document);
    if (chosen) [selected, playhead] = [document.keys.indexOf(chosen), chosen.at];
    adopt(reply);
  });
}

function addKey() {
  const view = moves.rounded(camera);
  edit((document) => {
    const key = { at: keys.freeSecond(document, playhead) };
    if (scrubbedTime && !keys.isTimed(document)) {
      keys.setTimed(document, true, info.clip.end);
      key.time = view.time;
    }
    keys.retime(document, () => document.keys.push(key));
    keys.place(document, key, view);
    return key;
  });
}

function editKey(change, index = selected) {
  if (index >= 0) edit((document) => change(document, document.keys[index]));
}

function retime(index, second) {
  editKey((document, key) => (keys.retime(document, () => (key.at = second)), key), index);
}

function moveKey() {
  const view = moves.rounded(camera);
  editKey((document, key) => (keys.place(document, key, view), key));
}

function deleteKey() {
  editKey((document, key) => keys.retime(document, () => document.keys.splice(document.keys.indexOf(key), 1)));
}

function setUp(up) {
  steer((old) => ({ ...old, up }));
  if (shot.document) edit(() => {});
}

function undo() {
  queue(async () => history.length && adopt(await ask("edit", { document: history.pop() })));
}

function reopen() {
  queue(async () => {
    const before = shot.document;
    adopt(await ask("open"));
    history.push(before);
    say(shot.document ? `Opened ${info.file}. Ctrl+Z brings back what was here.` : `${info.file} is not saved yet`);
  });
}

function save() {
  if (!shot.document) return;
  if (!(connected && info.file)) {
    const href = URL.createObjectURL(new Blob([shot.text], { type: "application/json" }));
    return Object.assign(document.createElement("a"), { href, download: "shot.json" }).click();
  }
  queue(async () => {
    shot = await ask("save");
    if (!shot.saved && confirm(`Another program has changed ${info.file}. Replace it?`)) {
      shot = await ask("save", { overwrite: true });
    }
    if (shot.saved) say(`Saved ${info.file}`);
  });
}

async function copy(id) {
  await navigator.clipboard.writeText($(id).textContent).catch(complain);
  say(id === "film" && shot.unsaved ? `Copied. ${$("save").textContent} the shot before you run it.` : "Copied");
}

// From the state to the controls

function showCommand(id, command) {
  const parts = command.split(/ (?=--?[a-z][\w-]+|-o )/); // lines break between options
  const spans = parts.map((textContent) => Object.assign(document.createElement("span"), { textContent }));
  $(id).replaceChildren(...spans.flatMap((span, index) => (index ? [" ", span] : [span])));
}

function showCamera() {
  const slider = (id, value, text) => (($(id).value = value), ($(id).nextElementSibling.value = text));
  slider("fov", camera.fov, `${Math.round(camera.fov)}°`);
  slider("roll", camera.roll, `${Math.round(camera.roll)}°`);
  slider("aperture", Math.sqrt(camera.aperture / reach / WIDEST_APERTURE), +camera.aperture.toPrecision(2) || "off");
  slider("time", camera.time, camera.time.toFixed(2));
  const name = Object.keys(AXES).find((axis) => moves.dot(AXES[axis], camera.up) === Math.hypot(...camera.up));
  $("up").value = name ?? "tilted";
  $("clock").value = shot.document ? `${playhead.toFixed(2)} s\n${frame === null ? "Free view" : `Frame ${frame}`}` : "No keys";
  timeline.movePlayhead(playhead, frame === null);
}

function showOverlay() {
  if (!(onScreen && shot.document && pressed("guides"))) return $("overlay").replaceChildren();
  drawOverlay($("overlay"), onScreen, shot.path, keyCameras(), selected);
}

function showShot() {
  const key = shot.document?.keys[selected];
  $("viewport").style.setProperty("--aspect", shot.size[0] / shot.size[1]);
  $("file").classList.toggle("unsaved", shot.unsaved && Boolean(info.file));
  for (const id of ["shot-fields", "film-fields", "play", "save"]) $(id).disabled = !shot.document;
  $("key-fields").disabled = !key;
  $("key-title").textContent = key ? `Key ${selected + 1} of ${shot.document.keys.length}` : "Key";
  $("at").value = key ? +shot.keySeconds[selected].toFixed(2) : "";
  $("cut").checked = Boolean(key?.cut);
  $("length").value = shot.document ? +shot.duration.toFixed(2) : "";
  $("fps").value = shot.document ? +shot.fps.toFixed(3) : "";
  $("loop").checked = Boolean(shot.document?.loop);
  $("timed").checked = Boolean(shot.document && keys.isTimed(shot.document));
  showCommand("film", shot.command);
  timeline.draw(shot, selected);
  showCamera();
  showOverlay();
}

// From the controls to the state

const number = (id) => $(id).valueAsNumber;
const whenNumber = (id, action) => ($(id).onchange = () => (number(id) >= 0 ? action(number(id)) : showShot()));
const flip = () => setUp(moves.scaled(camera.up, -1));
const goHome = () => steer(({ up, time }) => ({ ...info.home, up, time }));

for (const id of ["fov", "roll"]) $(id).oninput = () => steer((old) => ({ ...old, [id]: number(id) }));
$("aperture").oninput = () => {
  const aperture = Number((WIDEST_APERTURE * reach * number("aperture") ** 2).toPrecision(2));
  steer((old) => ({ ...old, aperture }));
};
$("time").oninput = () => {
  scrubbedTime = true;
  steer((old) => ({ ...old, time: number("time") }));
};
$("up").onchange = () => (setUp(AXES[$("up").value] ?? info.home.up), $("up").blur());
for (const id of ["orbit", "look"]) {
  $(id).onclick = () => ["orbit", "look"].forEach((each) => ($(each).ariaPressed = each === id));
}
$("guides").onclick = () => (($("guides").ariaPressed = !pressed("guides")), showOverlay());
$("finish").onclick = () => (($("finish").hidden = true), ($("status").textContent = "Drawing…"), display.finish());
whenNumber("at", (second) => retime(selected, second));
whenNumber("length", (seconds) => edit((document) => keys.stretch(document, seconds / shot.duration)));
whenNumber("fps", (fps) => edit((document) => void (document.fps = fps)));
$("cut").onchange = ({ target: { checked } }) => editKey((_, key) => void (key.cut = checked));
$("loop").onchange = ({ target: { checked } }) => {
  edit((document) => keys.retime(Object.assign(document, { loop: checked, seconds: undefined }), () => {}));
};
$("timed").onchange = ({ target: { checked } }) => {
  scrubbedTime = false;
  edit((document) => keys.setTimed(document, checked, info.clip.end));
};

const togglePlay = () => play(!pressed("play"));
const step = (frames) => shot.document && (play(false), goTo(Math.max(0, playhead + frames / shot.fps)));
const CLICKS = {
  flip, save, home: goHome, add: addKey, move: moveKey, delete: deleteKey, play: togglePlay, open: reopen,
  "copy-still": () => copy("still"), "copy-film": () => copy("film"),
};
const SHORTCUTS = {
  k: addKey, m: moveKey, delete: deleteKey, backspace: deleteKey, " ": togglePlay, f: flip, h: goHome,
  ",": () => step(-1), ".": () => step(1), "ctrl+s": save, "ctrl+z": undo,
};
for (const [id, action] of Object.entries(CLICKS)) $(id).onclick = action;
// A control that was clicked lets go of the keyboard, so that Space plays.
addEventListener("click", ({ target, detail }) => detail && target.matches("button, [type=checkbox]") && target.blur());
addEventListener("keydown", (event) => {
  const name = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
  if (name === "enter" && isTyping(event)) event.target.blur();
  const forControl = isTyping(event) || (name === " " && event.target.matches("button, [type=checkbox]"));
  if (!SHORTCUTS[name] || (forControl && name !== "ctrl+s")) return;
  event.preventDefault();
  if (!event.repeat || ",.".includes(name)) SHORTCUTS[name]();
});
addEventListener("resize", showOverlay);
listen($("viewport"), $("picture"), { steer, pick, reach, onTheSpot: () => pressed("look") });

document.title = `${info.scene} · splatrender`;
$("scene").textContent = info.scene;
$("about").textContent = `${info.splats.toLocaleString("en")} splats · ${info.device}`;
$("file").textContent = info.file ?? "";
$("open").hidden = !info.file;
if (!info.file) $("save").textContent = "Download";
$("time-row").hidden = $("timed-row").hidden = !info.clip;
if (info.clip) Object.assign($("time"), { max: info.clip.end, step: info.clip.end / info.clip.frames });
$("up").append(...[...Object.keys(AXES), "tilted"].map((name) => new Option(name)));
$("up").lastChild.disabled = Object.values(AXES).some((axis) => moves.dot(axis, info.home.up) === 1);
showShot();
if (shot.document) select(0);
else steer((same) => same);
