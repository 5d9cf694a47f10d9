"""A thing that was captured together with its surroundings, such as a statue in a garden."""

import math

import numpy as np

from splatrender.cameras.framing.choice import Choice, heading, sector_counts
from splatrender.cameras.framing.inside import FINE_POINTS, Inside
from splatrender.cameras.framing.selection import quantiles
from splatrender.cameras.framing.survey import Survey
from splatrender.cameras.framing.sweeps import orbits, sway

SHARES = np.arange(0.1, 0.7, 0.025)  # of the splats, that it may hold
WIDER = 1.7  # a ball this much wider would hold three times as much of any surface
MOST_GROWTH = 1.3  # but it holds little more than the centrepiece
SLOPE = math.tan(math.radians(25))
MARGIN = 1.55
PLACES = 16
ELEVATION = math.radians(15)


def around_centrepiece(survey: Survey, turning: bool) -> Choice | None:
    """The clearest of the views from all round it, if there is such a thing and room to see it."""
    ball = _ball(survey.points[:2048])
    if ball is None:
        return None
    centre, radius = ball
    arms = heading(np.arange(PLACES) * math.tau / PLACES, ELEVATION)
    distance = MARGIN * radius / SLOPE
    nearby = survey.thinned(FINE_POINTS, centre, 2 * distance)
    inside = Inside(nearby, centre + distance * arms, -arms, np.array([1.3, 1]) * SLOPE)
    inside.views = [view for view in inside.views if view.seen.reaches((view.eye + centre) / 2)]
    if not inside.views:
        return None
    view = inside.best(1)[0]
    sweep = 360.0 if not turning or orbits(inside, view, centre) else sway(inside, view, centre)
    return Choice(survey.to_world(view.eye), survey.to_world(centre), sweep, slopes=(SLOPE, SLOPE))


def _ball(points: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The centre and radius of a small, dense and separate clump, with other splats far out on all sides."""
    squares = sum((column[:128, None] - column) ** 2 for column in points.T)
    # The radius about each of a few splats that holds a tenth of them all.
    tenths = np.sqrt(np.partition(squares, len(points) // 10)[:, len(points) // 10])
    centre, radius = points[tenths.argmin()], tenths.min()
    for _ in range(3):  # from a dense patch of its surface toward its middle
        centre = points[np.linalg.norm(points - centre, axis=1) <= radius * 1.001].mean(axis=0)
        distances = np.linalg.norm(points - centre, axis=1)
        radii = quantiles(distances, SHARES)
        growth = (distances <= WIDER * radii[:, None]).mean(axis=1) / SHARES
        growth[radii >= 0.17 * quantiles(distances, 0.97)] = np.inf
        radius = radii[growth.argmin()]
    x, y, _ = (points - centre)[distances > 2 * radius].T
    if growth.min() > MOST_GROWTH or sector_counts(x, y).min() < 0.003 * len(points):
        return None
    clump = points[distances <= WIDER * radius]
    low, high = quantiles(clump, [0.01, 0.99])
    centre = (low + high) / 2
    # The clump has some of its ground too, which adds to its width but not to its height.
    most = quantiles(np.linalg.norm(clump - centre, axis=1), 0.8)
    return centre, float(max(most, (high[2] - low[2]) / 2))
