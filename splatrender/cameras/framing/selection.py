"""Choose splats by their content, so that row order, scale, offset and light cleaning change no choice."""

import math
from dataclasses import dataclass

import numpy as np

from splatrender.model.scene import Scene

MOST_ROWS = 1 << 24  # a larger scene is thinned by row first, which bounds the time
CHUNK = 1 << 15  # rows hashed at once, to stay in the cache
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIXER = np.uint64(0xBF58476D1CE4E5B9)


@dataclass(frozen=True, eq=False)
class Selection:
    """Some splats of a scene at one moment, in random order: the first few are a fair sample too."""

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


def select(scene: Scene, count: int) -> Selection:
    """About `count` splats: those whose rotation and opacity have the lowest hashes."""
    step = math.ceil(len(scene) / MOST_ROWS) or 1
    rotations, opacities = scene.rotations[::step], scene.opacities[::step]
    count = min(count, len(opacities))
    limit = np.uint64(count * (2**64 - 1) // max(len(opacities), 1))
    found = [(np.zeros(0, np.intp), np.zeros(0, np.uint64))]
    for start in range(0, len(opacities), CHUNK):
        hashes = _hashed(rotations[start : start + CHUNK], opacities[start : start + CHUNK])
        low = np.flatnonzero(hashes <= limit)
        found.append(((start + low) * step, hashes[low]))
    rows, hashes = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(hashes)
    rows, hashes = rows[order], hashes[order]
    if len(rows) < 0.9 * count or np.count_nonzero(hashes[1:] == hashes[:-1]) > 0.1 * count:
        # Generated scenes repeat these values, so their rows are hashed instead.
        seeds = _mixed(np.arange(count, dtype=np.uint64))
        order = np.argsort(seeds)
        rows = ((order + uniform(seeds[order], 0)) * (len(scene) / count)).astype(np.intp)
        return Selection(scene, rows, seeds[order])
    # Quick sorts differ between processors in how they order equal keys.
    ties = np.flatnonzero(np.r_[hashes[1:] == hashes[:-1], False] | np.r_[False, hashes[1:] == hashes[:-1]])
    rows[ties] = rows[ties][np.lexsort((rows[ties], hashes[ties]))] if len(rows) else rows
    return Selection(scene, rows, hashes)


def largest(splats: Selection, count: int) -> Selection:
    """About `count` of the scene's largest splats. The fair sample `splats` tells how large those are."""
    scene = splats.scene
    share = min(count / max(len(scene), 1), 0.5)
    least = np.float32(np.quantile(np.r_[0, splats[:20_000].scales().max(axis=1)], 1 - share))
    rows = np.flatnonzero(scene.scales[:MOST_ROWS] > least) // 3
    rows = rows[np.diff(rows, prepend=-1) > 0]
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
