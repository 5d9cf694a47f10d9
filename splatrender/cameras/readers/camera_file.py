"""What every camera reader returns, and the checked values that they build it from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import TextIOWrapper
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from splatrender import limits
from splatrender.cameras.keyframes import Keyframes
from splatrender.cameras.tracks import Track
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields, parse_json
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Size, Vector
from splatrender.model.pose import unit
from splatrender.model.shot import Shot
from splatrender.settings import Colour

T = TypeVar("T")

DEFAULT_FPS = 30.0
MAX_JSON_BYTES = 1 << 30  # room for the largest number of frames that `cameras_json` can write


@dataclass(frozen=True, eq=False)
class CameraFile:
    """The views in a camera file, in the file's own world."""

    shots: Sequence[Shot]
    format: str
    training: bool = False  # whether these are the photographs of a capture, rather than a designed view
    timed: bool = False  # whether the shots' times come from the file
    has_near: bool = False  # whether the near planes come from the file or its trainer
    has_lens: bool = True
    # The side of the picture whose angle of view stays the same in a picture of another shape.
    fixed_side: Literal["height", "width", "longer"] = "height"
    fps: float | None = None
    track: Track | None = None  # set where the views are the frames of a motion of known length
    keyframes: Keyframes | None = None  # those of a shot file
    start: Shot | None = None  # the view that a viewer opens with, where the file has one beside its path
    up: Vector | None = None  # where the format fixes it
    original_from_world: np.ndarray | None = None  # (4, 4); set where a dataparser transform can apply
    crop: tuple[float, ...] | None = None  # the box outside which nothing shows, as `Cleaning.oriented_box`
    background: Colour | None = None
    photo_folder: Path | None = None  # the folder that the views' names are relative to, if the file says
    split_by_name: bool = False  # whether trainers sort the views by name before they pick the test views
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()  # every file that was read, the main one first

    def with_near(self, near: float) -> "CameraFile":
        shots = [replace(shot, camera=shot.camera.unchecked_replace(near=near)) for shot in self.shots]
        return replace(self, shots=shots, has_near=True)

    @property
    def title(self) -> str:
        return str(self.sources[0]) if self.sources else f"the {self.format}"


@contextmanager
def errors_in(path: str | Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one line that names it."""
    try:
        yield
    except SplatError as error:
        raise SplatError(f"{path}: {error}") from None
    except OSError as error:
        raise SplatError(f"{error.filename or path}: {error.strerror}; check the path") from None


def load_json(file: SceneFile) -> Any:
    if file.size > MAX_JSON_BYTES:
        raise SplatError(f"is past the limit of {MAX_JSON_BYTES >> 30} GiB for a camera file; split it")
    return parse_json(file.read(0, file.size))


def text_lines(file: SceneFile) -> Iterator[tuple[str, str]]:
    """Where each line of data is, and its text."""
    with TextIOWrapper(file.open(), "utf-8-sig", "replace") as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if line and not line.startswith("#"):
                yield f"line {number}", line


def unapplied(terms: Iterable[str]) -> tuple[str, ...]:
    """The note that names lens distortion that we do not draw, if there is any."""
    listed = ", ".join(sorted(set(terms)))
    return (f"lens distortion not applied: {listed}; undistort the photos to line up",) if listed else ()


def check_frame_count(count: float) -> None:
    if count > limits.MAX_FRAMES:
        raise SplatError(f"{count:,.0f} views are past the limit of {limits.MAX_FRAMES:,}; split the file")


def each(entries: Any, what: str, read: Callable[[Fields], T]) -> list[T]:
    """Read each object of a JSON list, naming it in any error."""
    if not isinstance(entries, list) or not entries:
        raise SplatError(f"has no {what}s; export it again with at least one")
    check_frame_count(len(entries))
    return list(Fields({what: entries}).each(what, what, read))


def opengl_pose(entry: Fields, key: str) -> tuple[np.ndarray, np.ndarray]:
    """The position and our axes, from a right-up-back camera-to-world matrix that may hold a scale."""
    matrix = entry.matrix(key)[:3]
    return matrix[:, 3], np.stack([unit(matrix[:, 0]), -unit(matrix[:, 1]), -unit(matrix[:, 2])], axis=1)


def size_of(entry: Fields, width_key: str, height_key: str) -> Size:
    return round(entry.number(width_key)), round(entry.number(height_key))
