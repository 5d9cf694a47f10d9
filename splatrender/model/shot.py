"""What one frame shows."""

from dataclasses import dataclass

import numpy as np

from splatrender.model.camera import Camera
from splatrender.model.drawable import Poses


@dataclass(frozen=True, eq=False)
class Shot:
    """What one frame shows: a camera at a scene time."""

    camera: Camera
    time: float = 0.0
    following: "Shot | None" = None  # the camera and time one frame later, which motion blur moves toward
    poses: Poses | None = None  # where a stage's scenes stand in this frame, in place of the stage's own
    holdout: np.ndarray | None = None  # (height, width) depths behind which no splat shows; 0 hides nothing
