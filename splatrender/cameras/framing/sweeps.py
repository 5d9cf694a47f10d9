"""How far a turntable can go within a scene, found by looking from along its way."""

import math
from collections.abc import Iterable

import numpy as np

from splatrender.cameras.framing.inside import Inside
from splatrender.cameras.framing.panorama import View
from splatrender.cameras.framing.survey import Z
from splatrender.model.pose import turn, unit

ORBIT_STEPS, SWAY_STEPS = range(15, 181, 15), (5, 10, 20, 30)  # degrees at which the way is looked at
GOOD_SWAY, ONE_SIDED_SWAY, SMALLEST_SWAY = 40.0, 20.0, 6.0
PIVOTS = (1, 0.4, 0.05)  # shares of the view's depth


def pivot_and_sweep(inside: Inside, view: View, turning: bool) -> tuple[np.ndarray, float]:
    """Round the scene's middle, or about what is seen, or nearly on the spot. In world coordinates."""
    if turning:
        pivot, sweep = _turntable(inside, view)
    else:  # `azimuth` and `elevation` have a pivot too
        pivot, sweep = view.ahead(PIVOTS[-1] if view.seen.enclosed else 1), 0.0
    return inside.survey.to_world(pivot), sweep


def orbits(inside: Inside, view: View, pivot: np.ndarray) -> bool:
    return _reach(inside, view, pivot, ORBIT_STEPS) == 180


def sway(inside: Inside, view: View, pivot: np.ndarray) -> float:
    return max(2.0 * _reach(inside, view, pivot, SWAY_STEPS), SMALLEST_SWAY)


def _turntable(inside: Inside, view: View) -> tuple[np.ndarray, float]:
    middle = np.array([0, 0, max(view.eye[2] + math.hypot(*view.eye[:2]) * view.forward[2], 0)])
    if math.dist(middle, view.target) < 0.5 * view.depth and orbits(inside, view, middle):
        return middle, 360.0
    if not view.seen.enclosed:  # a capture of one side soon shows streaks that the proxy does not
        return view.target, min(sway(inside, view, view.target), ONE_SIDED_SWAY)
    best = view.target, 0.0
    for pivot in map(view.ahead, PIVOTS):
        if (sweep := sway(inside, view, pivot)) >= best[1]:
            best = pivot, sweep
        if sweep >= GOOD_SWAY:
            break
    return best


def _reach(inside: Inside, start: View, pivot: np.ndarray, steps: Iterable[int]) -> int:
    """How many degrees the camera can go about `pivot`, both ways, with every frame good."""
    latest, reached = {1: start, -1: start}, 0
    for degrees in steps:
        for side, before in latest.items():
            arm = turn(Z, side * math.radians(degrees)) @ (start.eye - pivot)
            view = inside.look(pivot + arm, unit(-arm))
            if not (view.nearly_as_good_as(start) and before.seen.reaches(view.eye)):
                return reached
            latest[side] = view
        reached = degrees
    return reached
