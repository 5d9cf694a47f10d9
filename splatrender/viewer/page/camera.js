// Moves of the free camera, which is {eye, target, up, fov, roll, focus, aperture, time}. Each gives a new one.

export const add = (a, b, times = 1) => a.map((value, i) => value + times * b[i]);
export const scaled = (a, times) => a.map((value) => value * times);
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
const unit = (a) => scaled(a, 1 / Math.hypot(...a));
const radians = (degrees) => (degrees * Math.PI) / 180;

const STEEPEST = radians(89);

function turned(vector, axis, angle) {
  const across = cross(axis, vector);
  return add(add(vector, across, Math.sin(angle)), cross(axis, across), 1 - Math.cos(angle));
}

export const distance = (camera) => Math.hypot(...add(camera.target, camera.eye, -1));
export const halfHeight = (camera) => Math.tan(radians(camera.fov) / 2);

export function axes(camera, roll = camera.roll) {
  const forward = unit(add(camera.target, camera.eye, -1));
  const level = [camera.up, [1, 0, 0], [0, 1, 0]].map((up) => cross(forward, up)).find((a) => dot(a, a) > 1e-18);
  const right = turned(unit(level), forward, radians(roll));
  return { right, down: cross(forward, right), forward };
}

// Turn the view to the right and down, about the target or, with `onTheSpot`, about the eye.
export function turn(camera, across, down, onTheSpot) {
  const { right, forward } = axes(camera, 0);
  const up = unit(camera.up);
  const pitch = Math.asin(Math.max(-1, Math.min(1, dot(forward, up))));
  const rise = Math.max(-STEEPEST, Math.min(STEEPEST, pitch - down)) - pitch;
  const offset = scaled(turned(turned(forward, right, rise), up, -across), distance(camera));
  return onTheSpot ? { ...camera, target: add(camera.eye, offset) } : { ...camera, eye: add(camera.target, offset, -1) };
}

const shift = (camera, by) => ({ ...camera, eye: add(camera.eye, by), target: add(camera.target, by) });

// Drag the target by fractions of the picture's height.
export function pan(camera, across, down) {
  const own = axes(camera);
  const height = 2 * halfHeight(camera) * distance(camera);
  return shift(camera, add(scaled(own.right, -across * height), own.down, -down * height));
}

// Step to the right, ahead and up. The first two stay level.
export function walk(camera, [across, ahead, rise]) {
  const { right } = axes(camera, 0);
  const up = unit(camera.up);
  return shift(camera, add(add(scaled(right, across), cross(up, right), ahead), up, rise));
}

// Near the target, zooming pushes it ahead, so that the camera never stalls.
export function dolly(camera, factor, nearest) {
  const { forward } = axes(camera);
  const eye = add(camera.eye, forward, (1 - factor) * distance(camera));
  return { ...camera, eye, target: add(eye, forward, Math.max(factor * distance(camera), nearest)) };
}

// Put the target at `depth`, behind the point (x, y), which is in half heights from the picture's middle.
export function aim(camera, depth, x = 0, y = 0) {
  const { right, down, forward } = axes(camera);
  const ray = add(add(forward, right, x * halfHeight(camera)), down, y * halfHeight(camera));
  return { ...camera, target: add(camera.eye, ray, depth), focus: null };
}

// With no more digits than matter, so that commands and files are easy to read.
export function rounded(camera) {
  const digits = Math.max(0, Math.min(20, 3 - Math.floor(Math.log10(distance(camera)))));
  const round = (point) => point.map((value) => Number(value.toFixed(digits)));
  return { ...camera, eye: round(camera.eye), target: round(camera.target), time: Number(camera.time.toFixed(4)) };
}
