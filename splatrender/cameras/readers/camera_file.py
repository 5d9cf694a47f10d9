"""What every camera reader returns, and the checked values that they build it from."""

import json
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from splatrender import limits
from splatrender.errors import SplatError
from splatrender.model.camera import LARGEST, Size, Vector
from splatrender.model.pose import unit
from splatrender.model.shot import Shot

T = TypeVar("T")

MAX_JSON_BYTES = 1 << 30  # room for the largest number of frames that --save-cameras can write


@dataclass(frozen=True, eq=False)
class CameraFile:
    """The views in a camera file, in the file's own world."""

    shots: Sequence[Shot]
    format: str
    training: bool = False  # whether these are the photographs of a capture, rather than a designed view
    timed: bool = False  # whether the shots' times come from the file
    has_near: bool = False  # whether the near planes come from the file or its trainer
    has_following: bool = False  # whether the file says where each shot's motion blur leads
    has_size: bool = True  # without one, the field of view runs along the longer side of any picture
    fps: float | None = None
    repeats: int = 1  # how often STG listed each camera, which is its clip's length in frames
    start: Shot | None = None  # the view that a viewer opens with, where the file has one beside its path
    up: Vector | None = None  # where the format fixes it
    original_from_world: np.ndarray | None = None  # (4, 4); set where a dataparser transform can apply
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where`, unless it is empty, in front of any error."""
    try:
        yield
    except SplatError as error:
        raise SplatError(f"{where}: {error}".removeprefix(": ")) from None


def load_json(path: Path) -> Any:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise SplatError(f"is past the limit of {MAX_JSON_BYTES >> 30} GiB for a camera file; split it")
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise SplatError(f"{where}: not valid JSON ({error.msg}); mend it or export it again") from None
    except UnicodeError:
        raise SplatError("is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError):
        raise SplatError("holds a number or a nesting too large for any camera file") from None


def unapplied(terms: Iterable[str]) -> tuple[str, ...]:
    """The note that names lens distortion that we do not draw, if there is any."""
    listed = ", ".join(sorted(set(terms)))
    return (f"lens distortion not applied: {listed}; undistort the photos to line up",) if listed else ()


def check_frame_count(count: float) -> None:
    if count > limits.MAX_FRAMES:
        raise SplatError(f"{count:,.0f} views are past the limit of {limits.MAX_FRAMES:,}; split the file")


def each(entries: Any, what: str, read: Callable[["Fields"], T]) -> list[T]:
    """Read each object of a JSON list, naming it in any error."""
    if not isinstance(entries, list) or not entries:
        raise SplatError(f"has no {what}s; export it again with at least one")
    check_frame_count(len(entries))
    results = []
    for index, entry in enumerate(entries):
        with located(f"{what} {index}"):
            results.append(read(Fields(entry)))
    return results


class Fields:
    """A JSON object whose values are checked as they are read. A null is a missing key."""

    def __init__(self, values: Any) -> None:
        if not isinstance(values, dict):
            raise SplatError(f"expected an object in braces, not {reprlib.repr(values)}")
        self.values = {key: value for key, value in values.items() if value is not None}

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def get(self, key: str, default: Any = None) -> Any:
        if default is None and key not in self:
            raise SplatError(f'"{key}" is missing')
        return self.values.get(key, default)

    def section(self, key: str) -> "Fields":
        values = self.get(key)
        with located(f'"{key}"'):
            return Fields(values)

    def text(self, key: str, default: str = "") -> str:
        # JSON can spell half of a surrogate pair, which no file name or terminal takes.
        return str(self.get(key, default)).encode(errors="replace").decode()

    def numbers(self, key: str, *counts: int, default: Any = None) -> np.ndarray:
        """The numbers under `key`, flattened. There must be one of `counts` of them, if any are given."""
        value = self.get(key, default)
        try:
            numbers = np.array(value, float).ravel()
        except (ValueError, TypeError, OverflowError):
            numbers = np.array([np.nan])
        if (counts and len(numbers) not in counts) or not (abs(numbers) < LARGEST).all():
            amount = " or ".join(map(str, counts))
            wanted = "a finite number" if counts == (1,) else f"{amount} finite numbers".strip()
            raise SplatError(f'"{key}" must be {wanted}, not {reprlib.repr(value)}')
        return numbers

    def number(self, key: str, default: float | None = None) -> float:
        value = self.get(key, default)
        if isinstance(value, int | float) and abs(value) < LARGEST:
            return float(value)
        return self.numbers(key, 1, default=default).item()

    def positive(self, key: str, default: float | None = None) -> float:
        value = self.number(key, default)
        if value < 1 / LARGEST:
            raise SplatError(f'"{key}" must be above 0, not {value:g}')
        return value

    def matrix(self, key: str) -> np.ndarray:
        """A 4x4 transform, from three or four rows."""
        return np.vstack([self.numbers(key, 12, 16)[:12].reshape(3, 4), [0, 0, 0, 1]])

    def opengl_pose(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """The position and our axes, from a right-up-back camera-to-world matrix that may hold a scale."""
        matrix = self.matrix(key)[:3]
        return matrix[:, 3], np.stack([unit(matrix[:, 0]), -unit(matrix[:, 1]), -unit(matrix[:, 2])], axis=1)

    def size(self, width_key: str, height_key: str) -> Size:
        return round(self.number(width_key)), round(self.number(height_key))
