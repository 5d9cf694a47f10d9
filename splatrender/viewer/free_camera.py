"""The camera that the user steers, in the terms that the page and the command line share."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from splatrender.cameras import Viewpoint
from splatrender.cameras.viewpoint import rounded, rounded_pose
from splatrender.model.camera import Camera, Size, Vector
from splatrender.model.pose import axes_along, turn, unit
from splatrender.model.shot import Shot


@dataclass(frozen=True)
class FreeCamera:
    eye: Vector
    target: Vector
    up: Vector
    fov: float
    roll: float = 0.0  # degrees that it leans to its right
    focus: float | None = None  # by default the target's distance
    aperture: float = 0.0
    time: float = 0.0

    @classmethod
    def of(cls, shot: Shot, up: Vector) -> Self:
        camera = shot.camera
        right, _, forward = camera.world_from_camera.T
        cosine, sine, _ = right @ axes_along(forward, np.array(up))
        eye, target = rounded_pose(camera.position, camera.position + (camera.focus or 1.0) * forward, 6)
        fov, roll = round(camera.fov_y_degrees, 3), round(math.degrees(math.atan2(sine, cosine)), 2) + 0.0
        return cls(eye, target, up, fov, roll, None, camera.aperture or 0.0, round(shot.time, 7))

    def shot(self, size: Size, near: float) -> Shot:
        camera = Camera.look_at(
            self.eye, self.target, up=self._rolled_up(), size=size, fov_y_degrees=self.fov, near=near
        )
        return Shot(
            replace(camera, focus=self.focus or camera.focus, aperture=self.aperture or None), self.time
        )

    def flags(self, near: float) -> list[str]:
        """What makes `splatrender render` draw the same picture."""
        placed = Viewpoint(eye=self.eye, target=self.target, up=self._rolled_up(), fov=self.fov, near=near)
        lens = {"--aperture": self.aperture, "--focus": self.aperture and self.focus}
        return [*placed.as_flags().split(), *(word for f, v in lens.items() if v for word in (f, str(v)))]

    def _rolled_up(self) -> Vector:
        """The command line has no roll, so the roll goes into the up direction."""
        forward = unit(np.subtract(self.target, self.eye))
        if not self.roll and abs(forward @ unit(np.array(self.up))) < 0.99999:
            return self.up
        level = -axes_along(forward, np.array(self.up))[:, 1]
        return rounded(turn(forward, math.radians(self.roll)) @ level, 5)
