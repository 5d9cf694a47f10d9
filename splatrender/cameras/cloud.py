"""A few thousand splats that stand for a scene, and the statistics that framing needs of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from splatrender.scene import Scene

SAMPLE_SIZE = 8192
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
HAZE = 0.15  # splats under this fraction of the scene's usual full opacity do not count


@dataclass(frozen=True, eq=False)
class Cloud:
    """Splats as weighted balls. It is never empty."""

    points: np.ndarray  # (N, 3) float64
    radii: np.ndarray  # (N,) the largest standard deviation
    weights: np.ndarray  # (N,) opacity, averaged over the clip

    def __getitem__(self, rows: np.ndarray | slice) -> "Cloud":
        return Cloud(self.points[rows], self.radii[rows], self.weights[rows])

    def quantile(self, values: np.ndarray, share: float) -> float:
        """The value that `share` of the weight lies under."""
        order = np.argsort(values)
        totals = np.cumsum(self.weights[order])
        return float(values[order[np.searchsorted(totals, share * totals[-1])]])

    def share(self, rows: np.ndarray) -> float:
        return float(self.weights[rows].sum() / self.weights.sum())

    def distances(self, point: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.points - point, axis=1)

    def thinned(self, count: int) -> "Cloud":
        return self[:: -(-len(self.points) // count)]

    @cached_property
    def middle(self) -> np.ndarray:
        return np.array([self.quantile(column, 0.5) for column in self.points.T])

    @cached_property
    def spread(self) -> float:
        """The distance from the middle that holds half of the weight."""
        spread = self.quantile(self.distances(self.middle) + self.radii, 0.5)
        return spread if spread > 1e-20 else float(self.distances(self.middle).max()) or 1.0

    def without_floaters(self) -> "Cloud":
        """Only the connected clumps that matter: the further out one is, the heavier it has to be."""
        cell = self.spread * max(1 / 3, 2.5 / len(self.points) ** (1 / 3))
        clump = _clumps((self.points - self.middle) / cell)
        weights = np.bincount(clump, self.weights)[clump]
        distances = np.bincount(clump, self.weights * self.distances(self.middle))[clump] / weights
        kept = weights / self.weights.sum() >= np.minimum(0.002 * (distances / self.spread) ** 2, 0.25)
        return self[kept if self.share(kept) > 0.4 else distances <= 3 * self.spread]

    def outline(self) -> "Cloud":
        """The outermost splats in each of many directions, but for the very few that stick out."""
        radii = np.minimum(self.radii, self.quantile(self.radii, 0.9))
        reach = (directions(128) @ (self.points - self.middle).T + 2 * radii) / -self.spread
        strays = len(radii) // 2000
        rows = np.argpartition(reach.astype(np.float32), strays, axis=1)[:, strays]
        return Cloud(self.points, radii, self.weights)[rows]


def directions(count: int) -> np.ndarray:
    """Unit vectors spread evenly over the sphere."""
    heights, angles = (2 * np.arange(count) + 1) / count - 1, np.arange(count) * math.tau * GOLDEN_RATIO
    across = np.sqrt(1 - heights**2)
    return np.stack([across * np.cos(angles), heights, across * np.sin(angles)], axis=1)


def sample(scenes: Sequence[Scene]) -> Cloud:
    """Splats from all through the scenes and their clips, without the haze. The same on every run."""
    parts = [_sample(scene, SAMPLE_SIZE // len(scenes)) for scene in scenes]
    points, radii, opacities, weights = map(np.concatenate, zip(*parts, strict=True))
    seen = (weights > 0) & (abs(points) < 1e18).all(axis=1) & (radii < 1e18)
    if not seen.any():
        return Cloud(np.zeros((1, 3)), np.ones(1), np.ones(1))
    cloud = Cloud(points, radii, weights)[seen]
    return cloud[opacities[seen] >= HAZE * cloud.quantile(opacities[seen], 0.9)]


def _sample(scene: Scene, size: int) -> tuple[np.ndarray, ...]:
    """Points, radii, peak opacities and weights. Each moving splat is taken at one time while it shows."""
    count = len(scene)
    # A small moving scene is taken several times over, so that each splat is seen at several times.
    index = np.arange(size if scene.motion and count else min(size, count))
    rows = ((index + index * GOLDEN_RATIO % 1 * 0.999) * (count / max(len(index), 1))).astype(np.intp)
    rows = index if len(index) == count else rows
    points, opacities = scene.means[rows].astype(float), scene.opacities[rows].astype(float)
    radii = scene.scales[rows].max(axis=1).astype(float)
    if scene.motion is None:
        return points, radii, opacities, opacities
    end = scene.clip.end if scene.clip else 1.0
    peaks, lifetimes = scene.motion.peak_times[rows].astype(float), scene.motion.lifetimes[rows].astype(float)
    first, last = (peaks - lifetimes).clip(0, end), (peaks + lifetimes).clip(0, end)
    steps = (first + index * math.sqrt(2) % 1 * (last - first) - peaks)[:, None, None]
    points += (scene.motion.paths[rows] * steps ** np.array([[1], [2], [3]])).sum(axis=1)
    return points, radii, opacities, opacities * (last - first) / end


def _clumps(points: np.ndarray) -> np.ndarray:
    """A number for each point, shared by those whose unit cells touch."""
    strides = np.array([1 << 42, 1 << 21, 1])
    cells, cell_of_point = np.unique(
        np.floor(points.clip(-1e6, 1e6)).astype(np.int64) @ strides, return_inverse=True
    )
    wanted = cells[:, None] + np.array(list(product((-1, 0, 1), repeat=3))) @ strides
    found = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
    labels = np.arange(len(cells))
    neighbours = np.where(cells[found] == wanted, found, labels[:, None])
    while not np.array_equal(lowest := labels[neighbours].min(axis=1), labels):
        labels = lowest[lowest]
    return labels[cell_of_point]
