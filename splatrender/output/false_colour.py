"""Passes as colours, for the formats that hold no floats. Black is where nothing was drawn."""

import colorsys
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


def coloured_depth(near: float, far: float, depth: np.ndarray) -> np.ndarray:
    """Pale yellow is near and violet far. The scale is logarithmic, to leave colours for the subject."""
    levels_per_log = float((_LEVELS - 1) / np.log(far / near))
    levels = (np.log(np.fmin(np.fmax(depth, near), far) / near) * levels_per_log).astype(np.intp)
    levels[depth <= 0] = _LEVELS
    return _COLOURS.take(levels, axis=0, mode="clip")


def looks_like_depth(colours: np.ndarray) -> bool:
    """Whether most of these (N, 3) colours are a depth preview's, allowing for JPEG's errors."""
    distances = np.abs(colours[:, None] - _RAMP[::2].astype(np.float32)).max(axis=2).min(axis=1)
    return bool(np.median(distances) < 4)


def coloured_normals(normals: np.ndarray) -> np.ndarray:
    """X, Y and Z from -1 to 1 are red, green and blue from 0 to 1."""
    return (normals + 1) / 2 * normals.any(axis=2, keepdims=True)


def coloured_mattes(mattes: np.ndarray) -> np.ndarray:
    """One scene is white. Of several, the first three are red, green and blue, and the rest hues between."""
    count = mattes.shape[2]
    hues = [index / 3 if index < 3 else index * 0.618 % 1 for index in range(count)]
    return mattes @ np.array([colorsys.hsv_to_rgb(hue, count > 1, 1) for hue in hues], np.float32).round(6)
