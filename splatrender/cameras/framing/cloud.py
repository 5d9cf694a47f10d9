"""A few thousand splats that stand for a scene, and the statistics that framing needs of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product

import numpy as np

from splatrender.cameras.framing.selection import GOLDEN_RATIO, Selection
from splatrender.model.camera import Camera
from splatrender.model.pose import rotated

REACH = 2.5  # how many standard deviations of a splat count as its size
HAZE = 0.15  # splats under this fraction of the scene's usual full opacity do not count


@dataclass(frozen=True, eq=False)
class Cloud:
    """Some splats. It is never empty."""

    points: np.ndarray  # (N, 3) float64
    radii: np.ndarray  # (N,) the middle one of the three standard deviations
    axes: np.ndarray  # (N, 3) the largest one, as a vector
    normals: np.ndarray  # (N, 3) along the smallest one: of length 1 for a disc, and 0 for a ball or a needle
    weights: np.ndarray  # (N,) opacity, times the number of splats that each stands for

    def __getitem__(self, rows: np.ndarray | slice) -> "Cloud":
        return Cloud(*(getattr(self, field.name)[rows] for field in fields(self)))

    def quantile(self, values: np.ndarray, share: float) -> float:
        """The value that `share` of the weight lies under."""
        order = np.argsort(values)
        totals = np.cumsum(self.weights[order])
        return float(values[order[np.searchsorted(totals, share * totals[-1])]])

    def share(self, rows: np.ndarray) -> float:
        return float(self.weights[rows].sum() / self.weights.sum())

    def share_in_view(self, camera: Camera) -> float:
        """How much of it lies within a camera's picture and past its near plane, from 0 to 1."""
        local = (self.points - camera.position) @ camera.world_from_camera
        across, depths = local[:, :2], local[:, 2:]
        if camera.projection in ("fisheye", "equirectangular"):
            sideways = np.linalg.norm(across, axis=1, keepdims=True) + 1e-300
            across = across / sideways * np.arctan2(sideways, depths)
            depths = np.linalg.norm(local, axis=1, keepdims=True)
        elif camera.projection == "perspective":
            across = across / np.maximum(depths, camera.near)
        pixels = across * camera.focal + camera.principal
        inside = ((pixels >= 0) & (pixels <= camera.size)) | (camera.projection == "equirectangular")
        return self.share((inside & (depths > camera.near)).all(axis=1))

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
        distances = self.distances(self.middle)
        spread = self.quantile(distances + np.linalg.norm(self.axes, axis=1), 0.5)
        return spread if spread > 1e-20 + 1e-12 * abs(self.middle).max() else max(float(distances.max()), 1.0)

    def without_floaters(self) -> "Cloud":
        """Only the connected clumps that matter: the further out one is, the heavier it has to be."""
        cell = self.spread * max(1 / 3, 2.5 / len(self.points) ** (1 / 3))
        clump = _clumps((self.points - self.middle) / cell)
        weights = np.bincount(clump, self.weights)[clump]
        distances = np.bincount(clump, self.weights * self.distances(self.middle))[clump] / weights
        kept = weights / self.weights.sum() >= np.minimum(0.002 * (distances / self.spread) ** 2, 0.25)
        return self[kept if self.share(kept) > 0.4 else distances <= 3 * self.spread]

    @cached_property
    def outline(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres and radii of balls that mark how far it reaches, but for a few that stick out."""
        # A few huge splats are the fringe of a capture, not its shape.
        lengths = np.linalg.norm(self.axes, axis=1) + 1e-300
        capped = np.minimum(lengths, max(self.quantile(lengths, 0.9), 0.35 * self.spread))
        radii = self.radii * capped / lengths
        tips = self.axes * (REACH * (capped - radii) / lengths)[:, None]
        compass = directions(96).astype(np.float32)
        offsets = ((self.points - self.middle) / self.spread).astype(np.float32)
        along = compass @ (tips / self.spread).astype(np.float32).T
        extents = compass @ offsets.T + abs(along) + (REACH * radii / self.spread).astype(np.float32)
        for _ in range(len(radii) // 2000 + 1):
            rows = extents.argmax(axis=1)
            extents[range(len(compass)), rows] = -np.inf
        sides = np.sign(along[range(len(compass)), rows])[:, None]
        return self.points[rows] + sides * tips[rows], REACH * radii[rows]


def directions(count: int) -> np.ndarray:
    """Unit vectors spread evenly over the sphere."""
    heights, angles = (2 * np.arange(count) + 1) / count - 1, np.arange(count) * math.tau * GOLDEN_RATIO
    across = np.sqrt(1 - heights**2)
    return np.stack([across * np.cos(angles), heights, across * np.sin(angles)], axis=1)


def joined(clouds: Sequence[Cloud]) -> Cloud:
    return Cloud(*(np.concatenate([getattr(cloud, f.name) for cloud in clouds]) for f in fields(Cloud)))


def cloud_of(splats: Selection) -> Cloud | None:
    """Those of these splats that show and are not haze, if there are any."""
    points, opacities, scales = splats.means(), splats.opacities(), splats.scales()
    seen = (opacities > 0) & (abs(points) < 1e18).all(axis=1) & (scales < 1e18).all(axis=1)
    if not seen.any():
        return None
    rotations, (least, middle, most) = splats.of(splats.scene.rotations), np.sort(scales).T
    axes = rotated(np.eye(3)[scales.argmax(axis=1)] * most[:, None], rotations)
    flatness = 1 - (least + 1e-300) / (middle + 1e-300)
    normals = rotated(np.eye(3)[scales.argmin(axis=1)] * flatness[:, None], rotations)
    cloud = Cloud(points, middle, axes, normals, opacities * len(splats.scene) / len(points))[seen]
    return cloud[cloud.weights >= HAZE * cloud.quantile(cloud.weights, 0.9)]


def _clumps(points: np.ndarray) -> np.ndarray:
    """A number for each point, shared by those whose unit cells touch."""
    strides = np.array([1 << 42, 1 << 21, 1])
    keys = np.floor(points.clip(-1e6, 1e6)).astype(np.int64) @ strides
    cells, cell_of_point = np.unique(keys, return_inverse=True)
    wanted = cells[:, None] + np.array(list(product((-1, 0, 1), repeat=3))) @ strides
    found = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
    labels = np.arange(len(cells))
    neighbours = np.where(cells[found] == wanted, found, labels[:, None])
    while not np.array_equal(lowest := labels[neighbours].min(axis=1), labels):
        labels = lowest[lowest]
    return labels[cell_of_point]
