"""Rotations and rigid motions, in float64."""

import math

import numpy as np


def unit(vector: np.ndarray) -> np.ndarray:
    """`vector` at length 1. Zero stays zero."""
    return vector / (math.hypot(*vector) or 1.0)


def cross_matrix(vector: np.ndarray) -> np.ndarray:
    """The matrix that takes v to `vector` x v."""
    x, y, z = vector.tolist()
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])


def axes_along(direction: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The right, down and forward columns of a level camera. Looking along `up`, it takes any roll."""
    forward = unit(direction) if direction.any() else np.array([0.0, 0.0, 1.0])
    across = cross_matrix(forward)
    right = across @ unit(up)
    if math.hypot(*right) < 1e-12:
        right = across[:, np.argmin(abs(forward))]
    right = unit(right)
    return np.stack([right, across @ right, forward], axis=1)


def turn(axis: np.ndarray, angle: float | np.ndarray) -> np.ndarray:
    """The right-handed rotation about a unit axis: (3, 3) for one angle in radians, (N, 3, 3) for N."""
    across, angles = cross_matrix(axis), np.asarray(angle)[..., None, None]
    return np.eye(3) + np.sin(angles) * across + (1 - np.cos(angles)) * (across @ across)


def determinant(matrix: np.ndarray) -> float:
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    return a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


def matrix_from_degrees(angles: np.ndarray) -> np.ndarray:
    """The rotation about the fixed X, Y and Z axes, in that order."""
    (cx, sx), (cy, sy), (cz, sz) = ((math.cos(a), math.sin(a)) for a in map(math.radians, angles.tolist()))
    return np.array([
        [cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz],
        [cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz],
        [-sy, sx * cy, cx * cy],
    ])  # fmt: skip


def matrix_from_quaternion(quaternion: np.ndarray) -> np.ndarray:
    """The rotation of a (w, x, y, z) quaternion of any length."""
    quaternion = unit(quaternion)
    across = cross_matrix(quaternion[1:])
    return np.eye(3) + 2 * quaternion[0] * across + 2 * across @ across


def rotated(vectors: np.ndarray, quaternions: np.ndarray) -> np.ndarray:
    """Each of (N, 3) vectors turned by its own quaternion, which may have any length."""
    quaternions = quaternions / np.maximum(np.linalg.norm(quaternions, axis=1, keepdims=True), 1e-300)
    twice = 2 * np.cross(quaternions[:, 1:], vectors)
    return vectors + quaternions[:, :1] * twice + np.cross(quaternions[:, 1:], twice)


def quaternion_from_matrix(rotation: np.ndarray) -> np.ndarray:
    """The unit (w, x, y, z) quaternion of a rotation, with w >= 0: (4,) for one, (N, 4) for N."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist() if rotation.ndim == 2 else rotation.transpose(1, 2, 0)
    # Each row is the quaternion times one of its components. The largest has the least rounding error.
    rows = np.array([
        [1 + a + e + i, h - f, c - g, d - b],
        [h - f, 1 + a - e - i, b + d, c + g],
        [c - g, b + d, 1 - a + e - i, f + h],
        [d - b, c + g, f + h, 1 - a - e + i],
    ]).T.reshape(-1, 4, 4)  # fmt: skip
    best = rows[np.arange(len(rows)), rows.diagonal(0, 1, 2).argmax(axis=1)]
    best /= np.copysign(np.linalg.norm(best, axis=1), best[:, 0])[:, None]
    return best.reshape(*rotation.shape[:-2], 4)


def product_matrix(quaternion: np.ndarray) -> np.ndarray:
    """The matrix that takes q to the product `quaternion` q, which turns by q and then by `quaternion`."""
    w, x, y, z = quaternion.tolist()
    return np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])


def axis_and_angle(rotation: np.ndarray) -> tuple[np.ndarray, float]:
    quaternion = quaternion_from_matrix(rotation)
    return unit(quaternion[1:]), 2 * math.atan2(math.hypot(*quaternion[1:]), quaternion[0])


def screw(
    start: tuple[np.ndarray, np.ndarray], end: tuple[np.ndarray, np.ndarray], fractions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Steps between two poses of (position, axes), as (N, 3) positions and (N, 3, 3) axes.

    Any rigid motion is a steady turn about one line with a slide along it, so a step of an orbit follows its
    arc and keeps the target where it is in the picture.
    """
    position, axes = start
    axis, angle = axis_and_angle(axes.T @ end[1])
    shift = (end[0] - position) @ axes
    slide = axis * (axis @ shift)
    chord, part = shift - slide, fractions[:, None]
    # A part's chord is shorter by sin(part * angle / 2) / sin(angle / 2), and turned back by half the rest.
    length = part * np.sinc(part * angle / math.tau) / np.sinc(angle / math.tau)
    shifts = part * slide + length * (turn(axis, (fractions - 1) * angle / 2) @ chord)
    return position + shifts @ axes.T, axes @ turn(axis, fractions * angle)
