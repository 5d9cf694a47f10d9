"""From a shot to the samples that are averaged into its frame: blur, supersampling and smooth order."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from splatrender import limits
from splatrender.errors import UsageError
from splatrender.model.camera import Camera, check_aperture
from splatrender.model.checks import check_distance, finite
from splatrender.model.drawable import Poses
from splatrender.model.pose import screw
from splatrender.model.shot import Shot
from splatrender.settings import Sampling

# For each quality: the samples of a motion blur, of a lens blur and of a smooth order, and the pixel grid.
QUALITIES = {"draft": (8, 16, 8, 1), "good": (32, 64, 16, 2), "best": (128, 256, 32, 4)}
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
# A smooth order sorts along directions within this angle of the view's. A wider cone makes a slower fade,
# but strays further from the picture that the scene was trained to give.
ORDER_CONE = math.radians(2)


class Sample(NamedTuple):
    """One of a frame's pictures."""

    camera: Camera
    time: float
    lens_offset: tuple[float, float] = (0.0, 0.0)  # scene units along the camera's right and down
    focus: float = 1.0  # the distance that `lens_offset` leaves in place
    poses: Poses | None = None
    order_tilt: tuple[float, float] = (0.0, 0.0)  # splats are ordered by z + tilt . (x, y), in camera space


def from_flags(
    shots: Sequence[Shot] = (),
    *,
    quality: str | None = None,
    samples: int | None = None,
    shutter: float | None = None,
    aperture: float | None = None,
    focus: float | None = None,
    supersample: int | None = None,
    smooth_order: bool | None = None,
) -> Sampling:
    """Fill in what was not given, to suit `shots`. A blur with no quality gets as many samples as `good`."""
    if quality is not None and quality not in QUALITIES:
        raise UsageError(f"unknown quality {quality!r}; use one of {', '.join(QUALITIES)}")
    motion_samples, lens_samples, order_samples, grid = QUALITIES[quality or "good"]
    if supersample is None:
        supersample = grid if quality and samples is None else 1
    if smooth_order is None:
        smooth_order = (
            quality in ("good", "best") and samples != 1 and len(shots) > 1 and any(map(_moves, shots))
        )
    if samples is None:
        lens = aperture or any(shot.camera.aperture for shot in shots)
        samples = (
            lens_samples if lens else motion_samples if shutter else order_samples if smooth_order else 1
        )
    sampling = Sampling(samples, shutter or 0.0, aperture or 0.0, focus, supersample, smooth_order)
    count(sampling)
    return sampling


def _moves(shot: Shot) -> bool:
    first, last = shot.camera, _one_frame_later(shot)[0]
    return bool(
        (first.position != last.position).any() or (first.world_from_camera != last.world_from_camera).any()
    )


