"""The camera's motion through keyframes. A leg is the way from one key to the next.

The aim is a heading and a pitch, so the camera stays level. They, the distance along the eye's spline and the
lens are monotone cubics of the eased clock, so that none overshoots its keys.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from splatrender.cameras.keyframe_spline import STEPS, Spline, around_keys
from splatrender.cameras.keyframe_timing import INSTANT, Timing
from splatrender.cameras.paths import hermite
from splatrender.model.camera import default_fov
from splatrender.model.pose import turn, unit

if TYPE_CHECKING:
    from splatrender.cameras.keyframes import Key

# The columns of the values that are interpolated. Distances are logarithms.
TRAVEL, HEADING, PITCH, DISTANCE, FOV, ROLL, FOCUS, APERTURE = range(8)
AIM = slice(HEADING, DISTANCE + 1)


class Pose(NamedTuple):
    eye: np.ndarray
    axes: np.ndarray  # right, down and forward, as columns
    fov: float
    focus: float
    aperture: float | None


class KeyframePath:
    def __init__(self, keys: "Sequence[Key]", up: np.ndarray, seconds: float | None, loop: bool) -> None:
        count, self._loop = len(keys), loop
        lead = bool(keys[0].at)
        self._has_aperture = any(key.aperture is not None for key in keys)
        keys = _padded(keys, seconds, loop)
        self._cuts = np.array([key.cut for key in keys[1:]])
        self._eyes, self._targets = np.array([(key.eye, key.target) for key in keys]).swapaxes(0, 1)
        self._level_axes = _level_axes(unit(up))
        self._has_focus = any(key.focus for key in keys)

        self._spline = Spline(self._eyes, self._cuts, loop)
        self._values = self._key_values(keys)
        self._follows_target = self._tracking_legs()
        self._timing = Timing([key.at for key in keys], self._leg_lengths(), loop)
        self.duration, self._seconds = self._timing.duration, self._timing.seconds
        self._corrections = self._rate_corrections()

        self.key_seconds: list[float] = self._seconds[lead : lead + count]
        self.cut_seconds = [second for second, cut in zip(self._seconds[1:], self._cuts, strict=True) if cut]
        timed = [(at, key.time) for at, key in zip(self._seconds, keys, strict=True) if key.time is not None]
        if timed and timed[0][0] > self.key_seconds[0]:
            timed.insert(0, (self.key_seconds[0], 0.0))
        self._scene_times = np.array(timed).T

    def pose(self, second: float) -> Pose:
        second = second % self.duration if self._loop else min(max(second, 0), self.duration)
        leg = min(bisect_right(self._seconds, second + INSTANT), len(self._cuts)) - 1
        if second + INSTANT >= self._seconds[leg + 1]:
            eye, values = self._eyes[leg + 1], self._values[leg + 1]
        elif self._cuts[leg]:
            eye, values = self._eyes[leg], self._values[leg]
        else:
            start, end = self._timing.eased_seconds[leg : leg + 2]
            along = min(max((self._timing.eased(second) - start) / (end - start or 1), 0), 1)
            eye, values = self._along(leg, along, self._corrections[leg])
        down, right, forward = np.eye(3)[[1, 0, 2]]
        turns = turn(down, values[HEADING]) @ turn(right, values[PITCH]) @ turn(forward, values[ROLL])
        focus = math.exp(values[FOCUS if self._has_focus else DISTANCE])
        aperture = max(float(values[APERTURE]), 0.0) if self._has_aperture else None
        return Pose(eye, self._level_axes @ turns, float(values[FOV]), focus, aperture)

    def scene_time(self, second: float) -> float | None:
        """The scene's time runs at a steady rate between the keys that set it."""
        if not self._scene_times.size:
            return None
        seconds, times = self._scene_times
        passed = bisect_right(seconds, second + INSTANT)
        return float(np.interp(max(second, seconds[max(passed - 1, 0)]), seconds, times))

    def _key_values(self, keys: "Sequence[Key]") -> np.ndarray:
        offsets = (self._targets - self._eyes) @ self._level_axes
        # A key that looks straight up or down has no heading, so it takes its neighbour's.
        known = np.flatnonzero(np.hypot(offsets[:, 0], offsets[:, 2]) > 1e-9 * abs(offsets[:, 1]))
        aims = _aims(offsets)
        nearest = (np.searchsorted(known, np.arange(len(keys)), side="right") - 1).clip(0)
        aims[:, 0] = np.unwrap(aims[known[nearest], 0]) if known.size else 0
        return np.column_stack([
            np.append(0, self._spline.lengths.cumsum()),
            aims,
            _carried([key.fov for key in keys], default_fov("perspective")),
            np.radians([key.roll for key in keys]),
            np.log([key.focus or math.dist(key.eye, key.target) for key in keys]),
            _carried([key.aperture for key in keys], 0.0),
        ])  # fmt: skip

    def _tracking_legs(self) -> np.ndarray:
        """Where the camera follows its target. Elsewhere it pans, since following would whip it round."""
        along, aims = STEPS[:, None, None], self._values[:, AIM]
        moves = np.diff(self._targets, axis=0)
        offsets = (self._targets[:-1] + along * moves - self._spline.samples()) @ self._level_axes
        panned = aims[:-1] + along * np.diff(aims, axis=0)
        swerves = abs(np.diff(_aims_near(offsets, panned) - panned, axis=0)).max(axis=(0, 2))
        nearest = np.exp(np.minimum(aims[:-1, 2], aims[1:, 2]))
        return (np.linalg.norm(moves, axis=1) < nearest / 2) & (swerves < 0.2) & ~self._cuts

    def _leg_lengths(self) -> np.ndarray:
        """How far the eye travels. A leg on which it only turns or waits counts as an average one."""
        arcs = self._spline.lengths
        turns = np.hypot(*np.diff(self._values[:, [HEADING, PITCH]], axis=0).T) * ~self._cuts
        lengths = arcs * (arcs > 0.05 * arcs.mean() * turns) if arcs.any() else turns
        average = lengths[lengths > 0].mean() if lengths.any() else 1.0
        # A cut takes no time, unless the key before it would then never show.
        waits = ~self._cuts | np.append(True, self._cuts[:-1])
        return np.where(lengths > 0, lengths, average * waits)

    def _rate_corrections(self) -> np.ndarray:
        """What to add to each leg's rates at its two ends, so that they match those of its neighbours."""
        spans = np.diff(self._timing.eased_seconds)[:, None]
        steps = np.diff(self._values, axis=0) * ~self._cuts[:, None]
        # The camera moves at full speed into and out of a cut that takes no time.
        per_second = np.divide(1, spans, out=np.full_like(spans, np.nan), where=spans > INSTANT)
        rates = np.stack([steps, steps], axis=1)

        def corrections(fixed: np.ndarray) -> np.ndarray:
            before, after = around_keys(
                rates[:, 1] * per_second, rates[:, 0] * per_second, self._loop, np.nan
            )
            shared = _monotone_mean(before, after)
            shared[:, TRAVEL] *= self._spline.corner_speeds
            for side, wins in zip((before, after), around_keys(fixed, fixed, self._loop, False), strict=True):
                shared[wins, AIM] = side[wins, AIM]
            return np.nan_to_num(np.stack([shared[:-1], shared[1:]], axis=1) * spans[:, None] - rates)

        # A tracking leg's aim depends on the eye's travel, so that is settled first.
        travel = corrections(np.zeros_like(self._cuts)) * (np.arange(8) == TRAVEL)
        for leg in np.flatnonzero(self._follows_target).tolist():
            first, last = (self._along(leg, along, travel[leg])[1] for along in (1e-6, 1 - 1e-6))
            ends = np.stack([first - self._values[leg], self._values[leg + 1] - last])
            rates[leg, :, AIM] = ends[:, AIM] / 1e-6
        fixed = self._follows_target & ~np.diff(self._targets, axis=0).any(axis=1)
        result = corrections(fixed)
        result[fixed, :, AIM] = 0  # a target that both keys share stays in the middle of the picture
        return result

    def _along(self, leg: int, along: float, corrections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The eye and the values, a fraction of the way through a leg's time."""
        start, end = self._values[leg : leg + 2]
        steady = start + along * (end - start)
        values = steady + hermite(np.zeros_like(corrections), corrections, along)
        eye = self._spline.point(leg, values[TRAVEL] - start[TRAVEL])
        if self._follows_target[leg]:
            target = self._targets[leg] + along * (self._targets[leg + 1] - self._targets[leg])
            values[AIM] += _aims_near((target - eye) @ self._level_axes, steady[AIM]) - steady[AIM]
        return eye, values


def _padded(keys: "Sequence[Key]", seconds: float | None, loop: bool) -> "list[Key]":
    """The keys, with copies where the camera waits at either end or closes its loop."""
    first, last = keys[0], keys[-1]
    ends_early = last.at is not None and seconds is not None and last.at < seconds
    has_no_length = last.at == 0 or (len(keys) == 1 and last.at is None)
    would_not_show = last.cut and (last.at is None or seconds is None)
    keys = [replace(first, at=0.0, time=None), *keys] if first.at else list(keys)
    if loop and (first.eye, first.target) != (last.eye, last.target):
        fov = first.fov or default_fov("perspective")
        keys.append(replace(first, at=None, time=None, fov=fov, aperture=first.aperture or 0.0))
    elif ends_early or would_not_show or has_no_length:
        keys.append(replace(last, at=None, time=None, cut=False))
    if seconds is not None:
        keys[-1] = replace(keys[-1], at=seconds)
    return keys


def _carried(values: list[float | None], default: float) -> list[float]:
    """Each missing value is the one before it."""
    return list(accumulate(values, lambda old, new: old if new is None else new, initial=default))[1:]


def _level_axes(up: np.ndarray) -> np.ndarray:
    """The right, down and forward columns of a camera with a heading and a pitch of 0."""
    forward = unit(np.cross(up, (1, 0, 0) if abs(up[0]) < 0.9 else (0, 1, 0)))
    return np.stack([np.cross(forward, up), -up, forward], axis=1)


def _aims(offsets: np.ndarray) -> np.ndarray:
    """The heading, pitch and log distance of offsets along the level axes."""
    right, down, forward = np.moveaxis(offsets, -1, 0)
    level = np.hypot(right, forward)
    distance = np.maximum(np.hypot(level, down), 1e-30)
    return np.stack([np.arctan2(right, forward), np.arctan2(-down, level), np.log(distance)], axis=-1)


def _aims_near(offsets: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """`_aims`, with each heading within half a turn of its guide's, and equal to it where there is none."""
    aims = _aims(offsets)
    differences = (aims[..., 0] - guides[..., 0] + math.pi) % math.tau - math.pi
    aims[..., 0] = guides[..., 0] + differences * (np.cos(aims[..., 1]) > 1e-9)
    return aims


def _monotone_mean(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The harmonic mean of two rates, or 0 where they differ in sign. A NaN takes the other's value."""
    before, after = np.where(np.isnan(before), after, before), np.where(np.isnan(after), before, after)
    alike = before * after > 0
    return np.divide(2 * before * after, before + after, out=np.zeros_like(before), where=alike)
