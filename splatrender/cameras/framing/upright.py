"""Which way is up, from the splats alone: likely axes are scored by what is seen from their two ends."""

import math

import numpy as np

from splatrender.cameras.framing.proxy import Proxy
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.surfaces import Surfaces
from splatrender.model.pose import axes_along, unit

LEVEL = math.cos(math.radians(3))  # a capture that leans less keeps its exact axis
SIDE = 32  # pixels
POINTS = 16_000
ANY_TOP = np.array([0.3, 0.5, 0.8])  # the top of a picture whose roll does not matter

# A direction's log odds are the sum of its cues times these weights, fitted to labelled public scenes.
WEIGHTS = {
    "usual": 4.5,  # it is the format's usual axis
    "near usual": 1.5,
    "z": 2.1,  # it is +Z, the next commonest
    "sideways": -4.0,  # it is square to Y, like the normal of a wall in an upright scene
    "askew": -4.5,  # it is an axis of the file, but not of the scene's surfaces
    "finer": 0.8,  # the top has smaller splats than the bottom, which no camera saw
    "finer floor": 9.0,  # the same, where many surfaces face this way
    "finer flat": 11.0,  # the same, where the scene is wider than it is high
    "brighter": 9.0,  # the top is lit
    "low floor": 14.0,  # what is seen from both ends is near the bottom
    "crowded floor": 6.5,  # more splats lie at the very bottom than at the very top
    "grain": 2.3,  # long splats run along it
    "grain in fog": 6.0,  # the same, where large splats hide the other cues
    "storey": 150.0,  # the scene is wide and low, with floors and walls
}


def ranked_ups(subject: Subject) -> list[tuple[float, np.ndarray]]:
    """Directions with their log odds, the most likely first."""
    scored = [(sum(WEIGHTS[name] * cue for name, cue in cues.items()), up) for up, cues in cues_for(subject)]
    return sorted(scored, key=lambda each: -each[0])


def cues_for(subject: Subject) -> list[tuple[np.ndarray, dict[str, float]]]:
    centres = subject.centres()
    surfaces = Surfaces(subject.body.thinned(4096), centres)
    points = subject.to_proxy(subject.body.thinned(2048).points)
    radius = subject.radius(0.95)
    proxy = subject.proxy.within(1.3 * radius).thinned(POINTS)
    foggy = min(
        max(proxy.mean_log_size(proxy.areas) - proxy.mean_log_size(proxy.counts, radius / 500) - 1.5, 0), 1
    )
    found = []
    for axis in _likely_axes(surfaces, centres, np.array(subject.usual_ups[0], float)):
        heights = points @ axis
        bottom, top = np.quantile(heights, [0.02, 0.98]) + np.array([-1e-6, 1e-6])
        floors = math.sqrt(surfaces.facing(axis) + 0.01)
        flat = max(math.tanh(math.log(radius / (top - bottom))), 0)
        finer, brighter, seen_height = _from_both_ends(proxy, axis, radius)
        at_bottom, at_top = (
            np.mean(abs((heights - bottom) / (top - bottom) - at) < 0.075) for at in (0.025, 0.975)
        )
        signed = {
            "finer": finer,
            "finer floor": floors * finer,
            "finer flat": flat * finer,
            "brighter": min(max(brighter, -0.35), 0.35),
            "low floor": floors * (bottom + top - 2 * seen_height) / (top - bottom),
            "crowded floor": floors * math.tanh(math.log((at_bottom + 0.01) / (at_top + 0.01))),
        }
        grain = math.log(max(surfaces.grain(axis), 0.008) + 0.01)
        unsigned = {
            "askew": _askew(surfaces, axis) if abs(axis).max() == 1 else 0,
            "grain": grain,
            "grain in fog": grain * foggy,
            "storey": flat * floors * max(surfaces.beside(axis) - 0.08, 0) * _furnished(points, axis),
        }
        for sign in (1, -1):
            cues = {name: sign * cue for name, cue in signed.items()}
            found.append((sign * axis, cues | unsigned | _habits(sign * axis, subject)))
    return found


def _askew(surfaces: Surfaces, axis: np.ndarray) -> float:
    """From 0 where levelling moves the axis by under 8 degrees, to 1 where it moves it by over 14."""
    drift = math.degrees(math.acos(min(surfaces.levelled(axis, (6, 10, 20, 40, 80)) @ axis, 1)))
    return min(max((drift - 8) / 6, 0), 1)


def _furnished(points: np.ndarray, axis: np.ndarray) -> float:
    """From 0 for a hollow shell, to 1 where a tenth of the points lie well within it."""
    local = points @ axes_along(axis, ANY_TOP)
    low, high = np.quantile(local, [0.02, 0.98], axis=0)
    inner = (abs(local - (low + high) / 2) < (high - low) * [0.22, 0.22, 0.3]).all(axis=1)
    return min(10 * float(inner.mean()), 1)


def _habits(up: np.ndarray, subject: Subject) -> dict[str, float]:
    cosine = max(float(up @ usual) for usual in subject.usual_ups)
    plus_y = 0.3 * up[1] * (len(subject.usual_ups) > 1)  # the commoner, where a format has both ends of Y
    is_z = up[2] > LEVEL
    sideways = abs(up[1]) < 0.1 and not is_z
    return {"usual": cosine > LEVEL, "near usual": cosine + plus_y, "z": is_z, "sideways": sideways}


def _likely_axes(surfaces: Surfaces, centres: np.ndarray, usual: np.ndarray) -> list[np.ndarray]:
    """The file's own axes, then those of the scene's floors and walls that differ from them."""
    first, second, third = surfaces.commonest(3)
    found = [first, second, third, surfaces.levelled(unit(np.cross(first, second)))]
    found.append(surfaces.levelled(usual, (8, 12, 20, 40, 80, 160)))
    inner = centres[:, (abs(centres) < 3).all(axis=0)]
    if inner.shape[1] > 3:
        variances, axes = np.linalg.eigh(np.cov(inner))
        if variances[0] < 0.3 * variances[1]:
            found.insert(0, surfaces.levelled(axes[:, 0], (160, 160)))
    kept: list[np.ndarray] = []
    for axis in found:
        if abs(axis).max() < LEVEL and all(abs(axis @ other) < 0.99 for other in kept):
            kept.append(axis)
    return [*np.eye(3), *kept]


def _from_both_ends(proxy: Proxy, axis: np.ndarray, radius: float) -> tuple[float, float, float]:
    """How much finer and brighter the top is than the bottom, as logarithms, and the mean height seen."""
    axes, heights = axes_along(-axis, ANY_TOP), proxy.along(axis)
    top, bottom = (proxy.picture(axes * [1, 1, forward], radius, SIDE) for forward in (1, -1))
    return (
        bottom.overall(proxy.log_sizes) - top.overall(proxy.log_sizes),
        math.log((top.overall(proxy.brightness) + 0.03) / (bottom.overall(proxy.brightness) + 0.03)),
        (top.overall(heights) + bottom.overall(heights)) / 2,
    )
