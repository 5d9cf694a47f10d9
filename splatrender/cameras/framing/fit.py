"""Where to stand so that a subject is whole, centred and large."""

import numpy as np

from splatrender.cameras.framing.cloud import Cloud
from splatrender.model.pose import axes_along, turn

FILL = 0.9  # how much of the picture's width or height the subject spans
ANGLES = 36


class Fit:
    """A subject's outline, as seen from every angle of a sweep that starts along `direction`."""

    def __init__(self, cloud: Cloud, direction: np.ndarray, up: np.ndarray, sweep_degrees: float) -> None:
        (self._points, self._reach), self._up = cloud.outline, up
        angles = np.radians(min(abs(sweep_degrees), 360)) * np.linspace(-0.5, 0.5, ANGLES + 1)
        self._start = axes_along(direction, up)
        self._axes = turn(up, angles) @ self._start
        self._closest = cloud.spread / 2
        self._orbits = abs(sweep_degrees) > 90

    def box_centre(self) -> np.ndarray:
        level = axes_along(np.cross(self._up, self._start[:, 0]), self._up)
        local, reach = self._points @ level, self._reach[:, None]
        return level @ ((local - reach).min(axis=0) + (local + reach).max(axis=0)) / 2

    def distance(self, target: np.ndarray, slopes: np.ndarray, flat: bool) -> float:
        """How far from `target` it fits a lens whose half-width and half-height at distance 1 are `slopes`.

        A `flat` lens is orthographic, with that width and height at the target.
        """
        local = (self._points - target) @ self._axes
        needed = ((abs(local[..., :2]) + self._reach[:, None]) / (FILL * slopes)).max(axis=-1)
        clear = 1.25 * (self._reach - local[..., 2])  # in front of the camera, with room to spare
        return float(np.maximum(needed if flat else needed - local[..., 2], clear).max(initial=self._closest))

    def centred_target(self, slopes: np.ndarray, flat: bool) -> np.ndarray:
        """The target that leaves equal margins. That of an orbit only moves along the orbit's axis."""
        target = self.box_centre()
        for _ in range(4):
            distance = self.distance(target, slopes, flat)
            target = target + self._shift(target, distance, flat)
        return target

    def slopes(self, target: np.ndarray, distance: float) -> np.ndarray:
        """The half-width and half-height of the perspective lens that it fits from `distance`."""
        return np.maximum(*map(abs, self._extent(target, distance, False))) / distance / FILL

    def _shift(self, target: np.ndarray, distance: float, flat: bool) -> np.ndarray:
        offset = sum(self._extent(target, distance, flat)) / 2
        shift = self._start[:, :2] @ offset
        return self._up * (self._up @ shift) if self._orbits else shift

    def _extent(self, target: np.ndarray, distance: float, flat: bool) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the box that it covers in the target's plane."""
        local = (self._points - target) @ self._axes
        scale = 1.0 if flat else 1 / np.maximum(1 + local[..., 2:] / distance, 1e-6)
        low, high = (scale * (local[..., :2] + side * self._reach[:, None]) for side in (-1, 1))
        return low.min(axis=(0, 1)), high.max(axis=(0, 1))
