"""A coarse copy of a large scene, for drafts. With no GPU, even a tiny picture of the whole is too slow."""

from dataclasses import replace
from typing import Any

import numpy as np

from splatrender.model.drawable import Drawable, Instance
from splatrender.model.scene import Scene

COARSE_SPLATS = 100_000
LOOKED_AT = 1_500_000  # splats, so that the time does not grow with the scene
CELL_BITS = 20  # of each coordinate in a cell's number
FACING = np.array([[1, 1, 1, 1], [1, -1, -1, -1], [1, 0, 0, 0]])  # these turn a splat's Z to X, Y and Z


class StandIn:
    """A drawable, with its large static scenes merged. A timeline's frames and clips stay as they are."""

    def __init__(self, drawable: Drawable) -> None:
        self._drawable = drawable
        first, last = ({each.scene for each in drawable.instances(time)} for time in (0.0, 0.999))
        large = [scene for scene in first & last if len(scene) > 2 * COARSE_SPLATS and not scene.dynamic]
        self.merged = {scene: merged(scene, COARSE_SPLATS) for scene in large}

    def instances(self, *when: Any, **more: Any) -> list[Instance]:
        found = self._drawable.instances(*when, **more)
        return [each._replace(scene=self.merged.get(each.scene, each.scene)) for each in found]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._drawable, name)


def merged(scene: Scene, count: int) -> Scene:
    """About `count` splats, each the average of those in one cell of a grid."""
    step = len(scene) // LOOKED_AT + 1
    rows = step * np.flatnonzero(np.isfinite(scene.means[::step] @ np.ones(3, np.float32)))
    x, y, z = (scene.scales[rows] * (True, True, scene.kernel != "2dgs")).T
    areas = 2 * np.pi * step * np.maximum(x * y, z * np.maximum(x, y))
    middle = np.median(scene.means[rows[::16]], axis=0)
    offsets = (scene.means[rows] - middle).astype(np.float32)
    cells, sides = _grid(offsets, count)
    covered = areas / sides**2  # in cells
    weights = scene.opacities[rows] * np.minimum(covered, step) + 1e-12
    totals = np.bincount(cells, weights)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(cells, weights * column) / totals for column in values.T])

    centres, side = mean(offsets), mean(sides[:, None])
    spreads = np.hypot(1.7 * np.sqrt(mean((offsets - centres[cells]) ** 2)), 0.22 * side)
    thinnest = spreads.argmin(axis=1)  # it becomes the third axis, which the 2DGS kernel takes as the normal
    averages = {
        "means": middle + centres,
        "scales": np.take_along_axis(spreads, (thinnest[:, None] + (1, 2, 3)) % 3, axis=1),
        "rotations": FACING[thinnest],
        "opacities": 1 - np.exp(-2 * totals),
        "colours": mean(scene.colours[rows]),
    }
    # The widest splats, such as those of a wall or the sky, also stay as they are.
    widest = np.argpartition(covered, -count // 4)[-count // 4 :]
    kept = rows[widest[covered[widest] > step]]
    arrays: dict[str, Any] = {
        name: np.concatenate([v, getattr(scene, name)[kept]]) for name, v in averages.items()
    }
    return replace(scene, **arrays, sh=None, rows=None, features=None, labels=None)


def _grid(offsets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cell, numbered from 0, and that cell's side. Cells grow beyond the bulk of the scene."""
    distances = np.sqrt(offsets**2 @ np.ones(3, np.float32))
    bulk = np.quantile(distances[::16], 0.7) + 1e-30
    growth = np.maximum(distances / bulk, 1)
    contracted = offsets * ((1 + np.log(growth)) / growth / bulk)[:, None]

    def numbered(side: float) -> tuple[np.ndarray, np.ndarray]:
        numbers = np.floor(contracted / side).astype(np.int64) @ (1 << CELL_BITS * np.arange(3))
        return np.unique(numbers, return_inverse=True)

    # Splats lie on surfaces, so the number of filled cells goes with the inverse square of the side.
    guess = 4 / np.sqrt(count)
    side = guess * np.sqrt(len(numbered(guess)[0]) / count)
    return numbered(side)[1], side * bulk * growth
