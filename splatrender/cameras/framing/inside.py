"""Stand at many places within a scene, and find the view with the most fine detail and nothing in the way."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from splatrender.cameras.framing.choice import heading
from splatrender.cameras.framing.panorama import SLOPES, STILL_GOOD, View, panoramas
from splatrender.cameras.framing.survey import Survey, Z
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along, unit

STARTS = 48
ROUGH_POINTS = 10_000  # enough to tell the good places from the poor ones
# In each round of the search: how many places are moved, and by what share of their depth.
ROUNDS = ((6, 0.3), (5, 0.25), (4, 0.2))


class Inside:
    """The best view from each of many places. `slopes` are the half-width and half-height of the lens.

    A thin wall looks as fine from outside, so `indoors` an enclosed place is preferred.
    """

    def __init__(
        self, survey: Survey, eyes: np.ndarray, slopes: np.ndarray = SLOPES, indoors: bool = False
    ) -> None:
        self.survey, self._slopes, self._indoors = survey, slopes, indoors
        seen = panoramas(survey, eyes)
        # What counts as sharp follows the scene, so that a coarser level of detail changes nothing.
        coverage, angles = np.array([each.finest_angle() for each in seen]).T
        self._sharp_angle = 1.8 * math.exp(np.quantile(angles[coverage >= 0.7 * coverage.max()], 0.2))
        self.views = [View(each, self._sharp_angle, indoors=indoors) for each in seen]

    @classmethod
    def along(cls, survey: Survey, eyes: np.ndarray, forwards: np.ndarray, slopes: np.ndarray) -> "Inside":
        """These views alone."""
        inside = cls(survey, eyes, slopes)
        pairs = zip(inside.views, forwards, strict=True)
        inside.views = [View(view.seen, inside._sharp_angle, forward, slopes) for view, forward in pairs]
        return inside

    @classmethod
    def among(cls, survey: Survey, cameras: Sequence[Camera], slopes: np.ndarray) -> "Inside":
        eyes = survey.from_world(np.array([camera.position for camera in cameras]))
        forwards = np.array([camera.world_from_camera[:, 2] for camera in cameras]) @ survey.axes
        return cls.along(survey, eyes, forwards, slopes)

    def look(self, eye: np.ndarray, forward: np.ndarray) -> View:
        return View(
            panoramas(self.survey, eye[None])[0], self._sharp_angle, forward, self._slopes, self._indoors
        ).fogged()

    def improve(self, views: Iterable[View], step: float) -> None:
        """Try a step along each axis from each view."""
        eyes: list[np.ndarray] = []
        for view in views:
            axes = axes_along(view.forward * (1, 1, 0), Z).T * np.array([[1], [0.5], [1]])
            eyes += list(view.eye + step * view.depth * np.vstack([axes, -axes]))
        seen = panoramas(self.survey, np.array(eyes))
        self.views += [View(each, self._sharp_angle, indoors=self._indoors) for each in seen]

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
        """Look ever nearer to the best places. The final view is checked in a `finer` survey."""
        for count, step in ROUNDS:
            self.improve(self.best(count), step)
        best = self.best(1)[0]
        self.survey = finer
        best, middle = self.look(best.eye, best.forward), self.look(*self._amid_equals(best))
        good = middle.score > STILL_GOOD * best.score and middle.nearly_as_good_as(best)
        return self._stepped_back(middle if good else best)

    def _amid_equals(self, best: View) -> tuple[np.ndarray, np.ndarray]:
        """The mean eye and direction of the good views of the same things. Which of them wins is chance."""
        scores = np.array([view.score / best.score for view in self.views])
        eyes, targets, forwards = np.array([(v.eye, v.target, v.forward) for v in self.views]).swapaxes(0, 1)
        crowds = np.exp(-(((eyes[:, None] - eyes) / (0.2 * best.depth)) ** 2).sum(axis=2)).sum(axis=1)
        eye, target, forward = best.eye, best.target, best.forward
        grid = best.depth / 32  # the scores differ between machines in their last digits
        for _ in range(3):
            alike = (np.linalg.norm(targets - target, axis=1) < best.depth) & (forwards @ forward > 1e-3)
            weights = scores**3 / crowds * alike + 1e-30
            eye, target = np.round(np.average([eyes, targets], axis=1, weights=weights) / grid) * grid
            forward = unit(target - eye)
        return eye, forward

    def _stepped_back(self, start: View) -> View:
        """Further back, for as long as that brings in detail that the picture's edge cuts off."""
        view = start
        for share in 0.15, 0.3, 0.5:
            back = self.look(start.eye - share * start.depth * start.forward, start.forward)
            gains = back.share_in_frame() > view.share_in_frame() + 0.04
            full = back.coverage > start.coverage - 0.05
            if not (gains and full and back.nearly_as_good_as(start) and view.seen.reaches(back.eye)):
                break
            view = back
        return view


def best_view(survey: Survey, indoors: bool) -> tuple[Inside, View]:
    """The search, whose `look` now uses the whole survey, and its result."""
    inside = Inside(survey.thinned(ROUGH_POINTS), starts(survey.points, STARTS), indoors=indoors)
    return inside, inside.search(survey)


def starts(points: np.ndarray, count: int) -> np.ndarray:
    """Places between pairs of splats, and a few that stand back from them all."""
    rows = np.arange(2 * count) * (len(points) // (2 * count) or 1) % len(points)
    jolts = heading(np.arange(count) * 2.4, 0.3) * np.resize([0.05, 0.15, 0.4], count)[:, None]
    rings = [radius * heading(np.arange(6) * math.tau / 6 + radius, 0.25) for radius in (1.3, 2.5)]
    return np.vstack([points[rows].reshape(2, count, 3).mean(axis=0) + jolts, *rings])
