"""Where a scene stands in a larger world."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from splatrender.errors import UsageError
from splatrender.model import checks
from splatrender.model.pose import determinant, matrix_from_degrees, matrix_from_quaternion, screw


@dataclass(frozen=True, eq=False, init=False)
class Transform:
    """Scales, turns and then moves: a point p goes to `position + scale * matrix @ p`.

    `rotation` is three angles in degrees about the fixed X, Y and Z axes in that order, a (w, x, y, z)
    quaternion, or a 3x3 matrix.
    """

    position: np.ndarray
    matrix: np.ndarray
    scale: float

    def __init__(
        self, position: ArrayLike = (0, 0, 0), rotation: ArrayLike = (0, 0, 0), scale: float = 1.0
    ) -> None:
        matrix = checks.numbers("`rotation`", rotation, (3,), (4,), (3, 3))
        if matrix.ndim == 1:
            matrix = matrix_from_degrees(matrix) if len(matrix) == 3 else matrix_from_quaternion(matrix)
        else:
            checks.check_axes("`rotation`", matrix)
            if determinant(matrix) < 0:
                raise UsageError("`rotation` is a mirror image; mirror the scene itself, with `transformed`")
        if not checks.positive(scale):
            raise UsageError(f"`scale` must be one number above 0, not {scale!r}")
        position = checks.vector("`position`", position)
        position.flags.writeable = matrix.flags.writeable = False  # frames in flight may still use them
        vars(self).update(position=position, matrix=matrix, scale=float(scale))

    @classmethod
    def from_matrix(cls, world_from_scene: ArrayLike) -> Self:
        """From a 4x4 or 3x4 matrix that scales every axis alike."""
        linear, position = checks.affine("the transform", world_from_scene)
        scale = math.sqrt((linear**2).sum() / 3)
        return cls(position, linear / (scale or 1), scale)

    @property
    def affine(self) -> np.ndarray:
        """As a 4x4 matrix."""
        return np.vstack([np.column_stack([self.scale * self.matrix, self.position]), (0, 0, 0, 1)])

    def apply(self, points: ArrayLike) -> np.ndarray:
        return self.position + self.scale * np.asarray(points) @ self.matrix.T

    def inverse(self) -> "Transform":
        return Transform(-self.position @ self.matrix / self.scale, self.matrix.T, 1 / self.scale)

    def toward(self, end: "Transform", fractions: np.ndarray) -> "list[Transform]":
        """Steps along the steady motion from this transform to `end`."""
        positions, matrices = screw((self.position, self.matrix), (end.position, end.matrix), fractions)
        scales = self.scale + fractions * (end.scale - self.scale)
        return list(map(Transform, positions, matrices, scales))
