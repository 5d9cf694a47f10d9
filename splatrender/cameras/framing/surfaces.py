"""Which way a scene's surfaces and edges run. Directions are the rows of a matrix, and are tried at once."""

import numpy as np

from splatrender.cameras.framing.cloud import directions
from splatrender.cameras.framing.selection import quantiles
from splatrender.cameras.framing.subject import Subject
from splatrender.model.pose import unit

PATCHES_PER_SPREAD = (2, 4.5)
SMALLEST_PATCH = 10  # splats
SLAB = 0.09  # half the thickness of a ground, in units of the spread
SHARPNESS = (10, 20, 40, *[80] * 5)  # in each step of levelling; at 80, a normal counts within 6 degrees


class Surfaces:
    """Weighted normals, from flat splats and from flat patches of centres. Grass has only the latter."""

    def __init__(self, subject: Subject, reach: float) -> None:
        """Its `points` are the splats within `reach` of the middle, in units of its spread."""
        cloud, centres = subject.body.thinned(3000), subject.centres()
        flatness = np.linalg.norm(cloud.normals, axis=1) + 1e-12
        radii = np.minimum(cloud.radii, quantiles(cloud.radii, 0.9)) / cloud.spread + 1e-30
        splats = flatness**2 * cloud.weights * radii / (cloud.weights @ radii)
        normals, weights = zip(*(_patches(centres * scale) for scale in PATCHES_PER_SPREAD), strict=True)
        patches = np.concatenate(weights) / len(weights)
        self._normals = np.vstack([cloud.normals / flatness[:, None], *normals])
        self._weights = np.r_[splats / (splats.sum() + 0.1), patches / (patches.sum() + 0.1)] / 2
        lengths = np.linalg.norm(cloud.axes, axis=1) + 1e-300
        self._needles = cloud.axes / lengths[:, None]
        thinness = cloud.weights / cloud.weights.sum() * (1 - cloud.radii / lengths) ** 2
        self._thinness = thinness / (thinness.sum() + 0.01)

        points = subject.to_proxy(cloud.points)
        squares = (points**2).sum(axis=1)
        inner = squares <= max(reach**2, squares.min())
        areas = (cloud.weights * radii**2)[inner]
        self.points, self.discs, self.areas = points[inner], cloud.normals[inner], areas / areas.sum()
        self.leverage = squares[inner] ** 2 / (squares[inner] @ squares[inner] + 1e-9)
        self.rim = self.points[self.leverage >= quantiles(self.leverage, 0.95)]  # the outermost

    def facing(self, ups: np.ndarray) -> np.ndarray:
        """The share of the surfaces that would be floors."""
        return np.exp(60 * ((ups @ self._normals.T) ** 2 - 1)) @ self._weights

    def grain(self, ups: np.ndarray) -> np.ndarray:
        """The share of the long, thin splats that would stand upright, as they do along posts and corners."""
        return np.exp(20 * ((ups @ self._needles.T) ** 2 - 1)) @ self._thinness

    def levelled(self, ups: np.ndarray) -> np.ndarray:
        """The nearby directions that floors face, and that walls and long splats run along, by mean shift."""
        normals, needles, points = map(_outer, (self._normals, self._needles, self.points))
        for each in SHARPNESS:
            squares = (ups @ self._normals.T) ** 2
            floors, walls = np.exp(each * (squares - 1)), np.exp(-each * squares)
            posts = np.exp(0.4 * each * ((ups @ self._needles.T) ** 2 - 1))
            moments = (floors - walls / 5) * self._weights @ normals + posts * self._thinness @ needles
            moments += 1e-4 * _outer(ups)  # with no evidence, it stays
            # A rough ground is flat only as a whole.
            slab = self.fullest_slab(ups)
            totals = slab.sum(axis=1, keepdims=True) + 1e-9
            scatter = slab @ points - _outer(slab @ self.points) / totals
            traces = scatter[:, ::4].sum(axis=1, keepdims=True) + 1e-9
            moments -= 2 * scatter / traces * (slab @ self.leverage)[:, None] ** 2
            best = np.linalg.eigh(moments.reshape(-1, 3, 3))[1][..., 2]
            ups = best * np.copysign(1, (best * ups).sum(axis=1, keepdims=True))
        return ups

    def fullest_slab(self, ups: np.ndarray) -> np.ndarray:
        """How much each point belongs to the level slab that holds the most leverage."""
        heights = ups @ self.points.T / SLAB
        heights -= heights.min(axis=1, keepdims=True)
        for row in heights:
            shares = np.bincount((2 * row).astype(int), self.leverage)
            row -= (np.convolve(shares, [0.5, 1, 1, 1, 0.5]).round(9).argmax() - 1.5) / 2
        return np.exp(-np.minimum(heights**2, 30))

    def roundness(self, ups: np.ndarray) -> np.ndarray:
        """Of the ground plan: from 0 for a line to 1 for a disc."""
        plans = np.eye(3) - _outer(ups).reshape(-1, 3, 3)
        _, narrow, wide = np.linalg.eigvalsh(plans @ _covariance(self.points) @ plans).T
        return np.sqrt(abs(narrow / wide))

    def likely_axes(self) -> list[np.ndarray]:
        """The normals of the three largest surfaces, the corner of two, and the normal of the rim."""
        compass = directions(400)[200:]
        strong = self._weights.argsort(kind="stable")[-1500:]
        votes = np.exp(30 * ((compass @ self._normals[strong].T) ** 2 - 1)) @ self._weights[strong]
        found = []
        for _ in range(3):
            found.append(compass[votes.round(9).argmax()])
            votes[abs(compass @ found[-1]) > 0.85] = -1
        return [*found, unit(np.cross(*found[:2])), np.linalg.eigh(_covariance(self.rim))[1][:, 0]]


def _covariance(points: np.ndarray) -> np.ndarray:
    return np.cov(points.T, bias=True) + 1e-9 * np.eye(3)


def _outer(vectors: np.ndarray) -> np.ndarray:
    """The nine products of each vector's components."""
    return (vectors.T[:, None] * vectors.T).reshape(9, -1).T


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
