"""The camera flags, and how a chosen camera is written as flags again."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from splatrender.cameras.readers import read_cameras
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.readers.shot_file import AXIS_NAMES
from splatrender.errors import UsageError
from splatrender.model.camera import Size, Vector, check_fov, check_size
from splatrender.model.checks import check_distance, vector
from splatrender.settings import Projection


@dataclass(frozen=True)
class Viewpoint:
    """What the user said about the camera. Whatever is None is chosen for them."""

    size: Size | None = None
    cameras: str | Path | None = None
    dataparser: str | Path | None = None
    view: str | int | None = None
    eye: Vector | None = None
    target: Vector | None = None
    up: Vector | None = None
    fov: float | None = None  # degrees from top to bottom
    near: float | None = None
    projection: Projection | None = None
    azimuth: float | None = None  # degrees to move the chosen camera around its target, to its right
    elevation: float | None = None  # degrees above the horizon, as seen from the target
    zoom: float | None = None  # how many times larger the subject appears
    rotation_order: str | None = None  # of a .chan file, such as "xyz"

    def __post_init__(self) -> None:
        if (self.eye is not None or self.target is not None) and (self.cameras or self.view is not None):
            other = "`cameras`" if self.cameras else "`view`"
            raise UsageError(
                f"`eye` and `target` place a camera by hand, and {other} takes one from a file; "
                "drop them and pick a view with `view`, or drop " + other
            )
        if self.dataparser and not self.cameras:
            raise UsageError("`dataparser` moves the poses of a camera file; give that file as `cameras`")
        if self.rotation_order and sorted(self.rotation_order) != ["x", "y", "z"]:
            raise UsageError(
                f"`rotation_order` names each axis once, such as xyz, not {self.rotation_order!r}"
            )
        if self.rotation_order and Path(self.cameras or "").suffix.lower() != ".chan":
            raise UsageError("`rotation_order` is for a .chan file; give one as `cameras`, or drop it")
        for name in ("eye", "target", "up"):
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = tuple(vector(f"`{name}`", value).tolist())
        if self.up is not None and not any(self.up):
            raise UsageError("`up` is 0,0,0; give a direction, such as -y or 0,-1,0")
        if self.size is not None:
            check_size(self.size)
        check_fov(self.fov, self.projection or "perspective")
        check_distance("`near`", self.near)
        if self.azimuth is not None and not math.isfinite(self.azimuth):
            raise UsageError(f"`azimuth` is an angle in degrees, not {self.azimuth:g}")
        if self.elevation is not None and not -90 <= self.elevation <= 90:
            raise UsageError(f"`elevation` is in degrees from -90 to 90, not {self.elevation:g}")
        if self.zoom is not None and not 1e-3 <= self.zoom <= 1e3:
            raise UsageError(f"`zoom` is a factor from 0.001 to 1000, such as 2, not {self.zoom:g}")

    @cached_property
    def file(self) -> CameraFile | None:
        """What `cameras` names. It needs no scene, so its `crop` can be applied while the scene loads."""
        if not self.cameras:
            return None
        return read_cameras(self.cameras, dataparser=self.dataparser, rotation_order=self.rotation_order)

    def as_flags(self) -> str:
        """The flags that place a camera by hand, with every digit that they need."""
        up = self.up and AXIS_NAMES.get(self.up, self.up)  # type: ignore[arg-type]
        values = {"eye": self.eye, "target": self.target, "up": up, "fov": self.fov, "near": self.near,
                  "projection": self.projection}  # fmt: skip
        return " ".join(f"--{flag} {_spelled(value)}" for flag, value in values.items() if value is not None)


def rounded(point: Iterable[float], decimals: int) -> Vector:
    x, y, z = (round(float(value), decimals) + 0.0 for value in point)
    return x, y, z


def rounded_pose(eye: Any, target: Any, digits: int = 4) -> tuple[Vector, Vector]:
    """To `digits` of the distance between them. Short numbers hide the digits in which machines differ."""
    decimals = digits - 1 - math.floor(math.log10(math.dist(eye, target) or 1))
    return rounded(eye, decimals), rounded(target, decimals)


def _spelled(value: str | float | Vector) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_spelled, value))
    return value if isinstance(value, str) else repr(float(value) + 0.0).removesuffix(".0")
