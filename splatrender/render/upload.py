"""Put a scene on the device, in parts that each fit one binding."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple, get_args

import numpy as np

from splatrender.model.scene import Scene
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.commands import Slice
from splatrender.render.layouts import BLOCK, MOTION, NEURON, SPLAT, pieces, round_up
from splatrender.settings import DecoderForm
from splatrender.timings import Timings

BLOCK_ROWS = 2048  # that one workgroup culls and projects
MAX_PART_ROWS = 4096 * BLOCK_ROWS  # few enough for one submission
PACKED_ROWS = 1 << 16  # packed at once; with fewer, threads queue for the interpreter's lock
UNSUBMITTED_ROWS = 1 << 19  # wgpu keeps a copy of what is written until the next submission
SAMPLE_SIZE = 1024
DECODERS = {form.upper(): number for number, form in enumerate(["no_decoder", *get_args(DecoderForm)])}


class Part(NamedTuple):
    first: int
    rows: int
    buffers: dict[str, Slice]  # by their names in project.wgsl


class _Column(NamedTuple):
    size: int  # of a row, in bytes
    pack: Callable[[Scene, slice], np.ndarray] | None  # None where the scene has no such thing


class Upload:
    """A scene on the device. Its buffers fill in the background, while shaders compile."""

    def __init__(self, gpu: Gpu, scene: Scene, background: Executor, timings: Timings) -> None:
        self.scene = scene
        self.network = _network(scene)
        # Doubles are measured from the scene's middle, so that float32 can hold a georeferenced capture.
        some = scene.means[:: len(scene) // SAMPLE_SIZE + 1]
        some = some[np.isfinite(some).all(axis=1)]
        self.origin = np.median(some, axis=0) if len(some) and some.dtype == np.float64 else np.zeros(3)
        self.sample = (some - self.origin).T.astype(np.float32, order="C")  # the x, y and z of some means
        widths = {
            "DECODER_WIDTH": scene.colours.shape[1] - 3,
            "FEATURE_WIDTH": 0 if scene.features is None else scene.features.shape[1],
            "HAS_LABELS": scene.labels is not None,
        }
        attributes = sum(widths.values())
        self.constants = {
            **widths,
            "ATTRIBUTES": max(attributes, 1),
            "DYNAMIC": scene.dynamic,
            "HARMONICS": scene.sh is not None,
            "SH_VECTORS": _sh_vectors(scene),
            "CLAMP_COLOURS": bool(scene.clamp_colours),
            "ANTIALIAS": bool(scene.antialias),
        }
        columns = {
            "spheres": _Column(16, partial(_spheres, origin=self.origin)),
            "splats": _Column(SPLAT.size, _splats),
            "harmonics": _Column(16 * _sh_vectors(scene), None if scene.sh is None else _harmonics),
            "motions": _Column(MOTION.size, _motions if scene.motion else None),
            "attributes": _Column(4 * max(attributes, 1), _attributes if attributes else None),
        }
        self.parts = _allocate(gpu, len(scene), columns)
        self.filled = background.submit(_fill, gpu, scene, self.parts, columns, timings)

    @cached_property
    def labels(self) -> set[int]:
        """The different labels that its splats have."""
        return set() if self.scene.labels is None else set(np.unique(self.scene.labels).tolist())


def _allocate(gpu: Gpu, count: int, columns: dict[str, _Column]) -> list[Part]:
    def buffer(name: str, size: int) -> Slice:
        return Slice(gpu.device.create_buffer(label=name, size=size, usage="STORAGE|COPY_DST"), 0, size)

    def buffers(rows: int) -> dict[str, Slice]:
        sizes = {name: size * (rows if pack else 1) for name, (size, pack) in columns.items()}
        sizes["blocks"] = BLOCK.size * pieces(rows, BLOCK_ROWS)
        return {name: buffer(name, size) for name, size in sizes.items()}

    widest = max(size for size, pack in columns.values() if pack)
    most = min(gpu.tuning.binding_bytes // widest, MAX_PART_ROWS)
    spans = ((first, min(most, count - first)) for first in range(0, count, most))
    return [Part(first, rows, buffers(rows)) for first, rows in spans]


def _fill(gpu: Gpu, scene: Scene, parts: list[Part], columns: dict[str, _Column], timings: Timings) -> None:
    def fill_rows(part: Part, start: int) -> None:
        rows = slice(part.first + start, part.first + min(start + PACKED_ROWS, part.rows))
        with np.errstate(all="ignore"):
            packed = {
                name: (start * size, pack(scene, rows)) for name, (size, pack) in columns.items() if pack
            }
            packed["blocks"] = start // BLOCK_ROWS * BLOCK.size, _blocks(packed["spheres"][1])
        for name, (offset, data) in packed.items():
            gpu.device.queue.write_buffer(part.buffers[name].buffer, offset, data.view(np.uint8))

    with timings.measure("upload"), ThreadPoolExecutor(4, "pack") as pool:
        for part in parts:
            for start in range(0, part.rows, UNSUBMITTED_ROWS):
                starts = range(start, min(start + UNSUBMITTED_ROWS, part.rows), PACKED_ROWS)
                list((pool.map if len(starts) > 1 else map)(partial(fill_rows, part), starts))
                gpu.device.queue.submit([])


def _spheres(scene: Scene, rows: slice, origin: np.ndarray) -> np.ndarray:
    """Each mean, and the distance from it at which the splat's alpha is under 1/255 in every direction."""
    means, (x, y, z) = scene.means[rows], scene.scales[rows].T
    spheres = np.empty((len(means), 4), np.float32)
    spheres[:, :3] = means - origin if origin.any() else means
    deviations = np.sqrt(2 * np.log(np.maximum(255 * scene.opacities[rows], 1.01)))
    spheres[:, 3] = np.maximum(np.maximum(x, y), z) * deviations
    return spheres


