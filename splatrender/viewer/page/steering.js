// The mouse and the keyboard over the picture.

import * as moves from "./camera.js";

const STEPS = {
  KeyD: [1, 0, 0], ArrowRight: [1, 0, 0], KeyA: [-1, 0, 0], ArrowLeft: [-1, 0, 0],
  KeyW: [0, 1, 0], ArrowUp: [0, 1, 0], KeyS: [0, -1, 0], ArrowDown: [0, -1, 0],
  KeyE: [0, 0, 1], KeyQ: [0, 0, -1],
};
const CLICK_PIXELS = 4;

export const isTyping = (event) => event.target.matches("input[type=number], select");

// `steer` takes a function from the camera to the moved one. `reach` is the size of the scene.
export function listen(viewport, picture, { steer, pick, onTheSpot, reach }) {
  let drag = null;

  viewport.oncontextmenu = (event) => event.preventDefault();
  viewport.onpointerdown = (event) => {
    viewport.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, moved: false, pans: event.button > 0 || event.shiftKey };
  };
  viewport.onpointermove = ({ clientX: x, clientY: y, altKey }) => {
    if (!drag || !(drag.moved ||= Math.hypot(x - drag.x, y - drag.y) > CLICK_PIXELS)) return;
    const [across, down] = [x - drag.x, y - drag.y].map((pixels) => pixels / picture.clientHeight);
    Object.assign(drag, { x, y });
    if (drag.pans) steer((camera) => moves.pan(camera, across, down));
    else if (onTheSpot() === altKey) steer((camera) => moves.turn(camera, 3 * across, 3 * down, false));
    else {
      // The scene stays under the pointer, whatever the lens.
      steer((camera) => {
        const angle = -2 * moves.halfHeight(camera);
        return moves.turn(camera, angle * across, angle * down, true);
      });
    }
  };
  viewport.onpointerup = (event) => {
    if (drag && !drag.moved && !drag.pans) pickAt(event, false);
    drag = null;
  };
  viewport.onpointercancel = () => (drag = null);
  viewport.ondblclick = (event) => pickAt(event, true);
  viewport.onwheel = (event) => {
    event.preventDefault();
    const pixels = Math.max(-240, Math.min(240, event.deltaY * (event.deltaMode ? 30 : 1)));
    steer((camera) => moves.dolly(camera, Math.exp(pixels / 800), reach / 50));
  };

  function pickAt({ clientX, clientY }, turns) {
    const box = picture.getBoundingClientRect();
    const [x, y] = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    if (Math.min(x, y) >= 0 && Math.max(x, y) <= 1) pick(x, y, turns);
  }

  const held = new Set();
  let hurried = false;
  let walking = false;

  async function walk() {
    walking = true;
    for (let before = performance.now(); held.size; ) {
      await new Promise(requestAnimationFrame);
      const seconds = Math.min(0.1, (performance.now() - before) / 1000);
      before = performance.now();
      const direction = [...held].reduce((sum, code) => moves.add(sum, STEPS[code]), [0, 0, 0]);
      const speed = (camera) => (hurried ? 1.5 : 0.5) * Math.max(moves.distance(camera), reach / 4);
      steer((camera) => moves.walk(camera, moves.scaled(direction, seconds * speed(camera))));
    }
    walking = false;
  }

  addEventListener("keydown", (event) => {
    hurried = event.shiftKey;
    const forSlider = event.target.type === "range" && event.code.startsWith("Arrow");
    if (!STEPS[event.code] || event.ctrlKey || event.metaKey || isTyping(event) || forSlider) return;
    event.preventDefault();
    held.add(event.code);
    if (!walking) walk();
  });
  addEventListener("keyup", (event) => {
    hurried = event.shiftKey;
    held.delete(event.code);
  });
  addEventListener("blur", () => held.clear());
}
