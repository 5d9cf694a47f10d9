"""Stand at many places within a scene, and find the view with the most fine detail and nothing in the way."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from splatrender.cameras.framing.choice import heading
from splatrender.cameras.framing.panorama import LOOKS, SLOPES, View, judged, panoramas
from splatrender.cameras.framing.survey import Survey, Z
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along, unit

STARTS = 60
ROUGH_POINTS = 9000  # enough to tell the good places from the poor ones
FINE_POINTS = 16_000  # around a place that was chosen
# In each round of the search: how many places are tried, and how far up and down, as a share of the depth.
ROUNDS = ((14, 0.15), (20, 0.08), (26, 0.04))
NARROWEST, WIDEST = 0.375, 1.25  # the radius of the level disc that they cover, in the same unit
GRID = np.array([4, 4, 16])  # steps in that unit for its centre, so that a slight change moves nothing


class Inside:
    """A view from each of many places, through a lens of `slopes`: the best, or that along its `forwards`."""

    def __init__(
        self,
        survey: Survey,
        eyes: np.ndarray,
        forwards: np.ndarray | None = None,
        slopes: np.ndarray = SLOPES,
        indoors: bool = False,
    ) -> None:
        seen = panoramas(survey, eyes)
        self._judged = partial(judged, sharp_angle=seen.sharp_angle(), slopes=slopes, indoors=indoors)
        self.survey, self.views = survey, self._judged(seen, forwards=forwards)

    @classmethod
    def among(cls, survey: Survey, cameras: Sequence[Camera], slopes: np.ndarray) -> "Inside":
        eyes = survey.from_world(np.array([camera.position for camera in cameras]))
        forwards = np.array([camera.world_from_camera[:, 2] for camera in cameras]) @ survey.axes
        return cls(survey, eyes, forwards, slopes)

    def look(self, eye: np.ndarray, forward: np.ndarray) -> View:
        return self._judged(panoramas(self.survey, eye[None]), forwards=forward[None])[0].fogged()

    def improve(self, views: Iterable[View], step: float) -> None:
        """Try a step along each axis from each view."""
        eyes: list[np.ndarray] = []
        for view in views:
            axes = axes_along(view.forward * (1, 1, 0), Z).T * np.array([[1], [0.5], [1]])
            eyes += list(view.eye + step * view.depth * np.vstack([axes, -axes]))
        self.views += self._judged(panoramas(self.survey, np.array(eyes)), forwards=None)

    def best(self, count: int, apart: float = 0.3) -> list[View]:
        """The best views whose places are `apart` times their depth from each other."""
        chosen: list[View] = []
        waiting = list(self.views)
        while waiting and len(chosen) < count:
            view = max(waiting, key=lambda each: each.score)
            if view.fog is None:
                view.fogged()
                continue
            chosen.append(view)
            waiting = [each for each in waiting if math.dist(each.eye, view.eye) > apart * view.depth]
        return chosen

    def search(self, finer: Survey) -> View:
        """The middle of the good views around the best. Many are nearly as good, and which wins is chance."""
        self.improve(self.best(4), 0.3)
        best = self.best(1)[0]
        eye, depth, radius = best.eye, best.depth, WIDEST
        for count, height in ROUNDS:
            eye = _snapped(eye, depth / GRID)
            self.survey = finer.thinned(ROUGH_POINTS, eye, depth)
            steps = np.arange(count)[:, None]
            disc = heading(2.4 * steps[:, 0] + count, 0) * np.sqrt(steps / count) * radius
            eyes = eye + depth * (disc + Z * height * ((2 * steps + 2) % 5 / 2 - 1))
            self.views = self._judged(panoramas(self.survey, eyes), forwards=None)
            best = max(best, self.best(1)[0], key=lambda view: view.score)
            eye, forward, depth, scatter = _middle(self.views)
            radius = min(max(3 * scatter, NARROWEST), WIDEST)
        eye = _snapped(eye, depth / 32)
        self.survey = finer.thinned(FINE_POINTS, eye, 1.5 * depth)
        best, middle = self.look(best.eye, best.forward), self.look(eye, forward)
        good = middle.score > 0.7 * best.score and middle.nearly_as_good_as(best)
        return self._stepped_back(middle if good else best)

    def _stepped_back(self, start: View) -> View:
        """Further back, if that brings in detail that the picture's edge cuts off."""
        for share in 0.5, 0.25:
            back = self.look(start.ahead(-share), start.forward)
            gains = back.share_in_frame() > start.share_in_frame() + share / 4
            full = back.coverage > start.coverage - 0.05 and back.seen.enclosed >= start.seen.enclosed
            if gains and full and back.nearly_as_good_as(start) and start.seen.reaches(back.ahead(-0.12)):
                return back
        return start


def _middle(views: list[View]) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The mean eye, direction and depth of the good views, and how far their eyes scatter, in depths.

    Scores differ between machines in their last digits, so these are rounded; the caller rounds the eye.
    """
    eyes, depths = np.array([view.eye for view in views]), np.log([view.depth for view in views])
    scores = np.array([view.scores for view in views])
    weights = (scores / (scores.max() or 1) + 1e-4) ** 4
    depth = math.exp(round(8 * np.average(depths, weights=weights.sum(axis=1))) / 8)
    forward = Z
    for sharpness in 0, 1, 2, 4:  # views that look another way count for less and less
        alike = weights * np.exp(sharpness * (LOOKS @ forward))
        forward = unit(alike.sum(axis=0) @ LOOKS)
    eye = np.average(eyes, axis=0, weights=alike.sum(axis=1))
    scatter = math.sqrt(np.average(((eyes - eye) ** 2).sum(axis=1), weights=weights.sum(axis=1)))
    return eye, unit(np.round(32 * forward)), depth, round(8 * scatter / depth) / 8


def _snapped(point: np.ndarray, step: np.ndarray | float) -> np.ndarray:
    return np.round(point / step + 0.01) * step  # a point of the search itself may lie exactly half way


def best_view(survey: Survey, indoors: bool) -> tuple[Inside, View]:
    """The search, whose `look` is now finer around its result, and its result."""
    inside = Inside(survey.thinned(ROUGH_POINTS), starts(survey.points, STARTS), indoors=indoors)
    return inside, inside.search(survey)


def starts(points: np.ndarray, count: int) -> np.ndarray:
    """Places between pairs of splats, and a few that stand back from them all."""
    pairs = np.resize(points, (2, count, 3))
    jolts = heading(np.arange(count) * 2.4, 0.3) * np.resize([0.05, 0.15, 0.4], count)[:, None]
    rings = [radius * heading(np.arange(6) * math.tau / 6 + radius, 0.25) for radius in (1.3, 2.5)]
    return np.vstack([pairs.mean(axis=0) + jolts, *rings])
