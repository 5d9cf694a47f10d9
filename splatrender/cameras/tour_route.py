"""A tour's way through a place: takes that link good views through free space, with cuts between them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from splatrender.cameras.framing.inside import Inside, starts
from splatrender.cameras.framing.panorama import View, panoramas
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.survey import Survey, Z
from splatrender.cameras.keyframes import Key, Keyframes
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along, turn

POINTS = 80_000  # a tour can afford a finer proxy than a still
STARTS = 160
ROUNDS = ((24, 0.25), (16, 0.15), (10, 0.08))
MOST_STOPS = 60

SPEED = 0.14  # of the view's depth, each second
TURN_RATE = math.radians(13)
SHORTEST_LEG, LONGEST_LEG, DRIFT = 2.0, 7.0, 4.0  # seconds
LONGEST_TAKE = 0.45  # of the tour, so that a large place is not filmed in one room
CHECK_EVERY = 0.3  # seconds
ATTEMPTS = 6  # at linking a stop to another
DULLEST = 0.33  # of the best view's score


@dataclass(frozen=True, eq=False)
class Stop:
    view: View
    seconds: float = 0.0  # that it takes to come here from the stop before


class Route:
    def __init__(self, subject: Subject, up: np.ndarray, lens: Camera, cameras: Sequence[Camera]) -> None:
        """With `cameras`, the stops are among them and the way stays near them."""
        self._survey = survey = Survey(subject, up, subject.proxy_of(POINTS))
        self._trained = np.array([survey.from_world(camera.position) for camera in cameras])
        slopes = np.divide(lens.size, lens.focal) / 2
        if cameras:
            self._inside = inside = Inside.among(survey, cameras, slopes)
        else:
            indoors = panoramas(survey, survey.from_world(lens.position[None]))[0].enclosed
            self._inside = inside = Inside(survey, starts(survey.points, STARTS), None, slopes, indoors)
            for count, step in ROUNDS:
                inside.improve(inside.best(count), step)
        best, *rest = inside.best(MOST_STOPS, apart=0.16)
        self._best = best
        if not best.seen.enclosed and not cameras:  # it was captured from one side
            rest = [view for view in rest if view.forward @ best.forward > 0.5]
        self._unused = [best, *(view for view in rest if self._good(view))]
        self._shown: list[View] = []

    def keys(self, seconds: float) -> list[Key]:
        takes: list[list[Stop]] = []
        while self._unused and (left := seconds - sum(map(_length, takes))) > min(
            SHORTEST_LEG, 0.99 * seconds
        ):
            if take := self._take(left, max(LONGEST_TAKE * seconds, DRIFT)):
                takes.append(take)
        takes = takes or [[Stop(self._shown[0]), Stop(self._shown[0], seconds)]]
        pace, start = seconds / sum(map(_length, takes)), 0.0
        keys: list[Key] = []
        for take in takes:
            for index, key in enumerate(_keys(take)):
                eye, target = (tuple(self._survey.to_world(np.array(each))) for each in (key.eye, key.target))
                keys.append(Key(eye, target, pace * (start + (key.at or 0)), cut=bool(keys) and not index))
            start += _length(take)
        return keys

    def _take(self, left: float, longest: float) -> list[Stop] | None:
        """From the best view that is not yet shown, on through others for as long as there is a way."""
        take = [Stop(max(self._unused, key=self._worth))]
        self._show(take[0].view)
        while (room := min(left, longest) - _length(take)) >= SHORTEST_LEG:
            legs = [Stop(view, _seconds(take[-1].view, view)) for view in self._unused]
            legs = [leg for leg in legs if SHORTEST_LEG <= leg.seconds <= min(LONGEST_LEG, 1.15 * room)]
            legs.sort(key=lambda leg: -self._worth(leg.view))
            leg = next((leg for leg in legs[:ATTEMPTS] if self._clear([*take, leg])), None)
            if leg is None:
                break
            take.append(leg)
            self._show(leg.view)
        if len(take) > 1:
            return take
        return next(filter(self._clear, self._drifts(take[0].view, min(DRIFT, left))), None)

    def _drifts(self, view: View, seconds: float) -> Iterator[list[Stop]]:
        """Short moves through a view that leads to no other: arcs about its target, and pushes toward it."""
        ahead = axes_along(view.forward * (1, 1, 0), Z)[:, 2]
        for share in (0.6, 0.3, 0.1):
            length = share * SPEED * seconds
            arms = [turn(Z, side * length / 2) @ view.forward for side in (-1, 1)]
            arc = [(view.target - view.depth * arm, arm) for arm in arms]
            push = [(view.eye + part * length * view.depth * ahead, view.forward) for part in (0, 0.7)]
            for first, last in arc, push:
                yield [Stop(self._inside.look(*first)), Stop(self._inside.look(*last), seconds)]

    def _clear(self, take: list[Stop]) -> bool:
        """Whether every frame is good on the last leg, and on the one before, whose curve it changes."""
        keys = _keys(take)
        path, before = Keyframes(keys, (0, 0, 1)).path, None
        start = keys[max(len(keys) - 3, 0)].at or 0
        for second in np.linspace(path.duration, start, 2 + int((path.duration - start) / CHECK_EVERY)):
            pose = path.pose(second)
            view = self._inside.look(pose.eye, pose.axes[:, 2])
            if not self._good(view) or (before and not before.seen.reaches(view.eye)):
                return False
            before = view
        return True

    def _good(self, view: View) -> bool:
        strays = (
            len(self._trained) and np.linalg.norm(self._trained - view.eye, axis=1).min() > 0.2 * view.depth
        )
        outside = self._best.seen.enclosed and not view.seen.enclosed  # thin walls look fine from both sides
        worthwhile = view.nearly_as_good_as(self._best) and view.score >= DULLEST * self._best.score
        return worthwhile and not (strays or outside)

    def _show(self, view: View) -> None:
        self._unused.remove(view)
        self._shown.append(view)

    def _worth(self, view: View) -> float:
        """Its score, less for each view already shown of the same things or the same room."""
        worth = view.score
        for other in self._shown:
            apart = min(math.dist(view.ahead(share), other.ahead(share)) for share in (0.5, 1))
            worth *= 1 - 0.6 * math.exp(-((apart / other.depth) ** 2))
        return worth


def _seconds(start: View, end: View) -> float:
    """How long an unhurried camera takes from one view to another."""
    angle = math.acos(min(max(start.forward @ end.forward, -1), 1))
    return max(math.dist(start.eye, end.eye) / (SPEED * (start.depth + end.depth) / 2), angle / TURN_RATE)


def _length(take: list[Stop]) -> float:
    return sum(stop.seconds for stop in take)


def _keys(take: list[Stop]) -> list[Key]:
    times = np.cumsum([stop.seconds for stop in take]).tolist()
    return [
        Key(tuple(stop.view.eye), tuple(stop.view.target), at) for stop, at in zip(take, times, strict=True)
    ]