@lru_cache(maxsize=16)
def count(sampling: Sampling) -> int:
    """Check a sampling, and tell how many pictures make a frame: `samples`, rounded up to fill the grid."""
    for name in ("samples", "supersample"):
        if not (finite(value := getattr(sampling, name)) and value >= 1 and value % 1 == 0):
            raise UsageError(f"`{name}` must be a whole number of 1 or more, not {value!r}")
    if not (finite(sampling.shutter) and 0 <= sampling.shutter <= 1):
        raise UsageError(
            f"`shutter` is a fraction of a frame from 0 to 1, not {sampling.shutter}; "
            "a 180 degree shutter is 0.5"
        )
    check_aperture("`aperture`", sampling.aperture)
    check_distance("`focus`", sampling.focus)
    cells, wanted = int(sampling.supersample) ** 2, int(sampling.samples)
    if sampling.smooth_order and wanted == 1:  # one picture has only one order
        wanted = QUALITIES["good"][2]
    if (total := -(-wanted // cells) * cells) > limits.MAX_SAMPLES:
        raise UsageError(
            f"{total:,} samples a frame are past the limit of {limits.MAX_SAMPLES:,}; "
            "lower `samples` or `supersample`"
        )
    return total


def samples(shot: Shot, sampling: Sampling) -> list[Sample]:
    """`count(sampling)` samples in order of time, the same on every run.

    They hold a copy of the camera, so the caller may edit its own for the next shot.
    """
    camera, total = shot.camera, count(sampling)
    focus = sampling.focus or camera.focus
    aperture = sampling.aperture if camera.aperture is None else camera.aperture
    if aperture and not focus:
        raise UsageError("an aperture needs a distance to keep sharp, and this camera has none; give a focus")
    focus = focus or 1.0
    if total == 1 and not sampling.shutter:
        camera = camera.unchecked_replace(
            position=camera.position.copy(), world_from_camera=camera.world_from_camera.copy()
        )
        return [Sample(camera, shot.time, focus=focus, poses=shot.poses and dict(shot.poses))]

    # With nothing else to vary, samples are spread over the pixel, which smooths edges.
    varies = sampling.shutter or sampling.aperture or camera.aperture is not None or sampling.smooth_order
    grid = int(sampling.supersample) if varies or sampling.supersample > 1 else None
    instants, lens, pixel = _pattern(total, grid)
    fractions = instants * sampling.shutter
    end, end_time = _one_frame_later(shot)

    def between(first: tuple[float, ...], last: tuple[float, ...]) -> np.ndarray:
        return first + fractions[:, None] * np.subtract(last, first)

    cameras = [
        camera.unchecked_replace(position=at, world_from_camera=axes, focal=tuple(f), principal=tuple(c))
        for at, axes, f, c in zip(
            *screw(
                (camera.position, camera.world_from_camera), (end.position, end.world_from_camera), fractions
            ),
            between(camera.focal, end.focal).tolist(),
            (between(camera.principal, end.principal) + pixel).tolist(),
            strict=True,
        )
    ]
    columns = zip(
        cameras,
        (shot.time + fractions * (end_time - shot.time)).tolist(),
        map(tuple, (lens * aperture).tolist()),
        [focus] * total,
        _poses(shot, fractions),
        _tilts(total, grid) if sampling.smooth_order else [(0.0, 0.0)] * total,
        strict=True,
    )
    return list(map(Sample._make, columns))


def _poses(shot: Shot, fractions: np.ndarray) -> list[Poses | None]:
    """The shot's poses, moving toward those of the following shot. One that it lacks stays still."""
    ends = (shot.following and fractions.any() and shot.following.poses) or {}
    paths = {
        name: pose.toward(ends[name], fractions) if name in ends else [pose] * len(fractions)
        for name, pose in (shot.poses or {}).items()
    }
    return [{name: path[i] for name, path in paths.items()} or None for i in range(len(fractions))]


def _one_frame_later(shot: Shot) -> tuple[Camera, float]:
    """The camera and time that a blur moves toward. It never crosses a change of lens or a clip's restart."""
    later = shot.following or shot
    same_lens = (later.camera.projection, later.camera.size) == (shot.camera.projection, shot.camera.size)
    return (
        later.camera if same_lens else shot.camera,
        shot.time if later.time < shot.time - 0.5 else later.time,
    )


@lru_cache(maxsize=16)
def _pattern(total: int, grid: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Instants in (0, 1), points on a disc of diameter 1, and points in a pixel, each evenly spread.

    The pixel's points lie on a `grid` x `grid` lattice or, with no grid, one to each row and column.
    """
    index = np.arange(total)
    instants = (index + 0.5) / total
    # A sunflower spiral gives each point an equal area of the disc.
    angles = index * GOLDEN_ANGLE
    lens = np.sqrt(instants)[:, None] / 2 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    # Give the points the disc's own mean and covariance, so that few samples blur as widely as many.
    scores, spreads, axes = np.linalg.svd(lens - lens.mean(axis=0), full_matrices=False)
    lens = math.sqrt(total) / 4 * (scores * (spreads > 1e-9)) @ axes
    if grid is None:
        cells = np.stack([index, np.argsort(angles % math.tau)], axis=1)
        return instants, lens, (cells + 0.5) / total - 0.5
    pixel = (np.stack(np.divmod(index * grid**2 // total, grid), axis=1) + 0.5) / grid - 0.5
    lens = _decorrelated(lens, instants[:, None] - 0.5)
    return instants, lens, _decorrelated(pixel, np.column_stack([instants - 0.5, lens]))


@lru_cache(maxsize=16)
def _tilts(total: int, grid: int | None) -> list[tuple[float, float]]:
    """The lens's even disc again, in an order that is unrelated to time, lens and pixel."""
    instants, lens, pixel = _pattern(total, grid)
    disc = _decorrelated(lens, np.column_stack([instants - 0.5, lens, pixel]))
    return list(map(tuple, (2 * math.tan(ORDER_CONE) * disc).tolist()))


def _decorrelated(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`points`, in whichever of 64 low-discrepancy orders correlates least with the rows of `others`."""

    def moments(values: np.ndarray) -> np.ndarray:
        both = np.concatenate([values, values**2], axis=-1)
        return both - both.mean(axis=-2, keepdims=True)

    steps = np.sqrt(np.arange(64) + math.pi)
    candidates = points[np.argsort(np.outer(steps, np.arange(1, len(points) + 1)) % 1, kind="stable")]
    covariances = moments(2 * others).T @ moments(2 * candidates)
    # Rounded, so that every machine breaks ties alike.
    return candidates[(covariances**2).sum(axis=(1, 2)).round(6).argmin()]
