"""The curve that the eye follows through a shot's keys. A leg is the part from one key to the next."""

import math
from bisect import bisect_right

import numpy as np

from splatrender.cameras.paths import hermite

STEPS = np.linspace(0, 1, 65)  # where a leg is sampled


class Spline:
    """Cubic legs, measured by arc length so that the camera's speed can be even. A cut has no length."""

    def __init__(self, points: np.ndarray, cuts: np.ndarray, loop: bool) -> None:
        chords = np.diff(points, axis=0) * ~cuts[:, None]
        before, after = around_keys(chords, chords, loop, 0.0)
        (length_in, way_in), (length_out, way_out) = _normalised(before), _normalised(after)
        joined = (length_in > 0) & (length_out > 0)
        cosines = np.where(joined, (way_in * way_out).sum(axis=1, keepdims=True), 1).clip(-1, 1)
        # The share of its speed that the camera keeps at a key: all up to 110 degrees, none to reverse.
        self.corner_speeds = np.minimum((1 + cosines[:, 0]) / 0.7, 1)

        # With these tangents, keys that lie on a circle give very nearly that circle.
        tangents = _normalised(way_in * length_out + way_out * length_in)[1]
        tangents *= self.corner_speeds[:, None] / np.cos(np.arccos(cosines) / 4) ** 2
        leaving = np.where(joined, tangents * np.minimum(length_out, 2 * length_in), after)[:-1]
        arriving = np.where(joined, tangents * np.minimum(length_in, 2 * length_out), before)[1:]
        self._ends = np.stack([points[:-1], points[:-1] + chords])
        self._tangents = np.stack([leaving, arriving])

        t = STEPS[:, None, None]
        velocities = 6 * t * (1 - t) * chords + (1 - t) * (1 - 3 * t) * leaving + t * (3 * t - 2) * arriving
        self._speeds = np.linalg.norm(velocities, axis=2).T
        pieces = (self._speeds[:, :-1] + self._speeds[:, 1:]) / 2 * STEPS[1]
        self._arcs = np.column_stack([np.zeros(len(chords)), pieces.cumsum(axis=1)])
        self.lengths = self._arcs[:, -1]

    def samples(self) -> np.ndarray:
        """(steps, legs, 3) points."""
        return hermite(self._ends, self._tangents, STEPS[:, None, None])

    def point(self, leg: int, arc: float) -> np.ndarray:
        """The point at a distance along a leg. Between samples, the cubic's own speed is taken as linear."""
        piece = min(max(bisect_right(self._arcs[leg], arc) - 1, 0), len(STEPS) - 2)
        (speed, then), rest = self._speeds[leg, piece : piece + 2], arc - self._arcs[leg, piece]
        reached = math.sqrt(max(speed**2 + 2 * rest * (then - speed) / STEPS[1], 0))
        step = STEPS[piece] + 2 * rest / (speed + reached or 1)
        return hermite(self._ends[:, leg], self._tangents[:, leg], min(max(step, 0), 1))


def around_keys(
    ends: np.ndarray, starts: np.ndarray, loop: bool, absent: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each key, the value at the end of the leg before it, and that at the start of the leg after it."""
    before, after = np.concatenate([ends[-1:], ends]), np.concatenate([starts, starts[:1]])
    if not loop:
        before[0] = after[-1] = absent
    return before, after


def _normalised(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lengths, as a column, and the directions. Zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return lengths, vectors / np.where(lengths > 0, lengths, 1)
