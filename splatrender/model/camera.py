"""The one camera model: +X right, +Y down, +Z forward, and pixel centres at +0.5."""

import math
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from splatrender import limits
from splatrender.errors import UsageError
from splatrender.model.pose import axes_along
from splatrender.settings import Projection

Size = tuple[int, int]
Vector = tuple[float, float, float]

DEFAULT_UP: Vector = (0.0, -1.0, 0.0)
DEFAULT_NEAR = 0.01
LARGEST = 1e30  # a number past this is as good as infinite to float32 shaders


@dataclass(frozen=True, eq=False)
class Camera:
    """A pose and a lens.

    `focal` is in pixels for a perspective lens, pixels per scene unit for an orthographic one, and pixels
    per radian for the others: from the axis for a fisheye, of longitude and latitude for a panorama.
    """

    position: np.ndarray  # (3,) float64
    world_from_camera: np.ndarray  # (3, 3) float64; the columns are right, down and forward
    size: Size  # width, height
    focal: tuple[float, float]
    principal: tuple[float, float]
    near: float = DEFAULT_NEAR  # above 0
    projection: Projection = "perspective"
    radial: tuple[float, ...] = ()  # OpenCV's k1 to k6 (a fisheye's k1 to k4); missing terms are 0
    tangential: tuple[float, float] = (0.0, 0.0)  # OpenCV's p1 and p2
    focus: float | None = None  # distance to the target, where there is one
    name: str = ""
    aperture: float | None = None  # the lens's diameter in scene units, in place of the sampling's own

    def __post_init__(self) -> None:
        # One memory layout, so that equal cameras round alike in every matrix product.
        axes = np.ascontiguousarray(self.world_from_camera, float)
        vars(self).update(position=vector("position", self.position), world_from_camera=axes)
        check_size(self.size)
        _check_projection(self.projection)
        # The tolerance lets in a rotation that was typed with two decimals.
        if axes.shape != (3, 3) or not _finite(*axes.flat) or abs(axes.T @ axes - np.eye(3)).max() > 0.03:
            raise UsageError("the rotation must be a 3x3 matrix of perpendicular unit vectors")
        if not _positive(*self.focal):
            raise UsageError(f"the focal length must be a number above 0, not {_listed(self.focal)}")
        if not _finite(*self.principal, *self.radial, *self.tangential):
            raise UsageError("the principal point and the distortion terms must be finite numbers")
        if len(self.radial) > (4 if self.projection == "fisheye" else 6):
            raise UsageError("a lens has at most six radial distortion terms, and a fisheye four")
        check_distance("the near plane", self.near)
        check_distance("the focus", self.focus)

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        *,
        up: ArrayLike = DEFAULT_UP,
        size: Size | None = None,
        fov_y_degrees: float | None = None,
        near: float = DEFAULT_NEAR,
        projection: Projection = "perspective",
    ) -> Self:
        """A camera at `eye` with `target` in the middle of its picture.

        The defaults are 1920x1080 and 50 degrees; a fisheye covers 180 degrees from top to bottom, and a
        panorama is 2160x1080. An orthographic view is as high as the perspective one is at the target.
        """
        position, upward = vector("eye", eye), vector("up", up)
        offset = vector("target", target) - position
        distance = math.hypot(*offset)
        if distance < 1 / LARGEST:
            raise UsageError(f"eye and target are the same point, {_listed(position)}; move one of them")
        if not upward.any():
            raise UsageError("up is 0,0,0; give a direction, such as 0,-1,0")
        if math.hypot(*np.cross(offset / distance, upward / math.hypot(*upward))) < 1e-9:
            raise UsageError(f"the camera looks along its up direction, {_listed(upward)}; choose another up")
        size = size or default_size(projection)
        focal = focal_lengths(projection, size, fov_y_degrees, distance)
        return cls(position, axes_along(offset, upward), size, focal, centre(size), near, projection,
                   focus=distance)  # fmt: skip

    @property
    def fov_y_degrees(self) -> float:
        """The angle from the top of the picture to its bottom, as `look_at` takes it."""
        height = (
            self.size[1] / self.focal[1] / ((self.focus or 1) if self.projection == "orthographic" else 1)
        )
        flat = self.projection in ("perspective", "orthographic")
        return math.degrees(2 * math.atan(height / 2) if flat else height)

    def resized(self, size: Size) -> Self:
        """The same view from top to bottom at another size. A panorama keeps its width in view too."""
        check_size(size)
        if size == self.size:
            return self
        down = size[1] / self.size[1]
        across = size[0] / self.size[0] if self.projection == "equirectangular" else down
        (fx, fy), (cx, cy) = self.focal, self.principal
        principal = (size[0] / 2 + across * (cx - self.size[0] / 2), down * cy)
        return self.unchecked_replace(size=size, focal=(across * fx, down * fy), principal=principal)

    def unchecked_replace(self, **valid_fields: Any) -> Self:
        """Like `dataclasses.replace`, without the checks: for the many cameras along a path or a blur."""
        camera = object.__new__(type(self))
        camera.__dict__.update(self.__dict__, **valid_fields)
        return camera


