"""Depth as colours: pale yellow is near, violet is far, and black is nothing."""

from collections.abc import Iterable

import numpy as np

_STOPS = np.array([(255, 244, 170), (250, 160, 50), (215, 70, 85), (125, 40, 140), (40, 25, 105)])
_LEVELS = 1024
_RAMP = np.stack(
    [np.interp(np.linspace(0, len(_STOPS) - 1, _LEVELS), range(len(_STOPS)), c) for c in _STOPS.T], 1
)
_COLOURS = np.vstack([_RAMP.round(), (0, 0, 0)]).astype(np.uint8)


def depth_range(depths: Iterable[np.ndarray]) -> tuple[float, float]:
    """The nearest and farthest depth worth a colour, leaving out stray splats."""
    drawn = np.concatenate([depth[depth > 0] for depth in depths])
    if not drawn.size:
        return 0.1, 100.0
    near, far = np.percentile(drawn, (1, 99))
    # Three figures, so that the machines of a farm agree although their last bits may not.
    return float(f"{0.99 * near:.3g}"), float(f"{1.01 * far:.3g}")


def coloured(near: float, far: float, depth: np.ndarray) -> np.ndarray:
    """Equal ratios of depth are equal steps of colour, so a far background leaves colours for the subject."""
    levels_per_log = float((_LEVELS - 1) / np.log(far / near))
    levels = (np.log(np.fmin(np.fmax(depth, near), far) / near) * levels_per_log).astype(np.intp)
    levels[depth <= 0] = _LEVELS
    return _COLOURS.take(levels, axis=0, mode="clip")
