"""What a reader is given, what it returns, and the arithmetic that several formats share."""

import errno
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from math import isfinite
from typing import get_args

import numpy as np

from splatrender.cleaning import Cleaning
from splatrender.errors import SplatError, UsageError
from splatrender.formats.axes import Axes
from splatrender.limits import MAX_FRAMES
from splatrender.model.scene import Scene
from splatrender.settings import DecoderForm, Kernel

SH_C0 = 0.28209479177387814
SH_COEFFICIENTS = (0, 3, 8, 15, 24)  # beyond the first, by degree
DEGREE_4_NOTE = "its spherical harmonics of degree 4 are left out"
OPACITY_NOTE = "its opacities above 1 are drawn as 1"
FETCH_AGAIN = "copy, download or export it again"


class Unreadable(SplatError):
    """What is wrong with a file and what to do. Whoever opened the file adds its name."""


class NotSplats(Unreadable):
    """A sound file of another kind, such as a point cloud or a mesh."""


def damaged(what: str) -> Unreadable:
    return Unreadable(f"the file is damaged ({what}); {FETCH_AGAIN}")


def cut_off(what: str) -> Unreadable:
    return Unreadable(f"the file is cut off ({what}); {FETCH_AGAIN}")


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn what goes wrong with a file into one line that names it."""
    try:
        yield
    except Unreadable as error:
        raise SplatError(f"{path}: {error}") from None
    except OSError as error:
        advice = (
            "free some disk space" if error.errno == errno.ENOSPC else "check the file and its permissions"
        )
        raise SplatError(f"{error.filename or path}: {error.strerror or error}; {advice}") from None
    except MemoryError:
        raise SplatError(f"{path}: the scene does not fit in memory; try `sh_degree` 0") from None


@dataclass(frozen=True)
class Options:
    """What the user says about a file, over what the file says itself."""

    spz_axes: str | None = None
    antialias: bool | None = None
    low_pass: float | None = None
    decoder: DecoderForm | None = None
    duration: int | None = None
    lod: int | None = None
    kernel: Kernel | None = None
    cleaning: Cleaning = Cleaning()
    for_framing: bool = False  # a streamed SOG then gives the level that framing looks at, not `lod`

    def __post_init__(self) -> None:
        if self.spz_axes is not None:
            Axes(self.spz_axes)
        if self.low_pass is not None and not (isfinite(self.low_pass) and self.low_pass >= 0):
            raise UsageError(f"`low_pass` is {self.low_pass}; give 0 or more square pixels, such as 0.3")
        for name, choices in ("decoder", get_args(DecoderForm)), ("kernel", get_args(Kernel)):
            if getattr(self, name) not in (None, *choices):
                raise UsageError(f"`{name}` is {getattr(self, name)!r}; give one of {', '.join(choices)}")
        if self.lod is not None and not (isinstance(self.lod, int | np.integer) and self.lod >= 0):
            raise UsageError(f"`lod` is {self.lod}; give a level of detail, from 0 for the finest")
        if self.duration is not None and not is_frame_count(self.duration):
            raise UsageError(f"`duration` is {self.duration}; give a number of frames, 1 to {MAX_FRAMES:,}")


@dataclass(frozen=True)
class Rows:
    """An opened file, or one part of it. `decode` turns any run of its rows into a small scene.

    It is called from several threads. Its arrays may be views, of any float type, and hold NaN. Opening must
    be quick, since a timeline opens every frame to learn its files: slow work goes in `unpacked`, a context
    that is held while rows are decoded. An empty run is decoded without it.
    """

    count: int
    decode: Callable[[slice], Scene]
    unpacked: Callable[[], AbstractContextManager] = nullcontext

    def blank(self) -> Scene:
        """A scene of no splats that has all the other fields."""
        with np.errstate(all="ignore"):
            return self.decode(slice(0, 0))


@contextmanager
def holding(data: dict, unpack: Callable[[], dict]) -> Iterator[None]:
    """For `Rows.unpacked`: put what `unpack` gives in `data`, and afterwards restore what was there."""
    before = dict(data)
    data.update(unpack())
    try:
        yield
    finally:
        data.update(before)


def is_frame_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(1 <= value <= MAX_FRAMES)


def to_half(values: np.ndarray) -> np.ndarray:
    """As float16, where what is too large becomes the largest."""
    largest = float(np.finfo(np.float16).max)
    return values.clip(-largest, largest).astype(np.float16)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def fractions(values: np.ndarray, bits: int = 8) -> np.ndarray:
    """Unsigned integers as float32 from 0 to 1."""
    return np.divide(values, (1 << bits) - 1, dtype=np.float32)


_SLOTS = np.array([[3, 0, 1, 2], [0, 3, 1, 2], [0, 1, 3, 2], [0, 1, 2, 3]])


def from_smallest_three(three: np.ndarray, omitted: np.ndarray) -> np.ndarray:
    """(N, 4) unit quaternions from their (3, N) smallest components and the index of the largest."""
    count = len(omitted)
    largest = np.sqrt(np.maximum(0, 1 - (three * three).sum(axis=0, keepdims=True)))
    places = (_SLOTS * count).take(omitted, axis=0) + np.arange(count)[:, None]
    return np.concatenate([three, largest]).take(places)
