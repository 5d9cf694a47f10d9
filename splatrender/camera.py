"""The one camera model: +X right, +Y down, +Z forward, and pixel centres at +0.5."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from splatrender.settings import Projection


@dataclass(frozen=True, eq=False)
class Camera:
    """A pose and a lens.

    `focal` is in pixels for a perspective lens, pixels per scene unit for an orthographic one, and pixels
    per radian for the others: from the axis for a fisheye, of longitude and latitude for a panorama.
    """

    position: np.ndarray  # (3,) float64
    world_from_camera: np.ndarray  # (3, 3) float64; the columns are right, down and forward
    size: tuple[int, int]  # width, height
    focal: tuple[float, float]
    principal: tuple[float, float]
    near: float = 0.01  # above 0
    projection: Projection = "perspective"
    radial: tuple[float, ...] = ()  # OpenCV's k1 to k6 (a fisheye's k1 to k4); missing terms are 0
    tangential: tuple[float, float] = (0.0, 0.0)  # OpenCV's p1 and p2
    focus: float | None = None  # distance to the target, where there is one
    name: str = ""

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        *,
        up: ArrayLike = (0, -1, 0),
        size: tuple[int, int] = (1920, 1080),
        fov_y_degrees: float = 50,
        near: float = 0.01,
    ) -> Self:
        position = np.asarray(eye, float)
        forward = np.asarray(target, float) - position
        distance = float(np.linalg.norm(forward))
        forward /= distance
        right = np.cross(forward, np.asarray(up, float))
        right /= np.linalg.norm(right)
        focal = size[1] / 2 / float(np.tan(np.radians(fov_y_degrees) / 2))
        axes = np.stack([right, np.cross(forward, right), forward], axis=1)
        return cls(position, axes, size, (focal, focal), (size[0] / 2, size[1] / 2), near, focus=distance)


@dataclass(frozen=True, eq=False)
class Shot:
    """What one frame shows: a camera at a scene time."""

    camera: Camera
    time: float = 0.0
    following: "Shot | None" = None  # the camera and time one frame later, which motion blur moves toward
