"""Camera motions of a known length, which can be filmed at any frame rate."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from splatrender import limits
from splatrender.cameras import paths
from splatrender.cameras.paths import LazySequence
from splatrender.errors import SplatError
from splatrender.model.shot import Shot


class Track(NamedTuple):
    seconds: float
    shots: Callable[[float], Sequence[Shot]]  # from a frame rate to the frames that fill `seconds`


def frame_count(seconds: float, fps: float) -> int:
    if not seconds * fps <= limits.MAX_FRAMES + 0.5:
        raise SplatError(
            f"{seconds:g} seconds at {fps:g} frames a second are past the limit of {limits.MAX_FRAMES:,} "
            "frames; shorten the shot, or lower its rate"
        )
    return max(1, round(seconds * fps))


def track_of(shot_at: Callable[[float], Shot], seconds: float) -> Track:
    """The track of a motion that is known at every second."""
    return Track(
        seconds, lambda fps: LazySequence(range(frame_count(seconds, fps)), lambda i: shot_at(i / fps))
    )


def track_through(shots: Sequence[Shot], fps: float) -> Track:
    """The track of a motion that is known only at its frames. It is interpolated, but not across cuts."""
    count = len(shots)
    cameras = LazySequence(range(count + 1), lambda index: frame(index).camera)
    between = paths.spline(cameras)

    def frame(index: int) -> Shot:
        if index < count:
            return shots[index]
        time = 2 * shots[-1].time - shots[max(count - 2, 0)].time
        return shots[-1].following or Shot(paths.next_view(cameras[:count], count - 1), time)

    def shot_at(second: float) -> Shot:
        index = min(math.floor(second * fps + 1e-9), count - 1)
        along = second * fps - index
        if along < 1e-9 or paths.cut_after(cameras, index):
            along = 0.0
        now, later = frame(index).time, frame(index + 1).time
        restarts = later < now - 0.5  # the scene's clip loops here
        return Shot(between(index, along), now if restarts else now + along * (later - now))

    return track_of(shot_at, count / fps)
