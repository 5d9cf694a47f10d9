"""Put a scene on the device, in parts that each fit one binding."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, get_args

import numpy as np

from splatrender.model.scene import Scene
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.workspace import Slice
from splatrender.render.layouts import FEATURES, MOTION, NEURON, SPLAT, round_up
from splatrender.settings import DecoderForm
from splatrender.timings import Timings

MAX_PART_ROWS = 65_535 * 256  # what one dispatch can cover
ROW_ALIGNMENT = 64  # a binding starts on a multiple of 256 bytes
BLOCK_ROWS = 1 << 14  # packed at once, within a core's cache
UNSUBMITTED_ROWS = 1 << 19  # wgpu keeps a copy of what is written until the next submission
DECODERS = {form.upper(): number for number, form in enumerate(["no_decoder", *get_args(DecoderForm)])}

_uploader = ThreadPoolExecutor(1, "upload")


@dataclass(frozen=True)
class Part:
    first: int
    count: int
    buffers: dict[str, Slice]  # by their names in project.wgsl


class _Column(NamedTuple):
    size: int  # of a row, in bytes
    pack: Callable[[Scene, slice], np.ndarray] | None  # None where the scene has no such thing


class UploadedScene:
    """Its buffers fill in the background, while shaders compile."""

    def __init__(self, gpu: Gpu, scene: Scene, timings: Timings) -> None:
        self.count = len(scene)
        self.low_pass = scene.low_pass
        self.network = _network(scene)
        # Doubles are measured from the scene's middle, so that float32 can hold a georeferenced capture.
        some = scene.means[:: self.count // 1024 + 1]
        self.origin = np.median(some, axis=0) if self.count and some.dtype == np.float64 else np.zeros(3)
        self.constants = {
            "DYNAMIC": scene.dynamic,
            "HARMONICS": scene.sh is not None,
            "SH_VECTORS": _sh_vectors(scene),
            "CLAMP_COLOURS": scene.clamp_colours,
            "ANTIALIAS": scene.antialias,
            **DECODERS,
            "DECODER": DECODERS[scene.decoder.form.upper() if scene.decoder else "NO_DECODER"],
        }
        self.colour_layers = 3 if scene.decoder else 1
        columns = {
            "splats": _Column(SPLAT.size, partial(_splats, origin=self.origin)),
            "harmonics": _Column(16 * _sh_vectors(scene), None if scene.sh is None else _harmonics),
            "motions": _Column(MOTION.size, _motions if scene.motion else None),
            "features": _Column(FEATURES.size, _features if scene.decoder else None),
        }
        self.parts = _allocate(gpu, self.count, columns)
        self.filled = _uploader.submit(_fill, gpu, scene, self.parts, columns, timings)


def _allocate(gpu: Gpu, count: int, columns: dict[str, _Column]) -> list[Part]:
    def buffer(name: str, rows: int) -> Slice:
        size = columns[name].size * (rows if columns[name].pack else 1)
        return Slice(gpu.device.create_buffer(label=name, size=size, usage="STORAGE|COPY_DST"), 0, size)

    widest = max(size for size, pack in columns.values() if pack)
    most = min(gpu.binding_bytes // widest, MAX_PART_ROWS) // ROW_ALIGNMENT * ROW_ALIGNMENT
    spans = ((first, min(most, count - first)) for first in range(0, count, most))
    return [Part(first, rows, {name: buffer(name, rows) for name in columns}) for first, rows in spans]


def _fill(gpu: Gpu, scene: Scene, parts: list[Part], columns: dict[str, _Column], timings: Timings) -> None:
    def fill_block(part: Part, start: int) -> None:
        rows = slice(part.first + start, part.first + min(start + BLOCK_ROWS, part.count))
        for name, (size, pack) in columns.items():
            if pack:
                data = pack(scene, rows).view(np.uint8)
                gpu.device.queue.write_buffer(part.buffers[name].buffer, start * size, data)

    with timings.measure("upload"), ThreadPoolExecutor(8, "pack") as pool:
        for part in parts:
            for start in range(0, part.count, UNSUBMITTED_ROWS):
                blocks = range(start, min(start + UNSUBMITTED_ROWS, part.count), BLOCK_ROWS)
                list(pool.map(partial(fill_block, part), blocks))
                gpu.device.queue.submit([])


def _splats(scene: Scene, rows: slice, origin: np.ndarray) -> np.ndarray:
    means = scene.means[rows]
    splats = SPLAT.array(len(means), rotation=scene.rotations[rows])
    splats["place"][:, :3] = means - origin if origin.any() else means
    splats["place"][:, 3] = scene.opacities[rows]
    splats["scale"][:, :3] = scene.scales[rows]
    splats["colour"][:, :3] = scene.colours[rows, :3]
    return splats


def _sh_vectors(scene: Scene) -> int:
    """The shader reads coefficients in eights, which are three vectors."""
    return 6 if scene.sh_degree > 2 else 3


def _harmonics(scene: Scene, rows: slice) -> np.ndarray:
    assert scene.sh is not None
    given = scene.sh[rows]
    padded = np.zeros((len(given), round_up(given.shape[1], 8), 3), np.float16)
    padded[:, : given.shape[1]] = given
    return padded


def _motions(scene: Scene, rows: slice) -> np.ndarray:
    assert scene.motion
    paths = scene.motion.paths[rows]
    return MOTION.array(
        len(paths),
        velocity=paths[:, 0],
        acceleration=paths[:, 1],
        jerk=paths[:, 2],
        peak_time=scene.motion.peak_times[rows],
        fade_rate=1 / np.maximum(scene.motion.lifetimes[rows], 1e-12),
        spin=scene.motion.spins[rows],
    )


def _features(scene: Scene, rows: slice) -> np.ndarray:
    channels = scene.colours[rows]
    return FEATURES.array(len(channels), steady=channels[:, 3:6], timed=channels[:, 6:])


def _network(scene: Scene) -> bytes:
    if scene.decoder is None:
        return NEURON.array(6).tobytes()
    steady, timed, position, ray = np.split(scene.decoder.hidden_weights, 4, axis=1)
    output = scene.decoder.output_weights.T
    return NEURON.array(6, steady=steady, timed=timed, position=position, ray=ray, output=output).tobytes()
