"""Where to look at a scene from, judged by what is seen. No rule depends on the scene's scale or origin."""

import math
from dataclasses import replace

import numpy as np

from splatrender.cameras.framing.centrepiece import around_centrepiece
from splatrender.cameras.framing.choice import Choice, front, raised
from splatrender.cameras.framing.inside import best_view
from splatrender.cameras.framing.outside import ELEVATIONS, Outside
from splatrender.cameras.framing.panorama import RAYS, SLOPES, panoramas
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.survey import Survey
from splatrender.cameras.framing.sweeps import pivot_and_sweep

# A scene is looked at from within if it hides this share of its splats, or has this much of a coarse fringe.
HIDDEN, FRINGE = 0.13, 6.0
SOME_FRINGE = 4.0  # without this much, one that hides splats but has no room inside is a solid object
BACKDROP = 2.2  # in a capture of one side, at least its fringe times the cover of the upper half of its view


def choose(subject: Subject, up: np.ndarray, turning: bool) -> Choice:
    if subject.sparse:
        body = subject.body
        eye = raised(body.middle - body.spread * front(up), body.middle, up, ELEVATIONS[0])
        return Choice(eye, body.middle, whole=body)
    survey = Survey(subject, up)
    outside = Outside(survey)
    relief = outside.relief()
    # A room that lacks a wall or two is a sheet too, but one that wraps around its middle.
    open_room = relief is not None and panoramas(survey, np.zeros((1, 3)))[0].enclosed
    fringe, hides = outside.fringe(), outside.hidden_share() > HIDDEN
    # Spacetime Gaussians are mostly trained on a rig that faces one way, so less evidence will do.
    uncropped = open_room or hides or fringe > (SOME_FRINGE if subject.spacetime else FRINGE)
    if (uncropped or outside.surroundings.any()) and (centrepiece := around_centrepiece(survey, turning)):
        return centrepiece
    if uncropped:
        inside, view = best_view(survey, indoors=hides or open_room)
        upper = (RAYS @ view.forward > math.cos(math.radians(40))) & (RAYS[:, 2] > view.forward[2])
        has_backdrop = fringe * view.seen.coverage[upper].mean() > BACKDROP and not view.formless()
        one_sided = fringe > SOME_FRINGE and has_backdrop
        if open_room or one_sided or (view.seen.enclosed and not view.buried()):
            forward, slopes = view.cropped() if one_sided and not hides else (view.forward, SLOPES)
            view = replace(view, forward=forward)
            pivot, sweep = pivot_and_sweep(inside, view, turning)
            eye, target = survey.to_world(np.array([view.eye, view.target]))
            return Choice(eye, target, sweep, slopes=tuple(slopes), cropped=True, pivot=pivot)
    return relief or outside.whole()
