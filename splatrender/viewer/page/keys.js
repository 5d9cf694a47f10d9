// Edits of a shot, which is held in the form of a shot file. Each changes the document that it is given.

const DEFAULT_FOV = 50;
export const GAP = 2; // seconds to a key that is added at the end, and back to the start of a loop

const hundredths = (seconds) => Math.round(100 * seconds) / 100;
const lastSecond = (document) => document.keys.at(-1)?.at ?? 0;

// A copy in which every key states its own second, lens and aperture, so that it can be edited alone.
export function explicit(shot) {
  const document = structuredClone(shot.document ?? { keys: [] });
  let [fov, aperture] = [DEFAULT_FOV, undefined];
  document.keys.forEach((key, index) => {
    ({ fov = fov, aperture = aperture } = key);
    Object.assign(key, { at: key.at ?? Number(shot.keySeconds[index].toFixed(4)), fov, aperture });
  });
  if (document.loop) document.seconds ??= shot.duration;
  return document;
}

export function cameraOf(key, up) {
  const { eye, target, fov, roll = 0, focus = null, aperture = 0 } = key;
  return { eye, target, up, fov, roll, focus, aperture };
}

export function place(document, key, camera) {
  const { eye, target, fov, roll, focus, aperture, time } = camera;
  Object.assign(key, { eye, target, fov, roll, focus: focus ?? undefined });
  if (isTimed(document)) key.time = time;
  if (aperture || document.keys.some((each) => each.aperture)) {
    for (const each of document.keys) each.aperture ??= 0;
    key.aperture = aperture;
  }
}

export const isTimed = (document) => document.keys.some((key) => key.time !== undefined);

// Give each key the scene time that it shows already, or take the times away.
export function setTimed(document, timed, clipEnd) {
  const length = document.seconds || lastSecond(document) || 1;
  for (const key of document.keys) key.time = timed ? Number(((clipEnd * key.at) / length).toFixed(4)) : undefined;
}

// Run `change`, and keep the keys in order and the time after the last key as long as it was.
export function retime(document, change) {
  const tail = (document.seconds ?? 0) - lastSecond(document);
  change();
  document.keys.sort((a, b) => a.at - b.at);
  const rest = tail > 0.001 ? tail : document.loop ? GAP : 0;
  document.seconds = rest ? hundredths(lastSecond(document) + rest) : undefined;
}

// Where a new key goes: at the playhead if that is free, and otherwise after the last key.
export function freeSecond(document, playhead) {
  if (!document.keys.length) return 0;
  const taken = playhead === null || document.keys.some((key) => Math.abs(key.at - playhead) < 0.05);
  return hundredths(taken ? lastSecond(document) + GAP : playhead);
}

export function stretch(document, factor) {
  for (const key of document.keys) key.at = Number((key.at * factor).toFixed(4));
  document.seconds &&= Number((document.seconds * factor).toFixed(4));
}
