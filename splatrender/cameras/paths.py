"""Cameras in motion: orbits, sways and smooth flights. Each frame is worked out when it is asked for."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar, overload

import numpy as np

from splatrender.camera import Camera
from splatrender.pose import axis_and_angle, matrix_from_quaternion, quaternion_from_matrix, turn, unit

T = TypeVar("T")

Path = Callable[[int], Camera]  # from a frame's number to its camera


class Computed(Sequence[T]):
    """A sequence that takes no memory, however long it is."""

    def __init__(self, indices: range, item: Callable[[int], T]) -> None:
        self._indices, self._item = indices, item

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._indices)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "Computed[T]": ...
    def __getitem__(self, index: int | slice) -> "T | Computed[T]":
        if isinstance(index, slice):
            return Computed(self._indices[index], self._item)
        return self._item(self._indices[index])


def orbit(start: Camera, target: np.ndarray, up: np.ndarray, sweep_degrees: float, frames: int) -> Path:
    """A loop about the line through `target` along `up`: all the way round, or there and back."""
    arm, axis, sweep = start.position - target, unit(up), math.radians(sweep_degrees)

    def camera(frame: int) -> Camera:
        step = math.tau / frames
        phase = frame % frames * step
        if abs(sweep_degrees) >= 360:
            angle = sweep * phase / math.tau
        else:  # the way back falls between the frames of the way out, so that none is shown twice
            angle = sweep / 2 * math.sin(phase + step / 4 * (1 - math.cos(phase)))
        rotation = turn(axis, angle)
        position = start.position + (rotation @ arm - arm)
        return start.but(position=position, world_from_camera=rotation @ start.world_from_camera)

    return camera


def hermite(ends: np.ndarray, tangents: np.ndarray, along: float) -> np.ndarray:
    """The cubic between two rows of values, with their rates of change, `along` the way from 0 to 1."""
    rest = 1 - along
    eased = ends[0] + along**2 * (3 - 2 * along) * (ends[1] - ends[0])
    return eased + along * rest * (rest * tangents[0] - along * tangents[1])


def flight(views: Sequence[Camera], frames: int) -> Path:
    """A Catmull-Rom spline from the first view to the last, with as many frames from each view to the next."""
    last = len(views) - 1

    @lru_cache(maxsize=2)
    def leg(index: int) -> tuple[Camera, Camera, np.ndarray, np.ndarray]:
        cameras = [views[min(max(index + step, 0), last)] for step in (-1, 0, 1, 2)]
        first = cameras[1]
        positions = np.array([camera.position for camera in cameras])
        turns = np.array([quaternion_from_matrix(_turn_between(first, camera)) for camera in cameras])
        turns[3] *= math.copysign(1, turns[2] @ turns[3])
        tangents = [_tangents(keys, index == 0, index + 1 >= last) for keys in (positions, turns)]
        return first, cameras[2], np.hstack([positions, turns])[1:3], np.hstack(tangents)

    def camera(frame: int) -> Camera:
        index, remainder = divmod(frame * last, max(frames - 1, 1))
        if not remainder:
            return views[index].but(name="")
        first, second, ends, tangents = leg(index)
        along = remainder / (frames - 1)
        pose = hermite(ends, tangents, along)
        axes = first.world_from_camera @ matrix_from_quaternion(pose[3:])
        lens = _lens_between(first, second, along) if first.projection == second.projection else first
        return lens.but(position=pose[:3], world_from_camera=axes, name="")

    return camera


def _tangents(keys: np.ndarray, at_start: bool, at_end: bool) -> np.ndarray:
    """For the middle two of four keys. A short step beside a long one limits them, or it would overshoot."""
    steps = np.diff(keys, axis=0)
    steps = steps[[1 if at_start else 0, 1, 1 if at_end else 2]]
    tangents, lengths = (steps[:-1] + steps[1:]) / 2, np.linalg.norm(steps, axis=1)
    speeds = np.minimum(np.linalg.norm(tangents, axis=1), 3 * np.minimum(lengths[:-1], lengths[1:]))
    return np.array([unit(tangent) for tangent in tangents]) * speeds[:, None]


def _lens_between(first: Camera, second: Camera, along: float) -> Camera:
    def mixed(a: Sequence[float], b: Sequence[float]) -> tuple[float, ...]:
        return tuple(x + along * (y - x) for x, y in zip(a, b, strict=True))

    return first.but(
        focal=mixed(first.focal, second.focal),
        principal=mixed(first.principal, second.principal),
        focus=mixed([first.focus], [second.focus])[0] if first.focus and second.focus else None,
    )


def ahead(path: Path, frames: int, frame: int) -> Camera:
    """The camera one frame later. At the end or before a cut, it carries on as it came."""
    camera = path(frame)
    if not _cut_after(path, frames, frame):
        return path(frame + 1)
    if _cut_after(path, frames, frame - 1):
        return camera
    before = path(frame - 1)
    rotation = camera.world_from_camera @ np.linalg.inv(before.world_from_camera)
    position = camera.position + rotation @ (camera.position - before.position)
    return camera.but(position=position, world_from_camera=rotation @ camera.world_from_camera)


def _cut_after(path: Path, frames: int, frame: int) -> bool:
    """A cut is a change of lens, a sharp turn, or a step far longer than those on both sides of it."""
    if not 0 <= frame < frames - 1:
        return True
    first, second = path(frame), path(frame + 1)
    if (first.size, first.projection) != (second.size, second.projection):
        return True
    move, angle = _step(first, second)
    around = [_step(path(at), path(at + 1)) for at in (frame - 1, frame + 1) if 0 <= at < frames - 1]
    distance = first.focus or math.inf
    sudden = bool(around) and all(move / distance + angle > 5 * (m / distance + a) + 0.01 for m, a in around)
    return sudden or angle > math.radians(50) or move > distance


@lru_cache(maxsize=8)
def _step(first: Camera, second: Camera) -> tuple[float, float]:
    """How far a camera moves, and how many radians it turns."""
    return math.dist(first.position, second.position), axis_and_angle(_turn_between(first, second))[1]


def _turn_between(first: Camera, second: Camera) -> np.ndarray:
    return first.world_from_camera.T @ second.world_from_camera
