"""Turn what a caller passes into numbers and arrays, or say what is wrong with it."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from splatrender.errors import UsageError

LARGEST = 1e30  # a number past this is as good as infinite to float32 shaders


def finite(*numbers: Any) -> bool:
    return all(isinstance(number, float | Real) and abs(float(number)) < LARGEST for number in numbers)


def positive(*numbers: Any) -> bool:
    return finite(*numbers) and min(numbers) >= 1 / LARGEST


def listed(numbers: Any) -> str:
    return ",".join(f"{number + 0:g}" for number in numbers)


def array(what: str, value: Any, dtype: DTypeLike | None = None) -> np.ndarray:
    """`value` as an array of numbers, without a copy where it is one already."""
    try:
        values = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:  # ragged lists, or a tensor that is on a GPU
        raise UsageError(f"{what} must be an array of numbers: {error}") from None
    if values.dtype.kind not in "biuf":
        raise UsageError(f"{what} must hold numbers, not {value!r:.40}")
    return values if dtype is None else values.astype(dtype, copy=False)


def numbers(what: str, value: Any, *shapes: tuple[int, ...]) -> np.ndarray:
    """A float64 copy of a small array that is finite and has one of `shapes`."""
    values = np.array(array(what, value), float, order="C")
    if values.shape not in shapes or not abs(values).max() < LARGEST:
        wanted = "three" if shapes == ((3,),) else " or ".join("x".join(map(str, each)) for each in shapes)
        given = listed(values.flat) if values.ndim < 2 or values.shape in shapes else f"shape {values.shape}"
        raise UsageError(f"{what} must be {wanted} finite numbers, not {given}")
    return values


def vector(what: str, value: Any) -> np.ndarray:
    return numbers(what, value, (3,))


def check_distance(what: str, distance: float | None) -> None:
    if distance is not None and not positive(distance):
        raise UsageError(f"{what} must be a distance above 0, not {distance}")


def check_axes(what: str, axes: np.ndarray) -> None:
    # The tolerance lets in a rotation that was typed with two decimals.
    if abs(axes.T @ axes - np.eye(3)).max() > 0.03:
        raise UsageError(f"{what} must be a 3x3 matrix of perpendicular unit vectors")


def affine(what: str, value: Any) -> tuple[np.ndarray, np.ndarray]:
    """The 3x3 part and the translation of a 4x4, 3x4 or 3x3 matrix."""
    matrix = numbers(what, value, (4, 4), (3, 4), (3, 3))
    if len(matrix) == 4 and abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
        raise UsageError(f"the last row of {what} must be 0,0,0,1, not {listed(matrix[3])}; transpose it")
    return matrix[:3, :3], matrix[:3, 3] if matrix.shape[1] == 4 else np.zeros(3)
