"""Which way a scene's surfaces and edges run."""

import math

import numpy as np

from splatrender.cameras.framing.cloud import directions
from splatrender.cameras.framing.selection import quantiles
from splatrender.cameras.framing.subject import Subject
from splatrender.model.pose import axes_along

PATCHES_PER_SPREAD = (2, 4.5)
SMALLEST_PATCH = 10  # splats
SLAB = 0.09  # half the thickness of a ground, in units of the spread
SHARPNESS = 60  # a normal counts for a direction within about 7 degrees


class Surfaces:
    """Weighted normals, from flat splats and from flat patches of centres. Grass has only the latter."""

    def __init__(self, subject: Subject, reach: float) -> None:
        """Its shape is that of the splats within `reach` of the middle, in units of its spread."""
        cloud, centres = subject.body.thinned(4096), subject.centres()
        flatness = np.linalg.norm(cloud.normals, axis=1) + 1e-12
        radii = np.minimum(cloud.radii, quantiles(cloud.radii, 0.9)) / cloud.spread + 1e-30
        splats = flatness**2 * cloud.weights * radii / (cloud.weights @ radii)
        normals, weights = zip(*(_patches(centres * scale) for scale in PATCHES_PER_SPREAD), strict=True)
        patches = np.concatenate(weights) / len(weights)
        self._normals = np.vstack([cloud.normals / flatness[:, None], *normals])
        self._weights = np.r_[splats / (splats.sum() + 0.1), 2 * patches / (patches.sum() + 0.1)] / 3
        lengths = np.linalg.norm(cloud.axes, axis=1) + 1e-300
        self._needles = cloud.axes / lengths[:, None]
        thinness = cloud.weights / cloud.weights.sum() * (1 - cloud.radii / lengths) ** 2
        self._thinness = thinness / (thinness.sum() + 0.01)

        points = subject.to_proxy(cloud.points)
        squares = (points**2).sum(axis=1)
        inner = squares <= max(reach**2, squares.min())
        areas = (cloud.weights * radii**2)[inner]
        self._points, self._discs, self._areas = points[inner], cloud.normals[inner], areas / areas.sum()
        self._leverage = squares[inner] / (squares[inner].sum() + 1e-9)
        self._reach = reach
        self.covariance = np.cov(self._points.T, bias=True) + 1e-9 * np.eye(3)

    def facing(self, direction: np.ndarray) -> float:
        """The share of the surfaces that would be floors, if this were up."""
        return float(self._weights @ np.exp(SHARPNESS * ((self._normals @ direction) ** 2 - 1)))

    def profile(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bottom, median and top, and at 20 heights the shares of level area and of width."""
        heights = self._points @ direction
        bottom, _, top = marks = quantiles(heights, [0.02, 0.5, 0.98]) + np.array([-1e-6, 0, 1e-6])
        near = np.exp(
            -(((np.linspace(bottom, top, 20)[:, None] - heights) / (0.04 * self._reach)) ** 2).clip(0, 30)
        )
        level = self._areas * np.exp(12 * ((self._discs @ direction) ** 2 - 1))
        widths = (self._points**2).sum(axis=1) - heights**2 + 1e-9
        return marks, near @ level, near @ widths / widths.sum()

    def roundness(self, direction: np.ndarray) -> float:
        """Of the ground plan: from 0 for a line, on which nothing can stand, to 1 for a disc."""
        plan = axes_along(direction, direction)[:, :2]
        narrow, wide = np.linalg.eigvalsh(plan.T @ self.covariance @ plan)
        return math.sqrt(abs(narrow / wide))

    def grain(self, direction: np.ndarray) -> float:
        """The share of the long, thin splats that run this way, as they do along posts and corners."""
        return float(self._thinness @ np.exp(20 * ((self._needles @ direction) ** 2 - 1)))

    def levelled(
        self, direction: np.ndarray, sharpness: tuple[int, ...] = (20, 40, 80, 80, 80)
    ) -> np.ndarray:
        """The nearby direction that floors face, and that walls and long splats run along, by mean shift."""
        for each in sharpness:
            squares = (self._normals @ direction) ** 2
            floors = self._weights * np.exp(each * (squares - 1))
            walls = self._weights * np.exp(-each * squares)
            posts = self._thinness * np.exp(0.4 * each * ((self._needles @ direction) ** 2 - 1))
            moments = (self._normals.T * (floors - walls / 2)) @ self._normals
            moments += (self._needles.T * posts) @ self._needles
            moments -= self._fullest_slab(direction)
            moments += np.outer(direction, direction) * (floors.sum() / 10 + 1e-4)
            best = np.linalg.eigh(moments)[1][:, 2]
            direction = best * math.copysign(1, best @ direction)
        return direction

    def _fullest_slab(self, direction: np.ndarray) -> np.ndarray:
        """The covariance of its centres, scaled by its share. A rough ground is flat only as a whole."""
        heights = self._points @ direction / SLAB
        heights -= heights.min()
        shares = np.bincount((2 * heights).astype(int), self._leverage)
        middle = (np.convolve(shares, [0.5, 1, 1, 1, 0.5]).round(9).argmax() - 1.5) / 2
        weights = np.exp(-((heights - middle) ** 2))
        arms = self._points - weights @ self._points / (weights.sum() + 1e-9)
        moments = (arms.T * weights) @ arms
        return moments * (weights @ self._leverage) ** 2 / (moments.trace() + 1e-9)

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
