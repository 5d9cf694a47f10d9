"""Recompute how gsplat's trainer moved COLMAP's world, which it does by default and does not record."""

from dataclasses import replace

import numpy as np

from splatrender.cameras.readers import colmap, dataparser
from splatrender.cameras.readers.camera_file import CameraFile, errors_in
from splatrender.errors import InfoNote, SplatError
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera
from splatrender.model.drawable import Drawable
from splatrender.model.pose import cross_matrix, unit

# The signs of eigenvectors depend on the library that finds them, and older releases skip the last flip.
HALF_TURNS = [np.diag(signs) for signs in ([1, 1, 1, 1], [1, -1, -1, 1], [-1, 1, -1, 1], [-1, -1, 1, 1])]
POINTS, SPLATS = 512, 16_384  # how many of each are compared


def applied(file: CameraFile, model: CameraFile | None, scene: Drawable) -> CameraFile:
    """`file` in the world of a scene that gsplat trained on the COLMAP `model`, with a note on the result."""
    assert file.original_from_world is not None
    try:
        if not model:
            raise SplatError("its COLMAP model was not found; give that as `cameras`")
        source = SceneFile(model.sources[0])
        with errors_in(source.path.parent):
            points = colmap.read_points(source)
            moved = normalisation([shot.camera for shot in model.shots], points)
    except SplatError as error:
        note = f"gsplat moved this scene's world, and the views cannot follow it: {error}"
        return replace(file, notes=(*file.notes, note))
    means = scene.samples()[0].means
    moved, fits = _best_fit([*(turn @ moved for turn in HALF_TURNS), np.eye(4)], points, means)
    if fits:
        note = InfoNote(f"{file.title}: the views are moved into the world of this gsplat run")
    else:
        note = (
            f"{file.title}: gsplat's normalisation of this COLMAP model does not fit the splats, so the "
            "views may miss them; check that the scene was trained on it, and has not been moved since"
        )
    file = replace(file, notes=(*file.notes, note), sources=(*file.sources, *source.sources))
    return dataparser.moved(file, moved)


def normalisation(cameras: list[Camera], points: np.ndarray) -> np.ndarray:
    """The 4x4 similarity from COLMAP's world to the trained one."""
    positions = np.array([camera.position for camera in cameras])
    _, downs, forwards = np.array([camera.world_from_camera.T for camera in cameras]).swapaxes(0, 1)

    # Turn the cameras' mean up to -Y, centre on what they look past, and scale their distance to 1.
    down = unit(downs.mean(axis=0))
    skew = cross_matrix(np.cross(down, (0, 1, 0)))
    upright = np.eye(3) + skew + skew @ skew / (1 + down[1]) if down[1] > -1 else np.diag([-1.0, -1, 1])
    nearest = positions - forwards * (positions * forwards).sum(axis=1, keepdims=True)
    centre = np.median(nearest @ upright.T, axis=0) @ upright
    distance = np.median(np.linalg.norm(positions - centre, axis=1))
    if len(points) < 4 or not distance > 1e-20:
        raise SplatError("the COLMAP model needs several cameras and points")

    # Centre on the points, and lay their longest axes along X and Y.
    turned = points @ upright.T
    middle = np.median(turned, axis=0)
    axes = np.linalg.eigh(np.cov(turned.T))[1].T[::-1]
    axes[0] *= np.sign(np.linalg.det(axes))
    # Most points lie on the ground, so the median is below the mean when +Z is up.
    heights = turned @ axes[2]
    if np.median(heights) > heights.mean():
        axes[1:] *= -1
    return np.vstack([np.column_stack([axes @ upright, -axes @ middle]) / distance, (0, 0, 0, 1)])


def _best_fit(candidates: list[np.ndarray], points: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, bool]:
    """The candidate that puts the sparse points on the splats, and whether it really does."""
    random = np.random.default_rng(0)
    splats = means[random.choice(len(means), min(len(means), POINTS + SPLATS), replace=False)].astype(float)
    probes, splats = np.split(splats, [min(POINTS, len(splats) // 4)])
    if not len(probes):
        return candidates[0], False
    points = points[random.choice(len(points), min(len(points), POINTS), replace=False)]
    spacing = np.median(_distances(probes, splats)) + 1e-9
    gaps = [_distances(points @ each[:3, :3].T + each[:3, 3], splats) / spacing for each in candidates]
    misfits = np.array([np.minimum(gap, 20).mean() for gap in gaps])
    best = int(misfits.argmin()) if misfits.min() < 0.8 * misfits[0] else 0
    fits = bool(np.median(gaps[best]) < 3)
    return candidates[best if fits else 0], fits


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each point to the nearest of the others."""
    squares, doubled = (others**2).sum(axis=1), 2 * others.T
    blocks = np.array_split(points, -(-len(points) // 16))  # each block's table stays in the cache
    nearest = np.concatenate([(squares - block @ doubled).argmin(axis=1) for block in blocks])
    return np.linalg.norm(points - others[nearest], axis=1)
