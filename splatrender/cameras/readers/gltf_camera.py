"""A glTF camera, with the animation of its node, its parents and its lens, as Blender exports it."""

import math
from bisect import bisect_right
from dataclasses import replace

import numpy as np

from splatrender.cameras.paths import hermite
from splatrender.cameras.readers.camera_file import DEFAULT_FPS, CameraFile, check_frame_count
from splatrender.cameras.tracks import track_of
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields, located
from splatrender.formats.gltf_document import Gltf, trs_matrix
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import DEFAULT_NEAR, Camera, centre, check_size, focal_lengths
from splatrender.model.checks import LARGEST
from splatrender.model.pose import unit
from splatrender.model.shot import Shot

SHORT_SIDE = 1080  # glTF has a shape, but no size
NODE_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
LENS_FIELDS = ("perspective/yfov", "orthographic/ymag")
USUAL_RATES = (30, 24, 25, 60, 50)
MOST_PARENTS = 256


class Curve:
    """One animated property. It holds its first and last values outside its keys."""

    def __init__(self, document: Gltf, sampler: Fields, width: int) -> None:
        self._interpolation = sampler.choice("interpolation", ("LINEAR", "STEP", "CUBICSPLINE"), "LINEAR")
        seconds, values = (document.accessor(sampler.get(key)) for key in ("input", "output"))
        check_frame_count(len(seconds))
        per_key = 3 if self._interpolation == "CUBICSPLINE" else 1  # in-tangent, value, out-tangent
        if not len(seconds) or (seconds.width, values.width, len(values)) != (
            1,
            width,
            per_key * len(seconds),
        ):
            raise SplatError("its times and values do not match; export it again")
        with np.errstate(invalid="ignore"):
            self.seconds = seconds[:][:, 0].astype(float)
            self._keys = values[:].astype(float).reshape(len(seconds), per_key, width)
        finite = abs(self.seconds).max() < 1e9 and abs(self._keys).max() < LARGEST
        if not finite or (np.diff(self.seconds) <= 0).any():
            raise SplatError("its values must be finite, and its times must rise; export it again")
        self._values = self._keys[:, per_key // 2]

    def at(self, second: float) -> np.ndarray:
        # Key times are float32, so a frame's own key may seem a little later than the frame.
        key = bisect_right(self.seconds, second + 1e-6 * max(1, abs(second))) - 1
        if key < 0 or key == len(self.seconds) - 1 or self._interpolation == "STEP":
            return self._values[max(key, 0)]
        span = self.seconds[key + 1] - self.seconds[key]
        along, (first, last) = (second - self.seconds[key]) / span, self._values[key : key + 2]
        if self._interpolation == "CUBICSPLINE":
            tangents = span * np.stack([self._keys[key, 2], self._keys[key + 1, 0]])
            return hermite(self._values[key : key + 2], tangents, along)
        if len(first) < 4:
            return first + along * (last - first)
        cosine = unit(first) @ unit(last)  # quaternions turn at a steady rate, the short way round
        half_turns = math.acos(min(abs(cosine), 1)) / math.pi
        weights = [share * np.sinc(share * half_turns) for share in (1 - along, along)]
        return weights[0] * unit(first) + math.copysign(1, cosine) * weights[1] * unit(last)


class CameraNode:
    """A node that has a camera, with the curves that move or zoom it."""

    def __init__(
        self, document: Gltf, index: int, parents: dict[int, int | None], samplers: dict[str, Fields]
    ) -> None:
        node = document.item("nodes", index)
        self._document, self.name = document, node.text("name")
        camera = document.item("cameras", node.get("camera"))
        self._kind = camera.choice("type", ("perspective", "orthographic"))
        self._lens = camera.section(self._kind)
        self._chain = [index]
        while (parent := parents[self._chain[-1]]) is not None:
            self._chain.append(parent)
            if len(self._chain) > MOST_PARENTS:
                raise SplatError(f"the camera has more than {MOST_PARENTS} parents; bake its motion")
        self._zoom = f"/cameras/{node.get('camera')}/{LENS_FIELDS[self._kind == 'orthographic']}"
        widths = {
            f"/nodes/{each}/{key}": len(value) for each in self._chain for key, value in NODE_DEFAULTS.items()
        }
        self.curves: dict[str, Curve] = {}
        for pointer, width in (widths | {self._zoom: 1}).items():
            if pointer in samplers:
                with located(f"the animation of {pointer}"):
                    self.curves[pointer] = Curve(document, samplers[pointer], width)

    def camera(self, second: float) -> Camera:
        matrix = np.eye(4)
        with np.errstate(over="ignore", invalid="ignore"):
            for index in self._chain:
                matrix = self._local_matrix(index, second) @ matrix
        if not abs(matrix).max() < LARGEST or not np.linalg.det(matrix):
            raise SplatError("the camera's transform is singular or not finite; check its parents' scales")
        # A camera ignores scale, and a parent's uneven scale would skew its axes.
        forward = -unit(matrix[:3, 2])
        right = unit(np.cross(forward, matrix[:3, 1]))
        axes = np.stack([right, np.cross(forward, right), forward], axis=1)

        lens, flat = self._lens, self._kind == "orthographic"
        shape = (
            lens.positive("xmag") / lens.positive("ymag") if flat else lens.positive("aspectRatio", 16 / 9)
        )
        size = check_size(
            (2 * round(SHORT_SIDE * max(shape, 1) / 2), 2 * round(SHORT_SIDE / min(shape, 1) / 2))
        )
        zoom = self.curves.get(self._zoom)
        height = zoom.at(second).item() if zoom else lens.positive("ymag" if flat else "yfov")
        if flat:
            focal = (size[1] / 2 / max(height, 1 / LARGEST),) * 2
        else:
            focal = focal_lengths("perspective", size, math.degrees(height))
        near = lens.number("znear", 0.0) or DEFAULT_NEAR
        return Camera(
            matrix[:3, 3], axes, size, focal, centre(size), near, "orthographic" if flat else "perspective"
        )

    def _local_matrix(self, index: int, second: float) -> np.ndarray:
        curves = [self.curves.get(f"/nodes/{index}/{key}") for key in NODE_DEFAULTS]
        if not any(curves):
            return self._document.local_matrix(index)
        node = self._document.item("nodes", index)
        return trs_matrix(*(
            curve.at(second) if curve else node.numbers(key, len(default), default=default)
            for curve, (key, default) in zip(curves, NODE_DEFAULTS.items(), strict=True)
        ))  # fmt: skip


def read(source: SceneFile) -> CameraFile:
    """The first camera that moves, from its first key to its last; or else each camera as one view."""
    document = Gltf(source)
    parents, samplers = document.nodes(), _samplers(document)
    nodes = []
    for index in parents:
        if "camera" in document.item("nodes", index):
            with located(f"node {index}"):
                nodes.append(CameraNode(document, index, parents, samplers))
    if not nodes:
        raise SplatError(
            "has no camera; in Blender's exporter, tick Include > Cameras, which is off by default"
        )
    moving = [node for node in nodes if any(len(curve.seconds) > 1 for curve in node.curves.values())]
    if not moving:
        shots = [Shot(replace(node.camera(0), name=node.name)) for node in nodes]
        return CameraFile(shots, "glTF camera", has_near=True)

    node = moving[0]
    keys = np.unique(np.concatenate([curve.seconds for curve in node.curves.values()]))
    fps, start = _rate(keys), keys[0]

    def shot(second: float) -> Shot:
        with located(f"{source.path}: second {second:g}"):
            return Shot(node.camera(start + second))

    track = track_of(shot, (round((keys[-1] - start) * fps) + 1) / fps)
    note = f"{len(moving)} cameras move, and {node.name!r} is used; export another alone to use that"
    notes = (note,) if len(moving) > 1 else ()
    return CameraFile(track.shots(fps), "glTF camera", has_near=True, fps=fps, track=track, notes=notes)


def _samplers(document: Gltf) -> dict[str, Fields]:
    """By the JSON pointer of what each drives. All animations play together, since Blender splits them."""
    samplers: dict[str, Fields] = {}
    for number, animation in enumerate(document.items("animations")):
        with located(f"animation {number}"):
            own = animation.list("samplers", ())
            for channel in map(Fields, animation.list("channels", ())):
                target = channel.section("target")
                pointer = (
                    target.section("extensions", {}).section("KHR_animation_pointer", {}).text("pointer")
                )
                if channel.whole("sampler") >= len(own):
                    raise SplatError("a channel's sampler is missing; export it again")
                pointer = pointer or f"/nodes/{target.text('node')}/{target.text('path')}"
                samplers.setdefault(pointer, Fields(own[channel.whole("sampler")]))
    return samplers


def _rate(keys: np.ndarray) -> float:
    """glTF states no frame rate. Blender writes a key on every frame, or else only on whole frames."""
    gaps = np.diff(keys)
    usual = np.sort(gaps)[len(gaps) // 2]
    if 1 / 250 < usual < 1 / 9:
        rate = 1 / gaps[abs(gaps / usual - 1) < 0.1].mean()
        nearest = min(round(rate), round(rate) * 1000 / 1001, key=lambda standard: abs(standard - rate))
        return float(nearest if abs(nearest / rate - 1) < 5e-4 else rate)
    fitting = (rate for rate in USUAL_RATES if abs((keys * rate + 0.5) % 1 - 0.5).max() < 0.01)
    return float(next(fitting, DEFAULT_FPS))
