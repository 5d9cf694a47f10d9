"""A shot directed by keyframes: where the camera stands and what it looks at, at a few moments."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from splatrender.cameras.keyframe_path import KeyframePath
from splatrender.cameras.keyframe_timing import INSTANT
from splatrender.cameras.paths import LazySequence, extrapolated
from splatrender.cameras.tracks import Track, frame_count
from splatrender.errors import UsageError
from splatrender.model.camera import (
    DEFAULT_NEAR,
    DEFAULT_UP,
    Camera,
    Size,
    Vector,
    centre,
    check_size,
    default_size,
    focal_lengths,
)
from splatrender.model.checks import LARGEST, check_distance, vector
from splatrender.model.shot import Shot

MAX_KEYS = 100_000
MAX_SECONDS = 1e6


@dataclass(frozen=True)
class Key:
    eye: Vector
    target: Vector
    at: float | None = None  # the second at which the camera is here; by default it keeps an even speed
    fov: float | None = None  # degrees from top to bottom; by default the previous key's
    roll: float = 0.0  # degrees that the camera leans to its right
    focus: float | None = None  # the distance that stays sharp; by default the target's
    aperture: float | None = None  # the lens's diameter in scene units; by default the previous key's
    time: float | None = None  # the scene's time
    cut: bool = False  # whether the camera jumps here instead of travelling

    def __post_init__(self) -> None:
        for name in ("eye", "target"):
            vars(self)[name] = tuple(vector(f'"{name}"', getattr(self, name)).tolist())
        if math.dist(self.eye, self.target) < 1 / LARGEST:
            raise UsageError('"eye" and "target" are the same point; move one of them')
        _check_range("at", self.at, 0, MAX_SECONDS, "a second of the shot, from 0 to a million")
        _check_range("fov", self.fov, 1e-6, 180 - 1e-6, "degrees, above 0 and under 180")
        _check_range("roll", self.roll, -1e6, 1e6, "an angle in degrees")
        _check_range("aperture", self.aperture, 0, LARGEST, "a diameter of 0 or more")
        _check_range("time", self.time, -1e6, 1e6, "a scene time; a clip runs from 0 to 1")
        check_distance('"focus"', self.focus)


@dataclass(frozen=True)
class Keyframes:
    """What a shot file holds. A plan takes whatever is None from its flags and its scene."""

    keys: Sequence[Key]
    up: Vector | None = None
    fps: float | None = None
    seconds: float | None = None  # the length; by default up to the last key's `at`
    loop: bool = False  # whether the camera returns to the first key, without slowing at the ends
    size: Size | None = None
    near: float | None = None
    path: KeyframePath = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not 1 <= len(self.keys) <= MAX_KEYS:
            raise UsageError(f"a shot has from 1 to {MAX_KEYS:,} keys, not {len(self.keys):,}")
        if self.up is not None:
            vars(self)["up"] = tuple(vector('"up"', self.up).tolist())
            if not any(self.up):
                raise UsageError('"up" is 0,0,0; give a direction, such as "z" or [0, -1, 0]')
        _check_range("fps", self.fps, 1e-3, 1e6, "a number of frames a second, above 0")
        _check_range("seconds", self.seconds, 1e-3, MAX_SECONDS, "the shot's length, above 0")
        check_distance('"near"', self.near)
        if self.size is not None:
            vars(self)["size"] = check_size(self.size)
        self._check_order()
        path = KeyframePath(self.keys, np.array(self.up or DEFAULT_UP), self.seconds, self.loop)
        vars(self).update(keys=tuple(self.keys), path=path)

    @property
    def duration(self) -> float:
        return self.path.duration

    @property
    def key_seconds(self) -> list[float]:
        """The second at which the camera passes each key, whether or not the key has an `at`."""
        return self.path.key_seconds

    @property
    def timed(self) -> bool:
        """Whether the keys set the scene's time."""
        return any(key.time is not None for key in self.keys)

    def shot(self, second: float, clip_end: float = 1.0) -> Shot:
        """The camera and the scene's time at any second. Unless keys set a time, the clip plays once."""
        pose, size = self.path.pose(second), self.size or default_size("perspective")
        camera = Camera(
            pose.eye,
            pose.axes,
            size,
            focal_lengths("perspective", size, pose.fov),
            centre(size),
            self.near or DEFAULT_NEAR,
            focus=pose.focus,
            aperture=pose.aperture,
        )
        return Shot(camera, self._time(second, clip_end))

    def track(self) -> Track:
        return Track(self.duration, self._frames)

    def _frames(self, fps: float) -> Sequence[Shot]:
        count, cuts = frame_count(self.duration, fps), self.path.cut_seconds

        def second(frame: int) -> float:
            """The last frame shows the last key, at which the camera has all but stopped by then."""
            return self.duration if frame >= max(count - 1, 1) and not self.loop else frame / fps

        @lru_cache(maxsize=4)
        def still(frame: int) -> Shot:
            return Shot(self.shot(second(frame)).camera, self._time(frame / fps))

        def cut_after(frame: int) -> bool:
            passed = [bisect_right(cuts, second(each) + INSTANT) for each in (frame, frame + 1)]
            return frame < 0 or passed[0] != passed[1]

        def shot(frame: int) -> Shot:
            now = still(frame)
            if not cut_after(frame):
                return replace(now, following=still(frame + 1))
            before = now if cut_after(frame - 1) else still(frame - 1)  # motion blur must not cross the cut
            return replace(
                now, following=Shot(extrapolated(before.camera, now.camera), 2 * now.time - before.time)
            )

        return LazySequence(range(count), shot)

    def _time(self, second: float, clip_end: float = 1.0) -> float:
        time = self.path.scene_time(second)
        return clip_end * second / self.duration if time is None else time

    def _check_order(self) -> None:
        """Each `at` is later than the last. Only a cut takes no time."""
        latest, travelled = 0.0, False
        for index, key in enumerate(self.keys):
            travelled |= index > 0 and not key.cut
            if key.at is None:
                continue
            if key.at < latest or (key.at == latest and travelled):
                raise UsageError(
                    f'key {index}: "at" is {key.at:g}, but must be later than {latest:g}; '
                    'put the keys in order, or add "cut": true to jump'
                )
            if self.seconds is not None and key.at > self.seconds:
                raise UsageError(
                    f'key {index}: "at" is {key.at:g}, past the end of the shot; raise or remove "seconds"'
                )
            latest, travelled = key.at, False
        first, last = self.keys[0], self.keys[-1]
        returns = self.loop and not first.cut and (first.eye, first.target) != (last.eye, last.target)
        if latest == self.seconds and (travelled or returns):
            rest = "the keys after it" if travelled else "the way back to the first key"
            raise UsageError(f'a key is "at" {latest:g}, which leaves no time for {rest}; raise "seconds"')


def _check_range(name: str, value: float | None, low: float, high: float, wanted: str) -> None:
    if value is not None and not low <= value <= high:
        raise UsageError(f'"{name}" is {value:g}, but must be {wanted}')
