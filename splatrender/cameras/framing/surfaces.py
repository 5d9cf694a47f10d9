"""Which way a scene's surfaces and edges run."""

import math

import numpy as np

from splatrender.cameras.framing.cloud import Cloud, directions

PATCHES_PER_SPREAD = (2, 4.5)
SMALLEST_PATCH = 10  # splats
SHARPNESS = 60  # a normal counts for a direction within about 7 degrees


class Surfaces:
    """Weighted normals, from flat splats and from flat patches of centres. Grass has only the latter."""

    def __init__(self, cloud: Cloud, centres: np.ndarray) -> None:
        """`centres` are (3, N), in units of the cloud's spread."""
        flatness = np.linalg.norm(cloud.normals, axis=1) + 1e-12
        sizes = cloud.weights * (np.minimum(cloud.radii, np.quantile(cloud.radii, 0.9)) + 1e-300)
        splats = flatness**2 * sizes / sizes.sum()
        normals, weights = zip(*(_patches(centres * scale) for scale in PATCHES_PER_SPREAD), strict=True)
        patches = np.concatenate(weights) / len(weights)
        self._normals = np.vstack([cloud.normals / flatness[:, None], *normals])
        self._weights = np.r_[splats / (splats.sum() + 0.1), 2 * patches / (patches.sum() + 0.1)] / 3
        lengths = np.linalg.norm(cloud.axes, axis=1) + 1e-300
        self._needles = cloud.axes / lengths[:, None]
        self._thinness = cloud.weights / cloud.weights.sum() * (1 - cloud.radii / lengths) ** 2

    def facing(self, direction: np.ndarray) -> float:
        """The share of the surfaces that would be floors, if this were up."""
        return float(self._weights @ np.exp(SHARPNESS * ((self._normals @ direction) ** 2 - 1)))

    def beside(self, direction: np.ndarray) -> float:
        """The share that would be walls."""
        return float(self._weights @ np.exp(-SHARPNESS * (self._normals @ direction) ** 2))

    def grain(self, direction: np.ndarray) -> float:
        """The share of the long, thin splats that run this way, as they do along posts and corners."""
        along = np.exp(20 * ((self._needles @ direction) ** 2 - 1))
        return float(self._thinness @ along / (self._thinness.sum() + 0.01))

    def levelled(
        self, direction: np.ndarray, sharpness: tuple[int, ...] = (20, 40, 80, 160, 160)
    ) -> np.ndarray:
        """The nearby direction that floors face and walls run along, by mean shift."""
        for each in sharpness:
            squares = (self._normals @ direction) ** 2
            floors, walls = (
                self._weights * np.exp(each * (squares - 1)),
                self._weights * np.exp(-each * squares),
            )
            moments = (self._normals.T * (floors - walls / 2)) @ self._normals
            moments += np.outer(direction, direction) * (floors.sum() / 10 + 1e-4)
            best = np.linalg.eigh(moments)[1][:, 2]
            direction = best * math.copysign(1, best @ direction)
        return direction

    def commonest(self, count: int) -> list[np.ndarray]:
        """The normals of the largest surfaces, some 30 degrees or more apart."""
        compass = directions(400)[200:]
        strong = self._weights.argsort(kind="stable")[-1500:]
        votes = np.exp(30 * ((compass @ self._normals[strong].T) ** 2 - 1)) @ self._weights[strong]
        found = []
        for _ in range(count):
            start = compass[votes.round(9).argmax()]
            found.append(self.levelled(start))
            votes[np.maximum(abs(compass @ start), abs(compass @ found[-1])) > 0.85] = -1
        return found


def _patches(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal of the points in each unit cell, and a weight that grows with how flat they lie."""
    points = points[:, (abs(points) < 30).all(axis=0)]
    x, y, z = (points + 32.37).astype(np.intp)  # no cell's face passes through the middle
    cells = (x * 64 + y) * 64 + z
    filled = np.flatnonzero(np.bincount(cells) >= SMALLEST_PATCH)
    numbers = np.full(64**3, len(filled))
    numbers[filled] = np.arange(len(filled))
    patch = numbers[cells]

    def sums(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(patch, values, len(filled) + 1)[:-1]

    counts = sums(None)
    means = np.array([sums(each) for each in points]) / counts
    products = np.array([[sums(a * b) for a in points] for b in points]) / counts
    variances, axes = np.linalg.eigh((products - means * means[:, None]).T)
    flatness = (1 - 1.3 * np.sqrt((abs(variances[:, 0]) + 1e-6) / (abs(variances[:, 1]) + 1e-6))).clip(0, 1)
    return axes[:, :, 0], counts**0.3 * flatness**2 / ((counts**0.3).sum() or 1)
