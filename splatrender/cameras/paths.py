"""Cameras in motion: orbits, sways and smooth flights. Each frame is computed on demand."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar, overload

import numpy as np

from splatrender.model.camera import Camera
from splatrender.model.pose import axis_and_angle, matrix_from_quaternion, quaternion_from_matrix, turn, unit

T = TypeVar("T")

CameraPath = Callable[[int], Camera]  # from a frame's number to its camera

LARGEST_STEP = math.radians(50)  # views that differ by more are separate shots


class LazySequence(Sequence[T]):
    """A sequence whose items are computed when they are asked for."""

    def __init__(self, indices: range, item: Callable[[int], T]) -> None:
        self._indices, self._item = indices, item

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._indices)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "LazySequence[T]": ...
    def __getitem__(self, index: int | slice) -> "T | LazySequence[T]":
        if isinstance(index, slice):
            return LazySequence(self._indices[index], self._item)
        return self._item(self._indices[index])


def orbit(start: Camera, target: np.ndarray, up: np.ndarray, sweep_degrees: float, frames: int) -> CameraPath:
    """A loop about the line through `target` along `up`: all the way round, or there and back."""
    arm, axis, sweep = start.position - target, unit(up), math.radians(sweep_degrees)

    def camera(frame: int) -> Camera:
        step = math.tau / frames
        phase = frame % frames * step
        if abs(sweep_degrees) >= 360:
            angle = sweep * phase / math.tau
        else:  # the way back falls between the frames of the way out, so that none is shown twice
            lead = 0 if frames % 2 else step / 4 * (1 - math.cos(phase))
            angle = sweep / 2 * math.sin(phase + lead)
        rotation = turn(axis, angle)
        position = start.position + (rotation @ arm - arm)
        return start.unchecked_replace(
            position=position, world_from_camera=rotation @ start.world_from_camera
        )

    return camera


def hermite(ends: np.ndarray, tangents: np.ndarray, along: float | np.ndarray) -> np.ndarray:
    """The cubic between two rows of values, with their rates of change, `along` the way from 0 to 1."""
    rest = 1 - along
    eased = ends[0] + along**2 * (3 - 2 * along) * (ends[1] - ends[0])
    return eased + along * rest * (rest * tangents[0] - along * tangents[1])


def flight(views: Sequence[Camera], frames: int) -> CameraPath:
    """A smooth path from the first view to the last, taking equally long from each to the next."""
    between, steps = spline(views), max(frames - 1, 1)

    def camera(frame: int) -> Camera:
        index, remainder = divmod(frame * (len(views) - 1), steps)
        return between(index, remainder / steps)

    return camera


def spline(views: Sequence[Camera]) -> Callable[[int, float], Camera]:
    """A Catmull-Rom spline, as the camera a fraction of the way from one view to the next."""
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

    def camera(index: int, along: float) -> Camera:
        if not along:
            return views[index].unchecked_replace(name="")
        first, second, ends, tangents = leg(index)
        pose = hermite(ends, tangents, along)
        axes = first.world_from_camera @ matrix_from_quaternion(pose[3:])
        lens = _lens_between(first, second, along) if first.projection == second.projection else first
        return lens.unchecked_replace(position=pose[:3], world_from_camera=axes, name="")

    return camera


def _tangents(keys: np.ndarray, at_start: bool, at_end: bool) -> np.ndarray:
    """For the middle two of four keys. They are limited beside a short step, to avoid overshoot."""
    steps = np.diff(keys, axis=0)
    steps = steps[[1 if at_start else 0, 1, 1 if at_end else 2]]
    tangents, lengths = (steps[:-1] + steps[1:]) / 2, np.linalg.norm(steps, axis=1)
    speeds = np.minimum(np.linalg.norm(tangents, axis=1), 3 * np.minimum(lengths[:-1], lengths[1:]))
    return np.array([unit(tangent) for tangent in tangents]) * speeds[:, None]


def _lens_between(first: Camera, second: Camera, along: float) -> Camera:
    def mixed(a: Sequence[float], b: Sequence[float]) -> tuple[float, ...]:
        return tuple(x + along * (y - x) for x, y in zip(a, b, strict=True))

    return first.unchecked_replace(
        focal=mixed(first.focal, second.focal),
        principal=mixed(first.principal, second.principal),
        focus=mixed([first.focus], [second.focus])[0] if first.focus and second.focus else None,
        aperture=None if first.aperture is None else mixed([first.aperture], [second.aperture or 0])[0],
    )


def next_on_path(path: CameraPath, frames: int, frame: int) -> Camera:
    """The camera one frame later on a path without cuts. Past the last frame, it is extrapolated."""
    return path(frame + 1) if frame + 1 < frames else extrapolated(path(max(frame - 1, 0)), path(frame))


def next_view(views: Sequence[Camera], index: int) -> Camera:
    """The camera one frame later in a list of views. Before a cut, it is extrapolated."""
    if not cut_after(views, index):
        return views[index + 1]
    return views[index] if cut_after(views, index - 1) else extrapolated(views[index - 1], views[index])


def extrapolated(before: Camera, camera: Camera) -> Camera:
    """The camera after one more step like the last."""
    rotation = turn(*axis_and_angle(camera.world_from_camera @ before.world_from_camera.T))
    position = camera.position + rotation @ (camera.position - before.position)
    return camera.unchecked_replace(position=position, world_from_camera=rotation @ camera.world_from_camera)


def cut_after(views: Sequence[Camera], index: int) -> bool:
    """A cut is a change of lens, a sharp turn, a leap, or a step far longer than those on both sides."""
    if not 0 <= index < len(views) - 1:
        return True
    first, second = views[index], views[index + 1]
    if (first.size, first.projection) != (second.size, second.projection):
        return True
    change = _change(first, second)
    around = [_change(views[at], views[at + 1]) for at in (index - 1, index + 1) if 0 <= at < len(views) - 1]
    return change > LARGEST_STEP or change > 5 * max(around, default=math.inf) + 0.01


@lru_cache(maxsize=8)
def _change(first: Camera, second: Camera) -> float:
    """Roughly how many radians the view changes by, through turning or through moving."""
    move = math.dist(first.position.tolist(), second.position.tolist()) / (first.focus or math.inf)
    return max(move, axis_and_angle(_turn_between(first, second))[1])


def _turn_between(first: Camera, second: Camera) -> np.ndarray:
    return first.world_from_camera.T @ second.world_from_camera
