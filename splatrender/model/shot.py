"""What one frame shows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from splatrender.errors import UsageError
from splatrender.model import checks
from splatrender.model.camera import Camera
from splatrender.model.drawable import Poses
from splatrender.model.transform import Transform


@dataclass(frozen=True, eq=False)
class Shot:
    """A camera at a scene time. A pose may also be given as a 4x4 matrix."""

    camera: Camera
    time: float = 0.0
    following: "Shot | None" = None  # the shot one frame later, which motion blur moves toward
    poses: Poses | None = None  # where a stage's scenes stand in this frame, in place of the stage's own
    holdout: np.ndarray | None = None  # (height, width) depths behind which no splat shows; 0 hides nothing

    def __post_init__(self) -> None:
        if not isinstance(self.camera, Camera):
            raise UsageError(f"a shot needs a Camera, not {type(self.camera).__name__}")
        if not checks.finite(self.time):
            raise UsageError(f"the time must be a finite number, not {self.time!r}")
        if not isinstance(self.following, Shot | None):
            raise UsageError(f"`following` must be a Shot, not {type(self.following).__name__}")
        if self.poses is not None:
            if not isinstance(self.poses, Mapping):
                raise UsageError("`poses` must be a dict from a scene's name to its Transform")
            vars(self)["poses"] = {
                name: pose if isinstance(pose, Transform) else Transform.from_matrix(pose)
                for name, pose in self.poses.items()
            }
        if self.holdout is not None:
            holdout = vars(self)["holdout"] = checks.array("`holdout`", self.holdout, np.float32)
            if holdout.shape != (wanted := self.camera.size[::-1]):
                raise UsageError(f"`holdout` has shape {holdout.shape}; this camera's is {wanted}")