def default_size(projection: Projection) -> Size:
    return (2160, 1080) if projection == "equirectangular" else (1920, 1080)


def default_fov(projection: Projection) -> float:
    return 180.0 if projection in ("fisheye", "equirectangular") else 50.0


def centre(size: Size) -> tuple[float, float]:
    return size[0] / 2, size[1] / 2


def focal_lengths(
    projection: Projection, size: Size, fov_y_degrees: float | None = None, distance: float = 1.0
) -> tuple[float, float]:
    """The `focal` that covers an angle from top to bottom; an orthographic lens does so at `distance`."""
    check_size(size)
    if projection == "equirectangular":
        return size[0] / math.tau, size[1] / math.pi
    check_fov(fov_y_degrees, projection)
    angle = math.radians(fov_y_degrees or default_fov(projection))
    height = angle if projection == "fisheye" else 2 * math.tan(angle / 2)
    focal = size[1] / (height * distance if projection == "orthographic" else height)
    return focal, focal


def check_size(size: Size) -> None:
    width, height = size
    if not all(isinstance(side, int | np.integer) and side >= 1 for side in size):
        raise UsageError(f"the image size must be whole pixels, 1x1 or more, not {width}x{height}")
    if max(size) > limits.MAX_IMAGE_SIDE or int(width) * int(height) > limits.MAX_IMAGE_PIXELS:
        raise UsageError(
            f"an image of {width}x{height} is past the limit of {limits.MAX_IMAGE_SIDE:,} pixels a side and "
            f"{limits.MAX_IMAGE_PIXELS:,} in all; choose a smaller size"
        )


def check_fov(degrees: float | None, projection: Projection) -> None:
    if degrees is None or 1e-9 < degrees < 180 or (projection == "fisheye" and 180 <= degrees <= 360):
        return
    widest = "at most 360" if projection == "fisheye" else "under 180"
    raise UsageError(f"the field of view must be above 0 and {widest} degrees, not {degrees:g}")


def check_distance(what: str, distance: float | None) -> None:
    if distance is not None and not _positive(distance):
        raise UsageError(f"{what} must be a distance above 0, not {distance:g}")


def _check_projection(projection: str) -> None:
    if projection not in get_args(Projection):
        raise UsageError(f"unknown projection {projection!r}; use one of {', '.join(get_args(Projection))}")


def vector(what: str, value: ArrayLike) -> np.ndarray:
    values = np.array(value, float)
    if values.shape != (3,) or not _finite(*values.tolist()):
        raise UsageError(f"{what} must be three finite numbers, not {_listed(values.flat)}")
    return values


def _finite(*numbers: float) -> bool:
    return all(abs(number) < LARGEST for number in numbers)


def _positive(*numbers: float) -> bool:
    return all(1 / LARGEST <= number < LARGEST for number in numbers)


def _listed(numbers: Any) -> str:
    return ",".join(f"{number + 0:g}" for number in numbers)
