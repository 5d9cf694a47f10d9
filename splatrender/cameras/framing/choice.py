"""A first choice of camera, and the angles that describe it."""

import math
from dataclasses import dataclass

import numpy as np

from splatrender.cameras.framing.cloud import Cloud
from splatrender.model.pose import unit


@dataclass(frozen=True, eq=False)
class Choice:
    """A first choice of view, before the user's settings and the picture's shape are applied."""

    eye: np.ndarray
    target: np.ndarray
    sweep: float = 360.0  # the degrees that a turntable can cover
    whole: Cloud | None = None  # what has to fit in the picture, where there is such a thing
    slopes: tuple[float, float] | None = None  # the half-width and half-height seen from `eye`, at distance 1
    cropped: bool = False  # whether the picture has to stay within `slopes`
    near: float | None = None
    pivot: np.ndarray | None = None  # what the camera turns about, where circling `target` would hit a wall


def front(up: np.ndarray) -> np.ndarray:
    """The level direction of view that has +X on its right, as in every convention that we know."""
    return unit(np.cross(up, (1, 0, 0) if abs(up[0]) < 0.9 else (0, 1, 0)))


def raised(eye: np.ndarray, target: np.ndarray, up: np.ndarray, elevation_degrees: float) -> np.ndarray:
    """`eye` at the same distance and bearing from `target`, at another angle above it."""
    arm = eye - target
    level = arm - up * (up @ arm)
    level = unit(level) if math.hypot(*level) > 1e-9 * math.hypot(*arm) else -front(up)
    angle = math.radians(min(max(elevation_degrees, -89.9), 89.9))
    return target + math.hypot(*arm) * (math.cos(angle) * level + math.sin(angle) * up)


def bearings(arms: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The angle of each vector about `up`, from -pi to pi."""
    return np.arctan2(arms @ np.cross(up, front(up)), arms @ front(up))


def heading(azimuth: float | np.ndarray, elevation: float | np.ndarray) -> np.ndarray:
    """The unit vectors at these angles in radians, where +Z is up and an azimuth of 0 is +X."""
    level = np.cos(elevation)
    parts = np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation))
    return np.stack(parts, axis=-1)


def sector_counts(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How many of these points lie in each eighth of the compass."""
    return np.bincount((np.arctan2(y, x) / math.tau * 8 + 4).astype(int) % 8, minlength=8)
