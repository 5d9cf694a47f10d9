"""Which way is up, from the splats alone: likely axes are scored by what is seen from their two ends."""

import math

import numpy as np

from splatrender.cameras.framing.proxy import Proxy
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.surfaces import Surfaces
from splatrender.model.pose import axes_along, unit

LEVEL = math.cos(math.radians(3))  # a capture that leans less keeps its exact axis
GENTLY = (8, 12, 20, 40, 80, 80)  # the sharpness in each step of a levelling that starts far off
SIDE = 32  # pixels
POINTS = 16_000
ANY_TOP = np.array([0.3, 0.5, 0.8])  # the top of a picture whose roll does not matter

# A direction's log odds are the sum of its cues times these weights, fitted to labelled public scenes.
WEIGHTS = {
    "usual": 5.4,  # it is the format's usual axis
    "usual, no other": 3.2,  # the same, where the surfaces follow none of the file's axes
    "near usual": 3.7,
    "z": 4.5,  # it is +Z, the next commonest
    "sideways": -1.9,  # it is square to Y, like the normal of a wall in an upright scene
    "askew": -3.1,  # it is an axis of the file, but not of the scene's surfaces
    "floor nearby": -5.7,  # more surfaces face a direction beside it
    "finer": 2.4,  # the top has smaller splats than the bottom, which no camera saw
    "finer floor": 12.7,  # the same, where many surfaces face this way
    "finer flat": 10.5,  # the same, where the scene is wider than it is high
    "brighter": 14.9,  # the top is lit
    "low floor": 31.0,  # what is seen from both ends is near the bottom
    "bottom-heavy": 29.0,  # most splats are low, where the scene is wider than it is high
    "one floor": 18.8,  # the surfaces that face this way lie at one height
    "flat tops": 3.1,  # there are more of them at the top than at the bottom, which was not trained
    "wide base": 3.2,  # the scene ends in a wide slab at the bottom
    "grain": 3.5,  # long splats run along it
    "grain in fog": 22.0,  # the same, where large splats hide the other cues
}


def ranked_ups(subject: Subject) -> list[tuple[float, np.ndarray]]:
    """Directions with their log odds, the most likely first."""
    scored = [(sum(WEIGHTS[name] * cue for name, cue in cues.items()), up) for up, cues in cues_for(subject)]
    return sorted(scored, key=lambda each: -each[0])


def cues_for(subject: Subject) -> list[tuple[np.ndarray, dict[str, float]]]:
    radius = subject.radius(0.95)
    surfaces = Surfaces(subject, 1.3 * radius)
    proxy = subject.proxy.within(1.3 * radius).thinned(POINTS)
    coarseness = proxy.mean_log_size(proxy.areas) - proxy.mean_log_size(proxy.counts, radius / 500)
    levelled = [surfaces.levelled(axis) for axis in np.eye(3)]
    drift = min(map(_degrees_between, levelled, np.eye(3)))
    found = []
    for i, axis in enumerate([*np.eye(3), *_other_axes(surfaces, np.array(subject.usual_ups[0], float))]):
        (bottom, median, top), level, wide = surfaces.profile(axis)
        floors = math.sqrt(surfaces.facing(axis) + 0.01)
        flat = max(math.tanh(math.log(radius / (top - bottom))), 0)
        finer, brighter, seen_height = _from_both_ends(proxy, axis, radius)
        base = _ramp(surfaces.roundness(axis), 0.15, 0.4) * math.log(
            (wide[:3].max() + 0.05) / (wide[-3:].max() + 0.05)
        )
        signed = {
            "finer": finer,
            "finer floor": floors * finer,
            "finer flat": flat * finer,
            "brighter": min(max(brighter, -0.35), 0.35),
            "low floor": floors * (bottom + top - 2 * seen_height) / (top - bottom),
            "bottom-heavy": flat * ((bottom + top) / 2 - median) / (top - bottom),
            "flat tops": math.log((level[-4:].max() + 0.005) / (level[:4].max() + 0.005)),
        }
        grain = math.log(max(surfaces.grain(axis), 0.008) + 0.01)
        unsigned = {
            "askew": _ramp(_degrees_between(axis, surfaces.levelled(axis, (6, 10, 20, 40, 80))), 8, 14)
            if i < 3
            else 0,
            "floor nearby": math.log((surfaces.facing(levelled[i]) + 0.01) / floors**2) if i < 3 else 0,
            "one floor": math.sqrt(level.max()),
            "grain": grain,
            "grain in fog": grain * _ramp(coarseness, 1.5, 2.5),
        }
        for sign in (1, -1):
            cues = {name: sign * cue for name, cue in signed.items()} | _habits(sign * axis, subject)
            cues["wide base"] = max(sign * base, 0) * _ramp(floors, 0, 0.2)
            cues["usual, no other"] = cues["usual"] * _ramp(drift, 3, 6)
            found.append((sign * axis, cues | unsigned))
    return found


def _degrees_between(a: np.ndarray, b: np.ndarray) -> float:
    return math.degrees(math.acos(min(a @ b, 1)))


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)


def _habits(up: np.ndarray, subject: Subject) -> dict[str, float]:
    cosine = max(float(up @ usual) for usual in subject.usual_ups)
    plus_y = 0.3 * up[1] * (len(subject.usual_ups) > 1)  # the commoner, where a format has both ends of Y
    is_z = up[2] > LEVEL and not subject.spacetime  # whose rigs face along +Z
    sideways = abs(up[1]) < 0.1 and not is_z
    return {"usual": cosine > LEVEL, "near usual": cosine + plus_y, "z": is_z, "sideways": sideways}


def _other_axes(surfaces: Surfaces, usual: np.ndarray) -> list[np.ndarray]:
    """Those of the scene's floors and walls that differ from the file's own."""
    first, second, third = surfaces.commonest(3)
    found = [first, second, third, surfaces.levelled(unit(np.cross(first, second)))]
    found.append(surfaces.levelled(usual, GENTLY))
    variances, axes = np.linalg.eigh(surfaces.covariance)
    found.append(surfaces.levelled(axes[:, 0 if variances[1] ** 2 > variances[0] * variances[2] else 2]))
    kept: list[np.ndarray] = []
    for axis in sorted(found, key=surfaces.facing, reverse=True):
        if abs(axis).max() < LEVEL and all(abs(axis @ other) < 0.99 for other in kept):
            kept.append(axis)
    return kept


def _from_both_ends(proxy: Proxy, axis: np.ndarray, radius: float) -> tuple[float, float, float]:
    """How much finer and brighter the top is than the bottom, as logarithms, and the mean height seen."""
    axes, heights = axes_along(-axis, ANY_TOP), proxy.along(axis)
    top, bottom = (proxy.picture(axes * [1, 1, forward], radius, SIDE) for forward in (1, -1))
    return (
        bottom.overall(proxy.log_sizes) - top.overall(proxy.log_sizes),
        math.log((top.overall(proxy.brightness) + 0.03) / (bottom.overall(proxy.brightness) + 0.03)),
        (top.overall(heights) + bottom.overall(heights)) / 2,
    )
