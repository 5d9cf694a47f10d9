"""When the camera passes each key, and how it eases in and out."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

DEFAULT_SECONDS = 10.0
EASE = 0.2  # the share of a shot in which the camera speeds up, and the share in which it slows
INSTANT = 1e-9  # seconds; shorter than any frame, and longer than rounding errors


class Timing:
    """Keys without a second share the time between those that have one, by the lengths of their legs."""

    def __init__(self, seconds: Sequence[float | None], lengths: np.ndarray, loop: bool) -> None:
        distances, final = np.append(0, lengths.cumsum()), len(lengths)
        given = {0: 0.0} | {key: float(second) for key, second in enumerate(seconds) if second is not None}
        if (last := max(given)) < final:  # carry on at the pace so far
            pace = given[last] / distances[last] if distances[last] else 0
            given[final] = float(distances[final] * pace if pace else given[last] + DEFAULT_SECONDS)
        self.duration = given[final]
        # Easing ends at the first key that has a second, and starts no earlier than the last.
        inner = [second for second in given.values() if 0 < second < self.duration]
        gaps = min(inner, default=math.inf), self.duration - max(inner, default=-math.inf)
        self._ramps = () if loop else tuple(min(gap, EASE * self.duration) for gap in gaps)

        self.seconds = [given.get(key, 0.0) for key in range(final + 1)]
        for first, last in pairwise(sorted(given)):
            start, end = self.eased(given[first]), self.eased(given[last])
            for key in range(first + 1, last):
                share = (distances[key] - distances[first]) / (distances[last] - distances[first] or 1)
                self.seconds[key] = self._second(
                    float(start + share * (end - start)), given[first], given[last]
                )
        self.eased_seconds = np.array([self.eased(second) for second in self.seconds])

    def eased(self, second: float) -> float:
        """A clock that is stopped at both ends of the shot. Its rate rises and falls along a smoothstep."""
        if not self._ramps:
            return second
        rise, fall = self._ramps
        early, late = min(second / rise, 1), min((self.duration - second) / fall, 1)
        return second - rise * (early - early**3 + early**4 / 2) + fall * (late - late**3 + late**4 / 2)

    def _second(self, eased: float, earliest: float, latest: float) -> float:
        """The inverse of `eased`, by bisection."""
        if eased >= self.eased(latest):
            return latest
        for _ in range(52):
            middle = (earliest + latest) / 2
            earliest, latest = (middle, latest) if self.eased(middle) < eased else (earliest, middle)
        return earliest
