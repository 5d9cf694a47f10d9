"""Samples of a scene's splats. One taken by content is the same after a shuffle, a move or light cleaning."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from splatrender.model.scene import Scene
from splatrender.parallel import CORES, Item, Result, in_threads

THREADS = min(4, CORES // 2 or 1)  # more would only wait for the interpreter's lock
MOST_ROWS = 1 << 24  # a larger scene is thinned by row first, which bounds the time
CHUNK = 1 << 18  # rows read at once: they stay in the cache, and last long enough for threads to overlap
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
        """The selected rows of one of the scene's arrays, as float64. Columns are contiguous, for speed."""
        return values.take(self.rows, axis=0).astype(float, order="F")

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
    limit = np.uint32(_share(scene, count) * (2**32 - 1))

    def lowest(rows: slice) -> np.ndarray:
        hashes = _bits(scene.rotations[rows, 1]) * np.uint32(0x9E3779B1)
        hashes += _bits(scene.rotations[rows, 2])
        hashes += _bits(scene.opacities[rows])
        hashes *= np.uint32(MIXER >> 32 | 1)
        return np.flatnonzero(hashes <= limit)

    rows = _rows_where(scene, lowest)
    halves = scene.rotations.take(rows, axis=0).astype(np.float32, copy=False).view(np.uint64)
    seeds = _mixed(halves[:, 0] * GOLDEN + halves[:, 1] + _bits(scene.opacities.take(rows)))
    splats = _shuffled(Selection(scene, rows, _mixed(seeds + _bits(scene.colours[:, 0][rows]))))
    repeats = np.count_nonzero(splats.seeds[32:] == splats.seeds[:-32])
    # Generated scenes give many splats the same values.
    if not 0.8 * min(count, len(scene)) <= len(rows) <= 1.25 * count or repeats > 0.1 * len(rows):
        return _shuffled(by_row(scene, count))
    # Splats with the same content get seeds of their own, in the order of their places.
    same = np.flatnonzero(splats.seeds[1:] == splats.seeds[:-1])
    tied = splats[ties := np.flatnonzero(np.bincount(np.r_[same, same + 1]))]
    splats.rows[ties] = tied.rows[np.lexsort((*tied.of(scene.means).T, tied.seeds))]
    ranks = np.arange(len(ties)) - tied.seeds.searchsorted(tied.seeds)
    splats.seeds[ties] = _mixed(tied.seeds + ranks.astype(np.uint64))
    return _shuffled(splats)


def _share(scene: Scene, count: int) -> float:
    """`count`, as a share of the rows that `_rows_where` looks at."""
    return min(count * math.ceil(len(scene) / MOST_ROWS) / (len(scene) or 1), 1)


def _rows_where(scene: Scene, pick: Callable[[slice], np.ndarray]) -> np.ndarray:
    """The rows that `pick` chooses from each stretch of the scene."""
    step = math.ceil(len(scene) / MOST_ROWS) or 1
    starts = range(0, len(scene) or 1, step * CHUNK)
    return np.concatenate(mapped(lambda at: at + step * pick(slice(at, at + step * CHUNK, step)), starts))


def mapped(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return in_threads(work, items, THREADS)


def _shuffled(splats: Selection) -> Selection:
    """In the order of their seeds. Keys end with an index, as processors order equal keys differently."""
    keys = splats.seeds >> 24 << 24 | np.arange(len(splats.rows), dtype=np.uint64)
    return splats[(np.sort(keys) & (1 << 24) - 1).astype(np.intp)]


def largest(splats: Selection, count: int) -> Selection:
    """About `count` of the scene's largest splats. The fair sample `splats` tells how large those are."""
    scene, share = splats.scene, min(_share(splats.scene, count), 0.5)
    least = np.float32(quantiles(splats[:20_000].scales().max(axis=1), 1 - share))
    rows = _rows_where(scene, lambda some: np.flatnonzero(scene.scales[some] > least) // 3)
    rows = rows[np.diff(rows, prepend=-1) > 0]
    return Selection(scene, rows, np.zeros(len(rows), np.uint64), splats.time, splats.slack)


def quantiles(values: np.ndarray, shares: float | Sequence[float] | np.ndarray) -> np.ndarray:
    """Along the first axis, and 0 if it is empty. `np.quantile` takes far longer, and imports `numpy.ma`."""
    ordered = np.sort(values, axis=0) if len(values) else np.zeros((1, *values.shape[1:]))
    return ordered[np.round(np.multiply(shares, len(ordered) - 1)).astype(int)]


def uniform(seeds: np.ndarray, stream: int | np.ndarray) -> np.ndarray:
    """(N, 4) float32 from 0 to 1 for each seed, and others for each `stream`. The same with every NumPy."""
    words = _mixed(seeds + np.asarray(stream + 1, np.uint64)).view(np.uint16).reshape(-1, 4)
    return (words.astype(np.float32, order="F") + 0.5) / 2**16


def _bits(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32, copy=False).view(np.uint32)


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * GOLDEN
    values = (values ^ (values >> 31)) * MIXER
    return (values ^ (values >> 29)) * GOLDEN
