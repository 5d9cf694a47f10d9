"""Where to look at a scene from, judged by what is seen. No rule depends on the scene's scale or origin."""

import math

import numpy as np

from splatrender.cameras.framing.centrepiece import around_centrepiece
from splatrender.cameras.framing.choice import Choice, front, raised
from splatrender.cameras.framing.inside import RAYS, Inside, Panorama, View, starts
from splatrender.cameras.framing.outside import ELEVATIONS, Outside
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.survey import Survey

HIDDEN = 0.13  # a scene that hides this share of its splats from outside is a place
COARSE = 6.0  # one that is this coarse and ragged from outside may be a place, or a capture of one side
BACKDROP = 0.55  # it is, if this much of the upper half of its best view is covered


def choose(subject: Subject, up: np.ndarray, turning: bool) -> Choice:
    if subject.sparse:
        body = subject.body
        eye = raised(body.middle - body.spread * front(up), body.middle, up, ELEVATIONS[0])
        return Choice(eye, body.middle, whole=body)
    survey = Survey(subject, up)
    outside = Outside(survey)
    relief = outside.relief()
    # A room that lacks a wall or two is a sheet too, but one that wraps around its middle.
    indoors = outside.hidden_share() > HIDDEN or (relief and Panorama(survey, np.zeros(3)).enclosed)
    uncropped = indoors or outside.coarseness() * (1 + 3 * outside.raggedness()) > COARSE
    if (uncropped or outside.surroundings.any()) and (centrepiece := around_centrepiece(survey, turning)):
        return centrepiece
    if uncropped:
        inside = Inside(survey, starts(survey.points))
        view = inside.search()
        if indoors or view.seen.enclosed or _has_backdrop(view):
            return inside.choice(view, turning)
    return relief or outside.whole()


def _has_backdrop(view: View) -> bool:
    upper = (RAYS @ view.forward > math.cos(math.radians(40))) & (RAYS[:, 2] > view.forward[2])
    return bool(view.seen.coverage[upper].mean() > BACKDROP)
