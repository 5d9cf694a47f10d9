"""Which way is up, from the splats alone: likely directions are scored by the scene's shape and looks."""

import math

import numpy as np

from splatrender.cameras.framing.proxy import Proxy
from splatrender.cameras.framing.selection import quantiles
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.surfaces import Surfaces
from splatrender.model.pose import axes_along

LEVEL = math.cos(math.radians(3))  # a capture that leans less keeps its exact axis
SIDE = 28  # pixels
POINTS = 10_000
ANY_TOP = np.array([0.3, 0.5, 0.8])  # the top of a picture whose roll does not matter
# Structure from motion keeps the frame of a camera, which was held level and looked a little down.
LOOKED_DOWN = np.array([0, -math.cos(0.4), -math.sin(0.4)])

# A direction's log odds are the sum of its cues times these weights, fitted to labelled public scenes.
WEIGHTS = {
    "usual": 4.2,  # it is the format's usual axis
    "y": 2.2,  # it is either end of Y
    "plus y": 0.7,  # it is the commoner end, where a format has both
    "z": 4.3,  # it is +Z
    "looked down": 5.1,  # it is near LOOKED_DOWN, with no roll
    "askew": -3.0,  # it is an axis of the file, but not of the scene's surfaces
    "ground nearby": -10.2,  # a fuller slab faces a direction beside it
    "finer": 0.6,  # the top has smaller splats than the bottom, which no camera saw
    "finer floor": 10.6,  # the same, where many surfaces face this way
    "finer rim": 6.8,  # the same, where the outermost splats lie level, as a ground's or a plate's do
    "brighter": 7.9,  # the top is lit
    "low floor": 16.1,  # what is seen from both ends is low, where the scene is wider than it is high
    "wide base": 60.4,  # what lies far from the axis is low, where many surfaces face this way
    "flat tops": 5.1,  # more of them are at the top than at the bottom, which was not trained
    "overhang": -8.7,  # the middle is not above the base
    "round": 2.4,  # the ground plan is as long as it is wide
    "grain": 1.9,  # long splats run along it
    "grain in fog": 5.4,  # the same, where large splats hide the other cues
}


def ranked_ups(subject: Subject) -> tuple[np.ndarray, np.ndarray]:
    """Directions and their log odds, the most likely first."""
    ups, cues = cues_for(subject)
    odds = np.sum([WEIGHTS[name] * cue for name, cue in cues.items()], axis=0)
    order = np.argsort(-odds, kind="stable")
    return ups[order], odds[order]


def cues_for(subject: Subject) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The file's axes and the scene's own, then their opposites; and each cue's value for each of those."""
    radius = subject.radius(0.95)
    surfaces = Surfaces(subject, 1.3 * radius)
    levelled = surfaces.levelled(np.vstack([np.eye(3), surfaces.likely_axes()]))
    axes = np.eye(3)
    support = surfaces.facing(levelled) * (surfaces.fullest_slab(levelled) @ surfaces.leverage)
    for axis in levelled[np.argsort(-support.round(9), kind="stable")]:
        if abs(axis).max() < LEVEL and (abs(axes[3:] @ axis) < 0.99).all():
            axes = np.vstack([axes, axis])
    ups = np.vstack([axes, -axes])
    of_file = abs(ups).max(axis=1) == 1
    apart = np.degrees(np.arccos(abs(ups @ ups.T).clip(0, 1)))
    drift = abs(ups) @ np.degrees(np.arccos(abs(levelled.diagonal()).clip(0, 1)))
    slabs = np.tile(surfaces.fullest_slab(axes) @ surfaces.leverage, 2) ** 0.5
    fuller = _ramp(apart, 3, 8) * (apart < 60) * (slabs - slabs[:, None])

    points, heights = surfaces.points, ups @ surfaces.points.T
    bottom, top = quantiles(heights.T, [0.02, 0.98]) + np.array([[-1e-6], [1e-6]])
    shares = (heights - bottom[:, None]) / (top - bottom)[:, None]  # of the scene's height
    widths = (points**2).sum(axis=1) - heights**2 + 1e-9
    level_base = (np.exp(12 * ((ups @ surfaces.discs.T) ** 2 - 1)) * (shares < 0.18)) @ surfaces.areas
    base = np.exp(-np.minimum((shares / 0.1) ** 2, 30))
    overhang = np.cross(base @ points / base.sum(axis=1, keepdims=True) - points.mean(axis=0), ups)
    floors = np.sqrt(surfaces.facing(ups) + 0.01)
    flat = np.tanh(np.log(radius / (top - bottom))).clip(0, 1)
    rim = surfaces.rim @ ups.T / (0.05 * radius)
    level_rim = np.exp(-np.minimum((rim - quantiles(rim, 0.5)) ** 2, 30)).mean(axis=0)
    grain = np.log(np.maximum(surfaces.grain(ups), 0.008) + 0.01)

    proxy = subject.proxy.within(1.3 * radius).thinned(POINTS)
    log_sizes, brightness, seen_heights = np.transpose([_from_above(proxy, up, radius) for up in ups])
    coarseness = proxy.mean_log_size(proxy.areas) - proxy.mean_log_size(proxy.counts, radius / 500)

    def over_opposite(values: np.ndarray) -> np.ndarray:
        return values - np.roll(values, len(axes))

    set_upright = not subject.spacetime  # Spacetime Gaussians keep the frame of their rig
    finer = -over_opposite(log_sizes)
    return ups, {
        "usual": (ups @ np.transpose(subject.usual_ups)).max(axis=1) > LEVEL,
        "y": (abs(ups[:, 1]) == 1) & set_upright,
        "plus y": ups[:, 1] * (len(subject.usual_ups) > 1),
        "z": (ups[:, 2] == 1) & set_upright,
        "looked down": np.exp(6 * (ups @ LOOKED_DOWN - 1) - 12 * ups[:, 0] ** 2) * ~of_file,
        "askew": _ramp(drift, 8, 16) * of_file,
        "ground nearby": fuller.max(axis=1),
        "finer": finer,
        "finer floor": finer * floors,
        "finer rim": np.tanh(finer) * level_rim,
        "brighter": over_opposite(np.log(brightness + 0.03)).clip(-0.35, 0.35),
        "low floor": flat * ((bottom + top - over_opposite(seen_heights)) / (top - bottom)).clip(-1, 1),
        "wide base": floors * np.average(0.5 - shares.clip(0, 1), axis=1, weights=widths),
        "flat tops": -floors * over_opposite(np.log(level_base + 0.01)),
        "overhang": np.linalg.norm(overhang, axis=1) / radius,
        "round": _ramp(surfaces.roundness(ups), 0.5, 1),
        "grain": grain,
        "grain in fog": grain * _ramp(coarseness, 1.5, 2.5),
    }


def _ramp(values: np.ndarray | float, low: float, high: float) -> np.ndarray:
    return np.clip((values - low) / (high - low), 0, 1)


def _from_above(proxy: Proxy, up: np.ndarray, radius: float) -> list[float]:
    """The mean log size, brightness and height of what is seen."""
    picture = proxy.picture(axes_along(-up, ANY_TOP), radius, SIDE)
    return [picture.overall(each) for each in (proxy.log_sizes, proxy.brightness, proxy.along(up))]