def _blocks(spheres: np.ndarray) -> np.ndarray:
    """The bounds of each block's spheres, with a margin for rounding. They ignore NaN, which never shows."""
    starts, columns = np.arange(0, len(spheres), BLOCK_ROWS), np.ascontiguousarray(spheres.T)
    low, high = (
        extreme.reduceat(columns, starts, axis=1).T.clip(-1e18, 1e18) for extreme in (np.fmin, np.fmax)
    )
    centres = (low + high)[:, :3] / 2
    spreads = 0.501 * np.linalg.norm((high - low)[:, :3], axis=1) + 1e-6 * abs(centres).sum(axis=1)
    return BLOCK.array(len(starts), centre=centres, spread=spreads, reach=high[:, 3])


def _splats(scene: Scene, rows: slice) -> np.ndarray:
    rotations = scene.rotations[rows]
    splats = SPLAT.array(len(rotations), rotation=rotations)
    splats["scale"][:, :3] = scene.scales[rows]
    splats["scale"][:, 3] = scene.opacities[rows]
    splats["colour"][:, :3] = scene.colours[rows, :3]
    return splats


def _attributes(scene: Scene, rows: slice) -> np.ndarray:
    """For each splat: a decoder's six further inputs, its features and its label, where it has them."""
    floats = [each[rows] for each in (scene.colours[:, 3:], scene.features) if each is not None]
    words = [np.hstack(floats, dtype=np.float32).view(np.uint32)]
    if scene.labels is not None:
        words.append(scene.labels[rows, None].astype(np.uint32))
    return np.ascontiguousarray(np.hstack(words))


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


def _network(scene: Scene) -> bytes:
    if scene.decoder is None:
        return NEURON.array(6).tobytes()
    steady, timed, position, ray = np.split(scene.decoder.hidden_weights, 4, axis=1)
    output = scene.decoder.output_weights.T
    return NEURON.array(6, steady=steady, timed=timed, position=position, ray=ray, output=output).tobytes()
