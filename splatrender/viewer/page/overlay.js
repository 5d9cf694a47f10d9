// The camera's path and its keys, drawn over the picture.

import { add, axes, distance, dot, halfHeight } from "./camera.js";

function element(name, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  made.textContent = text;
  return made;
}

// `keys` are cameras. Whatever is very near the eye is left out, as it would cover the picture.
export function drawOverlay(svg, camera, path, keys, selected) {
  const { width, height } = svg.getBoundingClientRect();
  const { right, down, forward } = axes(camera);
  const focal = height / 2 / halfHeight(camera);

  function project(point) {
    const offset = add(point, camera.eye, -1);
    const depth = dot(offset, forward);
    if (depth < 0.1 * distance(camera)) return null;
    return [width / 2 + (focal * dot(offset, right)) / depth, height / 2 + (focal * dot(offset, down)) / depth];
  }

  function line(points, kind) {
    const steps = points.map(project).map((at, i, all) => (at ? `${all[i - 1] ? "L" : "M"}${at}` : ""));
    return element("path", { d: steps.join(""), class: kind });
  }

  function frustum(key, index) {
    const at = project(key.eye);
    if (!at) return [];
    const own = axes(key);
    const length = (34 * dot(add(key.eye, camera.eye, -1), forward)) / focal;
    const half = length * Math.min(0.6, halfHeight(key));
    const middle = add(key.eye, own.forward, length);
    const corner = ([x, y]) => add(add(middle, own.right, (x * half * width) / height), own.down, y * half);
    const [a, b, c, d] = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(corner);
    return [
      line([a, b, key.eye, a, d, key.eye, c, d, c, b], index === selected ? "selected" : ""),
      element("text", { x: at[0], y: at[1] - 10 }, index + 1),
    ];
  }

  svg.replaceChildren(line(path, "route"), ...keys.flatMap(frustum));
}
