"""A camera: +X right, +Y down, +Z forward, and pixel centres at +0.5."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from splatrender import limits
from splatrender.errors import UsageError
from splatrender.model import checks
from splatrender.model.checks import LARGEST, finite, listed, numbers, positive, vector
from splatrender.model.pose import axes_along, determinant
from splatrender.model.transform import Transform
from splatrender.settings import Projection

Size = tuple[int, int]
Vector = tuple[float, float, float]

DEFAULT_UP: Vector = (0.0, -1.0, 0.0)
DEFAULT_NEAR = 0.01
NO_PRISM = (0.0, 0.0, 0.0, 0.0)
CONVENTIONS = {"opencv": (1, 1, 1), "opengl": (1, -1, -1)}  # the signs that turn their axes into ours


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
    radial: tuple[float, ...] = ()  # OpenCV's k1 to k6, or a fisheye's; missing terms are 0
    tangential: tuple[float, float] = (0.0, 0.0)  # OpenCV's p1 and p2
    focus: float | None = None  # distance to the target, where there is one
    name: str = field(default="", compare=False)
    aperture: float | None = None  # the lens's diameter in scene units, in place of the sampling's own
    prism: tuple[float, ...] = NO_PRISM  # a fisheye's thin-prism terms, OpenCV's s1 to s4

    def __post_init__(self) -> None:
        _check_projection(self.projection)
        vars(self).update(
            position=vector("position", self.position),
            world_from_camera=numbers("the rotation", self.world_from_camera, (3, 3)),
            size=check_size(self.size),
            focal=_floats("the focal length", self.focal, 2),
            principal=_floats("the principal point", self.principal, 2),
            radial=_floats("the radial distortion", self.radial),
            tangential=_floats("the tangential distortion", self.tangential, 2),
            prism=_floats("the thin-prism distortion", self.prism, 4),
        )
        checks.check_axes("the rotation", self.world_from_camera)
        if not positive(*self.focal):
            raise UsageError(f"the focal length must be a number above 0, not {listed(self.focal)}")
        if len(self.radial) > 6:
            raise UsageError("a lens has at most six radial distortion terms")
        if any(self.prism) and self.projection != "fisheye":
            raise UsageError("thin-prism terms are applied only to a fisheye; leave them out")
        checks.check_distance("the near plane", self.near or 0)
        checks.check_distance("the focus", self.focus)
        check_aperture("the aperture", self.aperture or 0)

    @classmethod
    def from_matrix(
        cls,
        pose: ArrayLike,
        K: ArrayLike,
        size: Size,
        convention: Literal["opencv", "opengl"] = "opencv",
        **lens: Any,
    ) -> Self:
        """From a 4x4 or 3x4 camera-to-world `pose` and the 3x3 intrinsics `K`. `lens` sets other fields.

        An `opencv` camera looks along +Z with +Y down, and an `opengl` one along -Z with +Y up. `K` is the
        same for both, with the principal point measured from the image's top left corner.
        """
        if convention not in CONVENTIONS:
            raise UsageError(f"unknown convention {convention!r}; use one of {', '.join(CONVENTIONS)}")
        axes, position = checks.affine("the pose", pose)
        if determinant(axes) < 0:
            raise UsageError("the pose is a mirror image; its axes must be right-handed")
        (fx, skew, cx), (zero, fy, cy), last = numbers("K", K, (3, 3)).tolist()
        if abs(skew) + abs(zero) > 1e-6 * abs(fx) or math.dist(last, (0, 0, 1)) > 1e-6:
            raise UsageError("K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with no skew")
        return cls(position, axes * CONVENTIONS[convention], size, (fx, fy), (cx, cy), **lens)

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        *,
        up: ArrayLike | None = None,
        size: Size | None = None,
        fov_y_degrees: float | None = None,
        near: float = DEFAULT_NEAR,
        projection: Projection = "perspective",
    ) -> Self:
        """A camera at `eye` with `target` in the middle of its picture.

        The defaults are -Y up, 1920x1080 and 50 degrees; a fisheye covers 180 degrees from top to bottom, and
        a panorama is 2160x1080. An orthographic view is as high as the perspective one is at the target.
        """
        position, upward = vector("eye", eye), vector("up", DEFAULT_UP if up is None else up)
        offset = vector("target", target) - position
        distance = math.hypot(*offset)
        if distance < 1 / LARGEST:
            raise UsageError(f"eye and target are the same point, {listed(position)}; move one of them")
        if not upward.any():
            raise UsageError("up is 0,0,0; give a direction, such as 0,-1,0")
        if up is not None and math.hypot(*np.cross(offset / distance, upward / math.hypot(*upward))) < 1e-9:
            raise UsageError(f"the camera looks along its up direction, {listed(upward)}; choose another up")
        size = default_size(projection) if size is None else check_size(size)
        focal = focal_lengths(projection, size, fov_y_degrees, distance)
        return cls(position, axes_along(offset, upward), size, focal, centre(size), near, projection,
                   focus=distance)  # fmt: skip

    @property
    def distorted(self) -> bool:
        return any((*self.radial, *self.tangential, *self.prism))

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
        size = check_size(size)
        if size == self.size:
            return self
        down = size[1] / self.size[1]
        across = size[0] / self.size[0] if self.projection == "equirectangular" else down
        (fx, fy), (cx, cy) = self.focal, self.principal
        principal = (size[0] / 2 + across * (cx - self.size[0] / 2), down * cy)
        return self.unchecked_replace(size=size, focal=(across * fx, down * fy), principal=principal)

    def transformed(self, transform: Transform) -> Self:
        """The camera that sees the same picture of a scene that was moved by `transform`."""
        scale, (fx, fy) = transform.scale, self.focal
        return self.unchecked_replace(
            position=transform.apply(self.position),
            world_from_camera=transform.matrix @ self.world_from_camera,
            focal=(fx / scale, fy / scale) if self.projection == "orthographic" else self.focal,
            near=self.near * scale,
            focus=self.focus and self.focus * scale,
            aperture=self.aperture and self.aperture * scale,
        )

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


def check_size(size: Size) -> Size:
    """The size as two Python integers."""
    sides = checks.array("the image size", size).ravel().tolist()
    if len(sides) != 2 or not all(side >= 1 and side % 1 == 0 for side in sides):
        given = "x".join(map(str, sides))
        raise UsageError(f"the image size must be whole pixels, 1x1 or more, not {given}")
    width, height = map(int, sides)
    if max(width, height) > limits.MAX_IMAGE_SIDE or width * height > limits.MAX_IMAGE_PIXELS:
        raise UsageError(
            f"an image of {width}x{height} is past the limit of {limits.MAX_IMAGE_SIDE:,} pixels a side and "
            f"{limits.MAX_IMAGE_PIXELS:,} in all; choose a smaller size"
        )
    return width, height


def check_fov(degrees: float | None, projection: Projection) -> None:
    if degrees is not None and not finite(degrees):
        raise UsageError(f"the field of view must be a number of degrees, not {degrees!r}")
    if degrees is None or 1e-9 < degrees < 180 or (projection == "fisheye" and 180 <= degrees <= 360):
        return
    widest = "at most 360" if projection == "fisheye" else "under 180"
    raise UsageError(f"the field of view must be above 0 and {widest} degrees, not {degrees:g}")


def check_aperture(what: str, diameter: float) -> None:
    if not (finite(diameter) and diameter >= 0):
        raise UsageError(f"{what} is a diameter of 0 or more in scene units, not {diameter}")


def _floats(what: str, given: Any, count: int | None = None) -> tuple[float, ...]:
    values = tuple(checks.array(what, given, float).ravel().tolist())
    if not finite(*values) or count not in (None, len(values)):
        amount = {None: "", 2: "two ", 4: "four "}[count]
        raise UsageError(f"{what} must be {amount}finite numbers, not {listed(values)}")
    return values


def _check_projection(projection: str) -> None:
    if projection not in get_args(Projection):
        raise UsageError(f"unknown projection {projection!r}; use one of {', '.join(get_args(Projection))}")
