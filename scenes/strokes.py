"""Splats as brush strokes: how the bundled scenes are painted, lit and written as STG Lite."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from plyfile import PlyData, PlyElement

FOREVER = 1e4  # a lifetime that never fades
STROKE = np.dtype(
    [
        ("at", float, 3),
        ("along", float, 3),  # the direction of the first size
        ("normal", float, 3),  # the direction of the third
        ("size", float, 3),
        ("colour", float, 3),
        ("opacity", float),
        ("peak", float),
        ("life", float),
        ("path", float, (3, 3)),
        ("spin", float, 3),  # radians per unit of time, about each of the stroke's own axes
    ]
)
DEFAULTS = {"along": (1, 0, 0), "normal": (0, 1, 0), "opacity": 0.99, "peak": 0.5, "life": FOREVER}


def strokes(at: ArrayLike, **fields: ArrayLike) -> np.ndarray:
    """One stroke at each point. Each field is one value for all, or one for each."""
    points = np.reshape(at, (-1, 3))
    made = np.zeros(len(points), STROKE)
    for name, value in (DEFAULTS | fields | {"at": points}).items():
        made[name] = value
    return made


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def looped(moving: np.ndarray) -> np.ndarray:
    """With a copy one loop earlier or later of each stroke that shows across the join of time 1 to time 0."""
    copies = np.tile(moving, 3)
    copies["peak"] += np.repeat([-1, 0, 1], len(moving))
    outside = np.abs(copies["peak"] - 0.5) - 0.5
    return copies[outside < copies["life"] * np.sqrt(np.log(255))]


def swaying(reach: np.ndarray) -> np.ndarray:
    """Paths to `reach` and its opposite: dt^3 - dt/4 has one place and speed at both ends of the loop."""
    return reach[:, None, :] * np.array([-0.25, 0, 1])[:, None] * 12 * np.sqrt(3)


def daylight(solid: np.ndarray, directions: np.ndarray, cell: float = 0.035) -> np.ndarray:
    """How much light from each direction reaches each stroke past the others, (strokes, directions)."""
    low = solid["at"].min(axis=0) - 2 * cell
    cells = ((solid["at"] - low) / cell).astype(int)
    density = np.zeros(cells.max(axis=0) + 3)
    np.add.at(density, tuple(cells.T), solid["size"][:, :2].prod(axis=1) * np.pi / cell**2)
    starts = (solid["at"] + 1.2 * cell * unit(solid["normal"]) - low) / cell
    passed = []
    for direction in directions:
        steps = (starts + np.arange(1, 60)[:, None, None] * direction).astype(int)
        crossed = np.ravel_multi_index(tuple(steps.T), density.shape, mode="clip")
        passed.append(np.exp(-density.take(crossed).sum(axis=1)))
    return np.stack(passed, axis=1)


def quaternions(along: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The turns (w, x, y, z) that take +x to `along`, and +z as near to `normal` as that leaves."""
    x = unit(along)
    y = unit(np.cross(normal, x))
    turn = np.stack([x, y, np.cross(x, y)], axis=2)
    trace = np.trace(turn, axis1=1, axis2=2)
    # Every row of this table is the quaternion times one of its own components; the largest is the surest.
    table = np.empty((len(turn), 4, 4))
    table[:, 0, 0] = 1 + trace
    table[:, 0, 1:] = table[:, 1:, 0] = (turn - turn.mT)[:, [2, 0, 1], [1, 2, 0]]
    table[:, 1:, 1:] = turn + turn.mT + (1 - trace)[:, None, None] * np.eye(3)
    return unit(table[np.arange(len(turn)), table.diagonal(axis1=1, axis2=2).argmax(axis=1)])


def write(path: Path, painted: np.ndarray) -> None:
    """Strokes are painted with +y up and +z toward the viewer; the file has -y up and +z away."""
    flip = np.array([1, -1, -1])
    rotations = quaternions(painted["along"] * flip, painted["normal"] * flip)
    w, v, spin = rotations[:, :1], rotations[:, 1:], painted["spin"]
    columns = dict(zip("xyz", (painted["at"] * flip).T, strict=True)) | {
        "trbf_center": painted["peak"],
        "trbf_scale": np.log(painted["life"]),
        "opacity": np.log(painted["opacity"] / (1 - painted["opacity"])),
    }
    groups = {
        "motion": (painted["path"] * flip).reshape(-1, 9),
        "f_dc": painted["colour"],
        "scale": np.log(painted["size"]),
        "rot": rotations,
        "omega": np.hstack([-(v * spin).sum(axis=1, keepdims=True), w * spin + np.cross(v, spin)]) / 2,
    }
    for prefix, values in groups.items():
        columns |= {f"{prefix}_{index}": column for index, column in enumerate(values.T)}
    vertices = np.rec.fromarrays(list(columns.values()), [(name, "<f4") for name in columns])
    PlyData(
        [PlyElement.describe(vertices, "vertex")], byte_order="<", comments=["Vertical axis: 0 -1 0"]
    ).write(path)
