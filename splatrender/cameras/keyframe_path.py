"""The camera's motion through keyframes. A leg is the way from one key to the next.

The eye follows a spline, measured by arc length so that its speed can be even. The aim is a heading and a
pitch, so the camera stays level. Every value is a monotone cubic of a clock that eases in and out, so none
overshoots its keys.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from splatrender.cameras.paths import hermite
from splatrender.model.camera import default_fov
from splatrender.model.pose import turn, unit

if TYPE_CHECKING:
    from splatrender.cameras.keyframes import Key

DEFAULT_SECONDS = 10.0
EASE = 0.2  # the share of a shot in which the camera speeds up, and the share in which it slows
INSTANT = 1e-9  # seconds; shorter than any frame, and longer than rounding errors
STEPS = np.linspace(0, 1, 65)  # where a leg is sampled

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
        keys = _padded(keys, seconds, loop)
        self._cuts = np.array([key.cut for key in keys[1:]])
        self._eyes, self._targets = np.array([(key.eye, key.target) for key in keys]).swapaxes(0, 1)
        self._level_axes = _level_axes(unit(up))
        self._has_focus = any(key.focus for key in keys)
        self._has_aperture = any(key.aperture is not None for key in keys)

        cornering = self._lay_curve()
        self._values = self._key_values(keys)
        self._tracks = self._tracking_legs()
        self._schedule(keys)
        self._corrections = self._rate_corrections(cornering)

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
            start, end = self._clocks[leg : leg + 2]
            along = min(max((self._clock(second) - start) / (end - start or 1), 0), 1)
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

    def _lay_curve(self) -> np.ndarray:
        """Fit the eye's spline. Returns, for each key, the share of its speed that its corner allows."""
        chords = np.diff(self._eyes, axis=0) * ~self._cuts[:, None]
        before, after = self._sides(chords, chords, 0.0)
        (a, to_key), (b, from_key) = _lengths_and_directions(before), _lengths_and_directions(after)
        joined = (a > 0) & (b > 0)
        cosines = np.where(joined, (to_key * from_key).sum(axis=1, keepdims=True), 1).clip(-1, 1)
        cornering = np.minimum((1 + cosines) / 0.7, 1)  # slows past some 110 degrees, and stops to reverse
        # With this direction and length, keys that lie on a circle give very nearly that circle.
        directions = _lengths_and_directions(to_key * b + from_key * a)[1]
        directions *= cornering / np.cos(np.arccos(cosines) / 4) ** 2
        leaving = np.where(joined, directions * np.minimum(b, 2 * a), after)[:-1]
        arriving = np.where(joined, directions * np.minimum(a, 2 * b), before)[1:]
        self._ends = np.stack([self._eyes[:-1], self._eyes[:-1] + chords])
        self._tangents = np.stack([leaving, arriving])
        at = STEPS[:, None, None]
        velocities = (
            6 * at * (1 - at) * chords + (1 - at) * (1 - 3 * at) * leaving + at * (3 * at - 2) * arriving
        )
        self._speeds = np.linalg.norm(velocities, axis=2).T
        pieces = (self._speeds[:, :-1] + self._speeds[:, 1:]) / 2 * STEPS[1]
        self._arcs = np.column_stack([np.zeros(len(chords)), pieces.cumsum(axis=1)])
        return cornering[:, 0]

    def _eye(self, leg: int, arc: float) -> np.ndarray:
        """The point at a distance along a leg. Between samples, the spline's own speed is taken as linear."""
        piece = min(max(bisect_right(self._arcs[leg], arc) - 1, 0), len(STEPS) - 2)
        (speed, then), rest = self._speeds[leg, piece : piece + 2], arc - self._arcs[leg, piece]
        reached = math.sqrt(max(speed**2 + 2 * rest * (then - speed) / STEPS[1], 0))
        step = STEPS[piece] + 2 * rest / (speed + reached or 1)
        return hermite(self._ends[:, leg], self._tangents[:, leg], min(max(step, 0), 1))

    def _key_values(self, keys: "Sequence[Key]") -> np.ndarray:
        offsets = (self._targets - self._eyes) @ self._level_axes
        # A key that looks straight up or down has no heading, so it takes its neighbour's.
        known = np.flatnonzero(np.hypot(offsets[:, 0], offsets[:, 2]) > 1e-9 * abs(offsets[:, 1]))
        aims = _aims(offsets)
        nearest = (np.searchsorted(known, np.arange(len(keys)), side="right") - 1).clip(0)
        aims[:, 0] = np.unwrap(aims[known[nearest], 0]) if known.size else 0
        return np.column_stack([
            np.append(0, self._arcs[:, -1].cumsum()),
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
        eyes = hermite(self._ends, self._tangents, along)
        offsets = (self._targets[:-1] + along * moves - eyes) @ self._level_axes
        panned = aims[:-1] + along * np.diff(aims, axis=0)
        swerves = abs(np.diff(_aims_near(offsets, panned) - panned, axis=0)).max(axis=(0, 2))
        nearest = np.exp(np.minimum(aims[:-1, 2], aims[1:, 2]))
        return (np.linalg.norm(moves, axis=1) < nearest / 2) & (swerves < 0.2) & ~self._cuts

    def _schedule(self, keys: "Sequence[Key]") -> None:
        """Give each key its second. Those without an `at` share the time between the others by length."""
        lengths = np.append(0, self._leg_lengths().cumsum())
        given = {index: key.at for index, key in enumerate(keys) if key.at is not None}
        given.setdefault(0, 0.0)
        last = max(given)
        if last < len(keys) - 1:  # carry on at the pace so far
            pace = given[last] / lengths[last] if given[last] and lengths[last] else 0
            given[len(keys) - 1] = lengths[-1] * pace if pace else given[last] + DEFAULT_SECONDS
        self.duration = float(given[len(keys) - 1])
        inner = [at for at in given.values() if 0 < at < self.duration]
        gaps = min(inner, default=math.inf), self.duration - max(inner, default=-math.inf)
        self._ramps = () if self._loop else tuple(min(gap, EASE * self.duration) for gap in gaps)

        self._seconds = [float(given.get(index, 0)) for index in range(len(keys))]
        for first, final in pairwise(sorted(given)):
            start, end = self._clock(given[first]), self._clock(given[final])
            for index in range(first + 1, final):
                share = (lengths[index] - lengths[first]) / (lengths[final] - lengths[first] or 1)
                self._seconds[index] = self._second(start + share * (end - start), given[first], given[final])
        self._clocks = np.array([self._clock(second) for second in self._seconds])

    def _leg_lengths(self) -> np.ndarray:
        """How far the eye travels. A leg on which it only turns or waits counts as an average one."""
        arcs = self._arcs[:, -1]
        turns = np.hypot(*np.diff(self._values[:, [HEADING, PITCH]], axis=0).T) * ~self._cuts
        lengths = arcs * (arcs > 0.05 * arcs.mean() * turns) if arcs.any() else turns
        average = lengths[lengths > 0].mean() if lengths.any() else 1.0
        # A cut takes no time, unless the key before it would then never show.
        waits = ~self._cuts | np.append(True, self._cuts[:-1])
        return np.where(lengths > 0, lengths, average * waits)

    def _clock(self, second: float) -> float:
        """Seconds, slowed to a stop at both ends: its rate rises and falls along a smoothstep."""
        if not self._ramps:
            return second
        rise, fall = self._ramps
        early, late = min(second / rise, 1), min((self.duration - second) / fall, 1)
        return second - rise * (early - early**3 + early**4 / 2) + fall * (late - late**3 + late**4 / 2)

    def _second(self, clock: float, earliest: float, latest: float) -> float:
        """The inverse of `_clock`, by bisection."""
        if clock >= self._clock(latest):
            return latest
        for _ in range(52):
            middle = (earliest + latest) / 2
            earliest, latest = (middle, latest) if self._clock(middle) < clock else (earliest, middle)
        return earliest

    def _rate_corrections(self, cornering: np.ndarray) -> np.ndarray:
        """What to add to each leg's rates at its two ends, so that they match those of its neighbours."""
        spans = np.diff(self._clocks)[:, None]
        steps = np.diff(self._values, axis=0) * ~self._cuts[:, None]
        # The camera moves at full speed into and out of a cut that takes no time.
        per_second = np.divide(1, spans, out=np.full_like(spans, np.nan), where=spans > INSTANT)
        rates = np.stack([steps, steps], axis=1)

        def corrections(fixed: np.ndarray) -> np.ndarray:
            before, after = self._sides(rates[:, 1] * per_second, rates[:, 0] * per_second, np.nan)
            shared = _monotone_mean(before, after)
            shared[:, TRAVEL] *= cornering
            for side, wins in zip((before, after), self._sides(fixed, fixed, False), strict=True):
                shared[wins, AIM] = side[wins, AIM]
            return np.nan_to_num(np.stack([shared[:-1], shared[1:]], axis=1) * spans[:, None] - rates)

        # A tracking leg's aim depends on the eye's travel, so that is settled first.
        travel = corrections(np.zeros_like(self._cuts)) * (np.arange(8) == TRAVEL)
        for leg in np.flatnonzero(self._tracks).tolist():
            first, last = (self._along(leg, along, travel[leg])[1] for along in (1e-6, 1 - 1e-6))
            ends = np.stack([first - self._values[leg], self._values[leg + 1] - last])
            rates[leg, :, AIM] = ends[:, AIM] / 1e-6
        fixed = self._tracks & ~np.diff(self._targets, axis=0).any(axis=1)
        result = corrections(fixed)
        result[fixed, :, AIM] = 0  # a target that both keys share stays in the middle of the picture
        return result

    def _along(self, leg: int, along: float, corrections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The eye and the values, a fraction of the way through a leg's time."""
        start, end = self._values[leg : leg + 2]
        steady = start + along * (end - start)
        values = steady + hermite(np.zeros_like(corrections), corrections, along)
        eye = self._eye(leg, values[TRAVEL] - start[TRAVEL])
        if self._tracks[leg]:
            target = self._targets[leg] + along * (self._targets[leg + 1] - self._targets[leg])
            values[AIM] += _aims_near((target - eye) @ self._level_axes, steady[AIM]) - steady[AIM]
        return eye, values

    def _sides(self, ends: np.ndarray, starts: np.ndarray, absent: float) -> tuple[np.ndarray, np.ndarray]:
        """For each key, the end of the leg before it and the start of the leg after it."""
        before, after = np.concatenate([ends[-1:], ends]), np.concatenate([starts, starts[:1]])
        if not self._loop:
            before[0] = after[-1] = absent
        return before, after


def _padded(keys: "Sequence[Key]", seconds: float | None, loop: bool) -> "list[Key]":
    """The keys, with copies where the camera waits at either end or closes its loop."""
    first, last = keys[0], keys[-1]
    keys = [replace(first, at=0.0, time=None), *keys] if first.at else list(keys)
    waits = last.at is not None and seconds is not None and last.at < seconds
    if loop and (len(keys) == 1 or (first.eye, first.target) != (last.eye, last.target)):
        fov, aperture = first.fov or default_fov("perspective"), first.aperture
        if any(key.aperture for key in keys):
            aperture = aperture or 0.0
        keys.append(replace(first, at=None, time=None, fov=fov, aperture=aperture))
    elif waits or not (last.at or (last.at is None and len(keys) > 1)) or (last.cut and not seconds):
        keys.append(replace(last, at=None, time=None, cut=False))
    elif last.cut and last.at is None:
        keys.append(replace(last, time=None, cut=False))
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


def _lengths_and_directions(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return lengths, vectors / np.where(lengths > 0, lengths, 1)


def _monotone_mean(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The harmonic mean of two rates, or 0 where they differ in sign. A NaN takes the other's value."""
    before, after = np.where(np.isnan(before), after, before), np.where(np.isnan(after), before, after)
    alike = before * after > 0
    return np.divide(2 * before * after, before + after, out=np.zeros_like(before), where=alike)
