"""Where a scene stands in a larger world."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Transform:
    """A point p of the scene lies at `position + scale * matrix @ p` in the world."""

    position: np.ndarray = field(default_factory=lambda: np.zeros(3))
    matrix: np.ndarray = field(default_factory=lambda: np.eye(3))  # a rotation
    scale: float = 1.0
