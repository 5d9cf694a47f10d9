"""Find detached floaters and faint haze, with no threshold from the user.

Each splat spreads its opacity over the cells of a grid. Cells that block enough light are solid, and solid
cells that touch form bodies. A splat stays if it lies on a body that matters, or helps to form a backdrop.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from splatrender.cleaning import places
from splatrender.model.pose import rotated
from splatrender.model.scene import Scene

CELLS = 24  # across the core's radius, in a dense scene
REACH = 4  # of the grid, in warped radii: 20 radii of the core
SOLID_DEPTH = 0.25  # the optical depth of a solid cell
DETAIL_WEIGHT = 4  # splats no wider than a cell are better evidence of a surface than wide ones
OPAQUE_DEPTH, HIDING_DEPTH = 1.5, 4.0  # of a backdrop, and of one that needs no more splats
BODY_SHARE = 0.002  # of the scene's splats, in a body that matters
BODY_SPLATS = 5000  # are enough in a scene of any size
_BLOCK_ROWS = 1 << 18
_SHELLS, _LATITUDES, _WINDOW = 16, 48, 13  # bins of distance and direction, and the bins across a backdrop


class _Points(NamedTuple):
    """Some splats, each as the same number of points that share its area. The first point is its centre."""

    rows: np.ndarray  # (N,)
    cells: np.ndarray  # (N, P)
    depths: np.ndarray  # (N, P) the optical depth that each adds to its cell


def floaters(scene: Scene) -> np.ndarray:
    """For each splat, whether it is a floater or haze."""
    stray = np.zeros(len(scene), bool)
    if not scene.opacities.any():
        return stray
    grid = _Grid(scene)
    batches = [
        points for start in range(0, len(scene), _BLOCK_ROWS) for points in _points(scene, start, grid)
    ]
    depth, firmness, splats = np.zeros((3, grid.size), np.float32)
    for rows, cells, depths in batches:
        opacities = scene.opacities[rows].astype(np.float32)
        np.add.at(depth, cells.ravel(), depths.ravel())
        np.add.at(firmness, cells.ravel(), depths.ravel() * (DETAIL_WEIGHT if cells.shape[1] <= 8 else 1))
        np.add.at(splats, cells[:, 0], opacities)
        firmness[cells[opacities > 0.5, 0]] += SOLID_DEPTH  # so that a thin wire joins bodies
    kept = _near_bodies(firmness, splats, grid)
    kept[_backdrop(depth, kept, grid)] = True
    for rows, cells, _ in batches:
        stray[rows] = kept[cells].mean(axis=1) < 0.5
    # Where most of a scene would go, it has no body to tell the rest from.
    return stray & (scene.opacities[stray].sum() < scene.opacities.sum() / 2)


def _near_bodies(depth: np.ndarray, splats: np.ndarray, grid: "_Grid") -> np.ndarray:
    """For each cell, whether it is in or beside a body that matters."""
    occupied = np.flatnonzero(splats)
    # A scene of tiny splats blocks little light anywhere, so it is judged against its own usual cell.
    usual = _quantile(depth[occupied], 0.5, splats[occupied])
    solid = np.flatnonzero(depth >= min(SOLID_DEPTH, max(usual / 10, 1e-30)))
    bodies = _components(solid, grid.steps)
    sizes = np.bincount(bodies, splats[solid])
    matters = sizes >= min(max(BODY_SHARE * sizes.sum(), 3), BODY_SPLATS, sizes.max(initial=0))
    near, cells = np.zeros(grid.size, bool), solid[matters[bodies]]
    for step in grid.steps:
        near[cells + step] = True
    return near


def _backdrop(depth: np.ndarray, kept: np.ndarray, grid: "_Grid") -> np.ndarray:
    """The cells of a sky or a studio wall, which may be made of few or faint splats that do not touch.

    Seen from the middle, it is opaque over a wide angle, and nothing else at its distance would hide the gap.
    """
    cells = np.flatnonzero(depth)
    points = grid.centres(cells)
    distances = _lengths(points)
    cells, (x, y, z), distances = cells[distances > 1], points[distances > 1].T, distances[distances > 1]
    shape = (_SHELLS, _LATITUDES, 2 * _LATITUDES)  # bins of equal solid angle
    turns = np.arctan2(y, x) / math.tau + 0.5
    fractions = (np.log2(distances) / _SHELLS * 2, (z / distances + 1) / 2, turns)
    shell, *direction = (
        (part * n).astype(int).clip(0, n - 1) for part, n in zip(fractions, shape, strict=True)
    )
    seen = depth[cells] * (grid.width(distances) / distances) ** 2 * shape[1] * shape[2] / (2 * math.tau)

    def from_shell(chosen: np.ndarray | slice, offset: int) -> np.ndarray:
        """The optical depth of the chosen cells, from each shell plus `offset` outward."""
        depths = np.zeros((_SHELLS + max(offset, 0), *shape[1:]))
        np.add.at(depths, (shell[chosen], *(each[chosen] for each in direction)), seen[chosen])
        return depths[::-1].cumsum(axis=0)[::-1][(np.arange(_SHELLS) + offset).clip(0)]

    wide = (from_shell(slice(None), -1) > OPAQUE_DEPTH).astype(float)
    rim = (_WINDOW // 2,) * 2
    wide = np.pad(np.pad(wide, [(0, 0), rim, (0, 0)], "reflect"), [(0, 0), (0, 0), rim], "wrap")
    for axis in (1, 2):
        wide = sliding_window_view(wide, _WINDOW, axis).mean(axis=-1)
    hidden = from_shell(kept[cells], -1) + from_shell(~kept[cells], 2) > HIDING_DEPTH
    return cells[((wide > 0.3) & ~hidden)[shell, *direction]]


class _Grid:
    """Cubes of one size within the scene's core. Beyond it they grow with distance, as splats do.

    Points are given in radii of the core, from its middle.
    """

    def __init__(self, scene: Scene) -> None:
        sample = scene[:: len(scene) // 100_000 + 1]
        centres, weights = places(sample).astype(np.float64), sample.opacities.astype(np.float64) + 1e-9
        self.middle = _quantile(centres, 0.5, weights)
        self.radius = float(_quantile(_lengths(centres - self.middle), 0.85, weights)) or 1.0
        self._cells = min(CELLS, math.ceil(math.sqrt(len(scene)) / 6))  # no finer than the splats' spacing
        self._side = 2 * REACH * self._cells + 5  # with an empty rim, so that every cell has neighbours
        self._strides = np.array([self._side**2, self._side, 1], np.int32)
        self.size = self._side**3
        self.steps = np.array(list(product((-1, 0, 1), repeat=3))) @ self._strides  # to a cell's neighbours

    def width(self, distances: np.ndarray) -> np.ndarray:
        """Of the cells at these distances, across the line of sight."""
        far = np.maximum(distances, 1)
        return far / np.minimum(1 + np.log(far), REACH) / self._cells

    def cells(self, points: np.ndarray, widths: np.ndarray) -> np.ndarray:
        return (points / widths[..., None] + self._side / 2).astype(np.int32) @ self._strides

    def centres(self, cells: np.ndarray) -> np.ndarray:
        warped = (cells[:, None] // self._strides % self._side + 0.5 - self._side / 2) / self._cells
        far = np.maximum(_lengths(warped), 1)[:, None]
        return warped * np.exp(far - 1) / far


def _points(scene: Scene, start: int, grid: _Grid) -> Iterator[_Points]:
    """A block of splats. One that is wider than its cell becomes points all over its widest cross-section."""
    block = scene[start : start + _BLOCK_ROWS]
    with np.errstate(over="ignore", invalid="ignore"):
        centres = (
            np.nan_to_num((places(block) - grid.middle) / grid.radius).clip(-1e6, 1e6).astype(np.float32)
        )
        scales = np.minimum(block.scales / grid.radius, 1e6).astype(np.float32)
    x, y, z = scales.T
    areas = math.tau * np.maximum(np.maximum(x * y, y * z), z * x) * block.opacities.astype(np.float32)
    spans = np.maximum(np.maximum(x, y), z) / grid.width(_lengths(centres))
    levels = np.ceil(np.log2(np.maximum(2 * spans, 1))).clip(0, 5).astype(np.uint8)
    while np.bincount(levels, minlength=6) @ 4 ** np.arange(6) > 8 * _BLOCK_ROWS:  # to bound time and memory
        levels = np.minimum(levels, levels.max() - 1)
    for level in np.flatnonzero(np.bincount(levels)).tolist():
        alike = np.flatnonzero(levels == level).astype(np.int32)
        for rows in np.array_split(alike, len(alike) * 4**level // _BLOCK_ROWS + 1):
            points = centres[rows, None]
            if level:
                longest, turns = np.argsort(-scales[rows], axis=1)[:, :2], block.rotations[rows].astype(float)
                axes = np.stack(
                    [rotated(np.eye(3)[axis] * scales[rows], turns) for axis in longest.T], axis=1
                )
                points = points + (_disc(2 * 4**level) @ axes).astype(np.float32)
            widths = grid.width(_lengths(points))
            yield _Points(
                start + rows, grid.cells(points, widths), areas[rows, None] / points.shape[1] / widths**2
            )


def _disc(count: int) -> np.ndarray:
    """Points spread as a 2D Gaussian is, each with an equal share of it. The first is its centre."""
    index = np.arange(count)
    angles, radii = index * math.pi * (3 - math.sqrt(5)), np.sqrt(-2 * np.log(1 - index / count))
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)


def _components(cells: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each of some ascending cells, a number that it shares with all that are connected to it."""
    edges = []
    for step in steps[steps > 0]:
        others = cells.searchsorted(cells + step).clip(max=len(cells) - 1)
        touching = np.flatnonzero(cells[others] == cells + step)
        edges.append([touching, others[touching]])
    first, second = np.concatenate(edges, axis=1)
    labels = np.arange(len(cells))
    while len(first):
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while (labels != (roots := labels[labels])).any():
            labels = roots
        first, second = labels[first], labels[second]
        first, second = first[first != second], second[first != second]
    return labels


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _quantile(values: np.ndarray, share: float, weights: np.ndarray) -> Any:
    return np.quantile(values, share, axis=0, weights=weights, method="inverted_cdf")
