"""Samples of a scene's splats. One taken by content is the same after a shuffle, a move or light cleaning."""

import math
from dataclasses import dataclass

import numpy as np

from splatrender.cameras.framing.threads import mapped
from splatrender.model.scene import Scene

MOST_ROWS = 1 << 24  # a larger scene is thinned by row first, which bounds the time
CHUNK = 1 << 16  # rows hashed at once, to stay in the cache
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIXER = np.uint64(0xBF58476D1CE4E5B9)


@dataclass(frozen=True, eq=False)
class Selection:
    """Some splats of a scene at one moment."""

    scene: Scene
    rows: np.ndarray
    seeds: np.ndarray  # uint64, one for each splat, for `uniform`
    time: float = 0.0
    slack: float = 0.0  # a splat counts if it shows within this long of `time`

    def __getitem__(self, some: np.ndarray | slice) -> "Selection":
        return Selection(self.scene, self.rows[some], self.seeds[some], self.time, self.slack)

    def of(self, values: np.ndarray) -> np.ndarray:
        """The selected rows of one of the scene's arrays, as float64."""
        return values.take(self.rows, axis=0).astype(float)

    def opacities(self) -> np.ndarray:
        opacities = self.of(self.scene.opacities)
        if motion := self.scene.motion:
            opacities *= abs(self.time - self.of(motion.peak_times)) <= self.of(motion.lifetimes) + self.slack
        return opacities

    def means(self) -> np.ndarray:
        means = self.of(self.scene.means)
        if motion := self.scene.motion:
            lifetimes = self.of(motion.lifetimes)
            steps = (self.time - self.of(motion.peak_times)).clip(-lifetimes, lifetimes)[:, None]
            linear, square, cube = self.of(motion.paths).transpose(1, 0, 2)
            means += steps * (linear + steps * (square + steps * cube))
        return means

    def scales(self) -> np.ndarray:
        scales = self.of(self.scene.scales)
        if self.scene.kernel == "2dgs":
            scales[:, 2] = 0
        return scales


def by_row(scene: Scene, count: int) -> Selection:
    """One splat from each stretch of rows, in the file's order. It is quick, but depends on that order."""
    steps = np.arange(min(count, len(scene)))
    # The golden ratio gives each a place in its stretch that no tiling of the scene can fall in step with.
    rows = (steps + steps * GOLDEN_RATIO % 1) * (len(scene) / count) if count < len(scene) else steps
    return Selection(scene, rows.astype(np.intp), _mixed(steps.astype(np.uint64)))


def by_content(scene: Scene, count: int) -> Selection:
    """About `count` splats in random order: those whose rotation and opacity have the lowest hashes."""
    step = math.ceil(len(scene) / MOST_ROWS) or 1
    rotations, opacities = scene.rotations[::step], scene.opacities[::step]
    count = min(count, len(opacities))
    limit = np.uint64(count * (2**64 - 1) // max(len(opacities), 1))

    def lowest(start: int) -> tuple[np.ndarray, np.ndarray]:
        hashes = _hashed(rotations[start : start + CHUNK], opacities[start : start + CHUNK])
        low = np.flatnonzero(hashes <= limit)
        return (start + low) * step, hashes[low]

    rows, hashes = map(
        np.concatenate, zip(*mapped(lowest, range(0, len(opacities) or 1, CHUNK)), strict=True)
    )
    splats = _shuffled(Selection(scene, rows, hashes))
    repeats = np.count_nonzero(splats.seeds[32:] == splats.seeds[:-32])
    if len(rows) < 0.9 * count or repeats > 0.02 * count:  # generated scenes give many splats the same values
        return _shuffled(by_row(scene, count))
    same = splats.seeds[1:] == splats.seeds[:-1]  # as happens in a quantised file; their colours order those
    ties = np.flatnonzero(np.r_[same, False] | np.r_[False, same]) if len(rows) else rows
    tied = splats[ties]
    splats.rows[ties] = tied.rows[np.lexsort((*tied.of(scene.colours).T, tied.seeds))]
    return splats


def _shuffled(splats: Selection) -> Selection:
    """In the order of their seeds. Keys end with an index, as processors order equal keys differently."""
    spare = np.uint64((1 << 24) - 1)
    keys = splats.seeds & ~spare | np.arange(len(splats.rows), dtype=np.uint64)
    return splats[(np.sort(keys) & spare).astype(np.intp)]


def largest(splats: Selection, count: int) -> Selection:
    """About `count` of the scene's largest splats. The fair sample `splats` tells how large those are."""
    scene = splats.scene
    share = min(count / min(max(len(scene), 1), MOST_ROWS), 0.5)
    least = np.float32(np.quantile(np.r_[0, splats[:20_000].scales().max(axis=1)], 1 - share))
    scales = scene.scales[:: (step := math.ceil(len(scene) / MOST_ROWS) or 1)]
    chunks = range(0, len(scales) or 1, 4 * CHUNK)
    rows = np.concatenate(
        mapped(lambda at: at + np.flatnonzero(scales[at : at + 4 * CHUNK] > least) // 3, chunks)
    )
    rows = step * rows[np.diff(rows, prepend=-1) > 0]
    return Selection(scene, rows, np.zeros(len(rows), np.uint64), splats.time, splats.slack)


def uniform(seeds: np.ndarray, stream: int | np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each seed, and another for each `stream`. The same with every NumPy."""
    return (_mixed(seeds + np.asarray(stream + 1, np.uint64)) >> np.uint64(11)).view(np.int64) / 2.0**53


def _hashed(rotations: np.ndarray, opacities: np.ndarray) -> np.ndarray:
    halves = np.ascontiguousarray(rotations, np.float32).view(np.uint64)
    hashes = halves[:, 0] * GOLDEN
    hashes ^= halves[:, 1]
    hashes ^= hashes >> np.uint64(29)
    hashes += opacities.astype(np.float32, copy=False).view(np.uint32)
    hashes *= MIXER
    return hashes


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * GOLDEN
    values = (values ^ (values >> np.uint64(31))) * MIXER
    return (values ^ (values >> np.uint64(29))) * GOLDEN
