"""Put a scene on the device, in parts that each fit one binding."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from splatrender.gpu.device import Gpu
from splatrender.gpu.layouts import FEATURES, MOTION, NEURON, SPLAT, round_up
from splatrender.gpu.workspace import Slice
from splatrender.scene import Scene

MAX_PART_ROWS = 65_535 * 256  # what one dispatch can cover
ROW_ALIGNMENT = 64  # a binding starts on a multiple of 256 bytes
BLOCK_ROWS = 1 << 14  # packed at once, within a core's cache
UNSUBMITTED_ROWS = 1 << 19  # wgpu keeps a copy of what is written until the next submission
NO_DECODER, LINEAR_DECODER, SIGMOID_DECODER = range(3)


@dataclass(frozen=True)
class Part:
    first: int
    count: int
    buffers: dict[str, Slice]  # by their names in project.wgsl


class UploadedScene:
    def __init__(self, gpu: Gpu, scene: Scene) -> None:
        self.count = len(scene)
        self.low_pass = scene.low_pass
        self.network = _network(scene)
        # Measuring from the middle of the scene leaves float32 enough digits for georeferenced captures.
        some = scene.means[:: self.count // 1024 + 1]
        middle = np.median(some, axis=0) if self.count else np.zeros(3)
        self.origin = np.round(middle.astype(float) / 256) * 256
        self.constants = {
            "DYNAMIC": scene.dynamic,
            "HARMONICS": scene.sh is not None,
            "SH_VECTORS": _sh_vectors(scene),
            "CLAMP_COLOURS": scene.clamp_colours,
            "ANTIALIAS": scene.antialias,
            "NO_DECODER": NO_DECODER,
            "SIGMOID_DECODER": SIGMOID_DECODER,
            "DECODER": _decoder(scene),
        }
        self.colour_layers = 3 if scene.decoder else 1
        self.parts = self._upload(gpu, scene)

    def _upload(self, gpu: Gpu, scene: Scene) -> list[Part]:
        sh_bytes = 16 * _sh_vectors(scene)
        columns: dict[str, tuple[int, Callable[[Scene, slice], np.ndarray] | None]] = {
            "splats": (SPLAT.size, partial(_splats, origin=self.origin)),
            "harmonics": (sh_bytes, None if scene.sh is None else _harmonics),
            "motions": (MOTION.size, _motions if scene.motion else None),
            "features": (FEATURES.size, _features if scene.decoder else None),
        }
        widest = max(size for size, pack in columns.values() if pack)
        part_rows = min(gpu.binding_bytes // widest, MAX_PART_ROWS) // ROW_ALIGNMENT * ROW_ALIGNMENT

        def allocate(name: str, size: int) -> Slice:
            return Slice(gpu.device.create_buffer(label=name, size=size, usage="STORAGE|COPY_DST"), 0, size)

        def fill(part: Part, start: int) -> None:
            rows = slice(part.first + start, part.first + min(start + BLOCK_ROWS, part.count))
            for name, (size, pack) in columns.items():
                if pack:
                    data = pack(scene, rows).view(np.uint8)
                    gpu.device.queue.write_buffer(part.buffers[name].buffer, start * size, data)

        parts = []
        with ThreadPoolExecutor(8, "upload") as pool:
            for first in range(0, self.count, part_rows):
                count = min(part_rows, self.count - first)
                buffers = {
                    name: allocate(name, size * (count if pack else 1))
                    for name, (size, pack) in columns.items()
                }
                parts.append(Part(first, count, buffers))
                for start in range(0, count, UNSUBMITTED_ROWS):
                    blocks = range(start, min(start + UNSUBMITTED_ROWS, count), BLOCK_ROWS)
                    list(pool.map(partial(fill, parts[-1]), blocks))
                    gpu.device.queue.submit([])
        return parts


def _splats(scene: Scene, rows: slice, origin: np.ndarray) -> np.ndarray:
    means = scene.means[rows]
    return SPLAT.array(
        len(means),
        mean=means - origin if origin.any() else means,
        opacity=scene.opacities[rows],
        rotation=scene.rotations[rows],
        scale=scene.scales[rows],
        colour=scene.colours[rows, :3],
    )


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


def _decoder(scene: Scene) -> int:
    if scene.decoder is None:
        return NO_DECODER
    return SIGMOID_DECODER if scene.decoder.form == "sandwich" else LINEAR_DECODER


def _network(scene: Scene) -> bytes:
    if scene.decoder is None:
        return NEURON.array(6).tobytes()
    steady, timed, position, ray = np.split(scene.decoder.hidden_weights, 4, axis=1)
    output = scene.decoder.output_weights.T
    return NEURON.array(6, steady=steady, timed=timed, position=position, ray=ray, output=output).tobytes()
