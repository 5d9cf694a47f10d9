"""Small scenes made of arrays."""

import numpy as np

from splatrender import Camera, Scene
from splatrender.model.scene import Motion

CAMERA = Camera.look_at((0, 0, -4), (0, 0, 0), size=(33, 33))


def pair(**changes):
    """A red ball at the origin, and a green one beside it."""
    arrays = {
        "means": np.float32([[0, 0, 0], [3, 0, 0]]),
        "scales": np.full((2, 3), 0.4, np.float32),
        "rotations": np.float32([[1, 0, 0, 0]] * 2),
        "opacities": np.float32([0.6, 0.6]),
        "colours": np.float32([[1, 0, 0], [0, 1, 0]]),
    }
    return Scene(**arrays | changes)


def cloud(count=60, moving=False, **changes):
    random = np.random.default_rng(count)

    def normal(spread, *shape):
        return random.normal(0, spread, (count, *shape)).astype(np.float32)

    motion = Motion(normal(0.3) + 0.5, abs(normal(1)), normal(0.5, 3, 3), normal(1, 4)) if moving else None
    arrays = normal(0.6, 3), abs(normal(0.15, 3)), normal(1, 4), random.random(count), abs(normal(0.5, 3))
    return Scene(*arrays, **{"sh": normal(0.2, 15, 3), "motion": motion} | changes)
