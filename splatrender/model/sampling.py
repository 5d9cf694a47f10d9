"""The one sampling mechanism: a shot becomes the pictures that are averaged into its frame."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from splatrender import limits
from splatrender.errors import UsageError
from splatrender.model.camera import LARGEST, Camera, check_distance
from splatrender.model.drawable import Poses
from splatrender.model.pose import screw
from splatrender.model.shot import Shot
from splatrender.settings import Sampling

# For each quality: the samples of a motion blur, the samples of a lens blur, and the pixel grid.
QUALITIES = {"draft": (8, 16, 1), "good": (32, 64, 2), "best": (128, 256, 4)}
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Sample(NamedTuple):
    """One of a frame's pictures."""

    camera: Camera
    time: float
    lens_offset: tuple[float, float] = (0.0, 0.0)  # scene units along the camera's right and down
    focus: float = 1.0  # the distance that `lens_offset` leaves in place
    poses: Poses | None = None
    order_tilt: tuple[float, float] = (0.0, 0.0)  # splats are ordered by z + tilt . (x, y), in camera space


def from_flags(
    *,
    quality: str | None = None,
    samples: int | None = None,
    shutter: float | None = None,
    aperture: float | None = None,
    focus: float | None = None,
    supersample: int | None = None,
) -> Sampling:
    """Fill in the counts that were not given. A blur with no quality gets as many samples as `good`."""
    if quality is not None and quality not in QUALITIES:
        raise UsageError(f"unknown quality {quality!r}; use one of {', '.join(QUALITIES)}")
    motion_samples, lens_samples, grid = QUALITIES[quality or "good"]
    if supersample is None:
        supersample = grid if quality and samples is None else 1
    if samples is None:
        samples = lens_samples if aperture else motion_samples if shutter else 1
    sampling = Sampling(samples, shutter or 0.0, aperture or 0.0, focus, supersample)
    check(sampling)
    return sampling


def check(sampling: Sampling) -> None:
    if sampling.samples < 1 or sampling.supersample < 1:
        raise UsageError("--samples and --supersample must be 1 or more")
    if count(sampling) > limits.MAX_SAMPLES:
        raise UsageError(
            f"{count(sampling):,} samples a frame are past the limit of {limits.MAX_SAMPLES:,}; "
            "lower --samples or --supersample"
        )
    if not 0 <= sampling.shutter <= 1:
        raise UsageError(
            f"--shutter is a fraction of a frame from 0 to 1, not {sampling.shutter:g}; "
            "a 180 degree shutter is 0.5"
        )
    if not 0 <= sampling.aperture < LARGEST:
        raise UsageError(f"--aperture is a diameter of 0 or more in scene units, not {sampling.aperture:g}")
    check_distance("--focus", sampling.focus)


def count(sampling: Sampling) -> int:
    """How many pictures make a frame: `samples`, rounded up to fill the pixel grid evenly."""
    cells = sampling.supersample**2
    return -(-sampling.samples // cells) * cells


def samples(shot: Shot, sampling: Sampling) -> list[Sample]:
    """`count(sampling)` samples in order of time, the same on every run."""
    check(sampling)
    camera, total = shot.camera, count(sampling)
    focus = sampling.focus or camera.focus
    if sampling.aperture and not focus:
        raise UsageError("an aperture needs a distance to keep sharp, and this camera has none; give a focus")
    focus = focus or 1.0
    if total == 1 and not sampling.shutter:
        return [Sample(camera, shot.time, focus=focus)]

    # With nothing else to vary, samples are spread over the pixel, which smooths edges.
    scatter = sampling.supersample == 1 and not sampling.shutter and not sampling.aperture
    instants, lens, pixel = _pattern(total, None if scatter else sampling.supersample)
    fractions = instants * sampling.shutter
    end, end_time = _one_frame_later(shot)
    axes = camera.world_from_camera
    turns, shifts = screw(axes.T @ end.world_from_camera, (end.position - camera.position) @ axes, fractions)

    def between(first: tuple[float, ...], last: tuple[float, ...]) -> np.ndarray:
        return first + fractions[:, None] * np.subtract(last, first)

    columns = zip(
        camera.position + shifts @ axes.T,
        axes @ turns,
        map(tuple, between(camera.focal, end.focal).tolist()),
        map(tuple, (between(camera.principal, end.principal) + pixel).tolist()),
        (shot.time + fractions * (end_time - shot.time)).tolist(),
        map(tuple, (lens * sampling.aperture).tolist()),
        strict=True,
    )
    return [
        Sample(
            camera.unchecked_replace(position=at, world_from_camera=turned, focal=f, principal=c),
            time,
            offset,
            focus,
        )
        for at, turned, f, c, time, offset in columns
    ]


def _one_frame_later(shot: Shot) -> tuple[Camera, float]:
    """Where a blur leads. A change of lens is a cut, and a long step back in time is a clip starting over."""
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
    # Centred, and stretched to the disc's own variance, so that few samples blur as far as many, every way.
    scores, spreads, axes = np.linalg.svd(lens - lens.mean(axis=0), full_matrices=False)
    lens = math.sqrt(total) / 4 * (scores * (spreads > 1e-9)) @ axes
    if grid is None:
        cells = np.stack([index, np.argsort(angles % math.tau)], axis=1)
        return instants, lens, (cells + 0.5) / total - 0.5
    pixel = (np.stack(np.divmod(index * grid**2 // total, grid), axis=1) + 0.5) / grid - 0.5
    lens = _decorrelated(lens, instants[:, None] - 0.5)
    return instants, lens, _decorrelated(pixel, np.column_stack([instants - 0.5, lens]))


def _decorrelated(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`points` in the order, out of some low-discrepancy ones, that says least about the rows of `others`."""

    def moments(values: np.ndarray) -> np.ndarray:
        both = np.concatenate([values, values**2], axis=-1)
        return both - both.mean(axis=-2, keepdims=True)

    steps = np.sqrt(np.arange(64) + math.pi)
    candidates = points[np.argsort(np.outer(steps, np.arange(1, len(points) + 1)) % 1, kind="stable")]
    covariances = moments(2 * others).T @ moments(2 * candidates)
    # Rounded, so that every machine breaks ties alike.
    return candidates[(covariances**2).sum(axis=(1, 2)).round(6).argmin()]
