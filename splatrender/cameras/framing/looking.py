"""Where to look at a scene from, judged by what is seen. No rule depends on the scene's scale or origin."""

import math

import numpy as np

from splatrender.cameras.framing.choice import Choice, front, raised
from splatrender.cameras.framing.inside import RAYS, Inside, View, starts
from splatrender.cameras.framing.outside import ELEVATIONS, Outside
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.survey import Survey

HIDDEN = 0.13  # a scene that hides this share of its splats from outside is a place
COARSE = 5.0  # one that is this coarse and ragged from outside may be a place, or a capture of one side
BACKDROP = 0.55  # it is, if this much of the upper half of its best view is covered


def choose(subject: Subject, up: np.ndarray, turning: bool) -> Choice:
    if subject.sparse:
        body = subject.body
        eye = raised(body.middle - body.spread * front(up), body.middle, up, ELEVATIONS[0])
        return Choice(eye, body.middle, whole=body)
    survey = Survey(subject, up)
    outside = Outside(survey)
    if place := way_in(survey, outside):
        inside, view = place
        return inside.choice(view, turning)
    return outside.relief() or outside.whole()


def way_in(survey: Survey, outside: Outside) -> tuple[Inside, View, starts] | None:
    """The best view from within, unless the scene is an object, which looks better from outside."""
    hides = outside.hidden_share() > HIDDEN
    if not hides and outside.coarseness() * (1 + 3 * outside.raggedness()) < COARSE:
        return None
    inside = Inside(survey, starts(survey.points))
    view = inside.search()
    upper = (RAYS @ view.forward > math.cos(math.radians(40))) & (RAYS[:, 2] > view.forward[2])
    backdrop = view.seen.coverage[upper].mean() > BACKDROP
    return (inside, view) if hides or backdrop or view.seen.enclosed else None
