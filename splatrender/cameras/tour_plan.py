"""A film of a capture with no camera work at all, as keyframes that a person can refine."""

import math
from dataclasses import dataclass, replace

import numpy as np

from splatrender.cameras.framing import Framing, Turn, moved, training
from splatrender.cameras.framing.choice import Choice
from splatrender.cameras.framing.cloud import Cloud
from splatrender.cameras.framing.fit import FILL, Fit
from splatrender.cameras.framing.outside import finest_detail
from splatrender.cameras.framing.survey import Survey
from splatrender.cameras.keyframes import Key, Keyframes
from splatrender.cameras.planner import Planner, Time
from splatrender.cameras.plans import Plan, plan_animation
from splatrender.cameras.readers.camera_file import DEFAULT_FPS
from splatrender.cameras.tour_route import Route
from splatrender.cameras.viewpoint import Viewpoint, rounded_pose
from splatrender.errors import InfoNote, UsageError
from splatrender.model.camera import default_fov
from splatrender.model.drawable import Drawable
from splatrender.model.pose import turn, unit

DEFAULT_SECONDS = 20.0
LONGEST = 3600.0
DEGREES_A_SECOND = 6.0  # around an object
CLOSENESS = (0, 0.3, 0.65, 0.95, 1, 0.95, 0.65, 0.3, 0)  # of each key, from the whole to the detail
MAGNIFICATION = 2.2
TOUR_FILL = 0.98  # a moving picture needs less of a margin than a still
FEWEST_CAMERAS, MOST_CAMERAS = 4, 200  # of a route


@dataclass(frozen=True, eq=False, kw_only=True)
class Tour(Plan):
    keyframes: Keyframes  # as a shot file holds them


def plan_tour(
    scene: Drawable,
    viewpoint: Viewpoint,
    *,
    seconds: float | None = None,
    fps: float | None = None,
    time: Time = None,
    even: bool = False,
) -> Tour:
    """Link the good views of a place, or go from the whole of an object to a detail and back."""
    seconds = DEFAULT_SECONDS if seconds is None else seconds
    if not 0.1 <= seconds <= LONGEST:
        raise UsageError(f"`seconds` is {seconds:g}, but a tour lasts from 0.1 to {LONGEST:g}")
    if viewpoint.file and viewpoint.file.keyframes:
        raise UsageError("`cameras` is a shot that is already directed; film it with animate")
    flat = replace(viewpoint, projection=None, fov=None) if viewpoint.projection else viewpoint
    planner = Planner(scene, flat, time, even)
    framing = planner.framed(Turn(widest=min(DEGREES_A_SECOND * seconds, 360)))
    keys = _keys(planner, framing, seconds)
    if time is not None:
        first, last = planner.span
        keys = [replace(key, time=first + (last - first) * (key.at or 0) / seconds) for key in keys]
    keyframes = Keyframes(
        [_rounded(key) for key in keys], framing.placed.up, fps or DEFAULT_FPS, near=framing.camera.near
    )
    lens = Viewpoint(projection=viewpoint.projection, fov=viewpoint.fov if viewpoint.projection else None)
    size = viewpoint.size if viewpoint.projection else framing.camera.size
    plan = plan_animation(scene, replace(lens, size=size), keyframes=keyframes, one_size=True, even=even)
    cuts = sum(key.cut for key in keys)
    notes = [note for note in planner.notes if not note.startswith("camera: ")]
    summary = f"tour: {len(keys)} keys and {cuts} cut{'s' * (cuts != 1)}; `save_shot` writes them"
    plan = replace(
        plan, notes=(*notes, InfoNote(summary), *plan.notes), sources=planner.dataset.files(planner.file)
    )
    return Tour(**vars(plan), keyframes=keyframes)


def _keys(planner: Planner, framing: Framing, seconds: float) -> list[Key]:
    asked, choice = planner.viewpoint, framing.choice
    up = unit(np.array(framing.placed.up, float))
    by_hand = asked.eye or asked.target or asked.view is not None
    guide = None if by_hand else planner.file or planner.beside
    cameras = training.aimed(training.cameras_of(guide, MOST_CAMERAS)) if guide else []
    if by_hand or choice.whole or (len(cameras) < FEWEST_CAMERAS if guide else choice.pivot is None):
        whole = None if by_hand or guide else choice.whole
        return _whole_to_detail(Survey(planner.subject, up), framing, seconds, whole)
    keys = []
    for key in Route(planner.subject, up, framing.camera, cameras).keys(seconds):
        # In a place the camera turns on the spot, since there is no room to go round anything.
        turned = moved(Choice(np.array(key.eye), np.array(key.target)), asked, up)
        target = key.eye + turned.target - turned.eye
        keys.append(replace(key, target=tuple(target), fov=framing.placed.fov))
    return keys


def _whole_to_detail(survey: Survey, framing: Framing, seconds: float, whole: Cloud | None) -> list[Key]:
    """An arc past the front, closest in its middle. The eye nears a `whole` object, or else just zooms."""
    camera, up, centre = framing.camera, survey.axes[:, 2], np.array(framing.placed.target)
    detail = finest_detail(survey, camera, 1 - 1 / MAGNIFICATION if framing.choice.cropped else 1)
    arm, distance = camera.position - centre, math.dist(camera.position, detail)
    nearest = distance
    slope = math.tan(math.radians(framing.placed.fov or default_fov("perspective")) / 2)
    if whole:  # it stays outside the ball that holds the object
        nearest = min(max(1.1 * whole.quantile(whole.distances(detail), 0.995), distance / 2), distance)
        slope *= _share_at_ends(whole, framing, up) * FILL / TOUR_FILL
    keys = []
    for along, closeness in zip(np.linspace(0, 1, len(CLOSENESS)), CLOSENESS, strict=True):
        magnification = MAGNIFICATION**closeness
        # The target moves as fast as the picture's edge does, so the picture stays within the whole one.
        target = centre + (detail - centre) * (1 - 1 / magnification) / (1 - 1 / MAGNIFICATION)
        turned = turn(up, math.radians(framing.sweep) * (along - 0.5)) @ arm
        eye = target + turned * (nearest / math.hypot(*arm)) ** closeness if whole else centre + turned
        fov = 2 * math.degrees(math.atan(slope / magnification * (distance / nearest) ** closeness))
        keys.append(Key(tuple(eye), tuple(target), along * seconds, fov))
    return keys


def _share_at_ends(whole: Cloud, framing: Framing, up: np.ndarray) -> float:
    """The first and last frames hold the object. That may take a narrower lens than the whole arc."""
    centre = np.array(framing.placed.target)
    forward = centre - framing.camera.position

    def lens(degrees: float, sweep: float) -> float:
        fit = Fit(whole, turn(up, math.radians(degrees)) @ forward, up, sweep)
        return float((fit.slopes(centre, math.hypot(*forward)) / framing.camera.size).max())

    return max(lens(-framing.sweep / 2, 0), lens(framing.sweep / 2, 0)) / lens(0, framing.sweep)


def _rounded(key: Key) -> Key:
    eye, target = rounded_pose(key.eye, key.target)
    return replace(
        key, eye=eye, target=target, at=round(float(key.at or 0), 4), fov=key.fov and float(f"{key.fov:.3g}")
    )
