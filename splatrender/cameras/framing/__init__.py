"""Choose whatever the flags leave open about a camera, and say it as flags."""

import math
from dataclasses import dataclass, replace

import numpy as np

from splatrender.cameras.framing import training
from splatrender.cameras.framing.fit import Fit
from splatrender.cameras.framing.guessing import guess
from splatrender.cameras.framing.stance import Stance, front, raised
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.viewpoint import Viewpoint
from splatrender.errors import InfoNote
from splatrender.model.camera import DEFAULT_UP, Camera, Vector, default_fov
from splatrender.model.drawable import Drawable
from splatrender.model.pose import unit

WIDEST_FIT = 100.0  # a fisheye or a panorama stands where a lens of this many degrees would
ZOOM = (15.0, 75.0)  # the degrees within which a training camera is zoomed, rather than moved


@dataclass(frozen=True)
class Turn:
    """What a turntable was asked for, in degrees."""

    elevation: float | None = None
    sweep: float | None = None


@dataclass(frozen=True, eq=False)
class Framing:
    camera: Camera
    placed: Viewpoint  # the flags that give exactly this camera
    sweep: float
    notes: tuple[str, ...] = ()
    time: float = 0.0  # a moment at which something shows


@dataclass(frozen=True)
class Up:
    vector: Vector
    source: str  # "cameras", "file" or "splats"
    other: Vector | None = None  # the next most likely direction, where the evidence is weak


def up_direction(subject: Subject, guide: CameraFile | None = None) -> Up:
    if guide:
        return Up(_tidy_up(training.up_of(guide)), "cameras")
    return Up(subject.up, "file") if subject.up else Up(DEFAULT_UP, "splats")


def find_up(drawable: Drawable) -> Up:
    """The up direction that a picture with no flags has."""
    subject = Subject(drawable)
    guide = training.cameras_beside(drawable.sources[0], subject)[0] if drawable.sources else None
    return up_direction(subject, guide)


def frame(subject: Subject, asked: Viewpoint, guide: CameraFile | None, turn: Turn | None) -> Framing:
    """`asked` has a size, `guide` holds the scene's own cameras if it has any, and a still has no `turn`."""
    known_up = asked.up or (_tidy_up(training.up_of(guide)) if guide else subject.up)
    named_up = known_up or DEFAULT_UP
    up = unit(np.array(named_up, float))
    stance = _stance(subject, asked, guide, up)
    sweep = 0.0 if turn is None else stance.sweep if turn.sweep is None else turn.sweep
    elevation = turn.elevation if turn else None
    if asked.projection == "equirectangular" and not asked.target:
        stance = _for_panorama(stance, up)
    if elevation is not None:
        stance = replace(stance, eye=raised(stance.eye, stance.target, up, elevation))
    eye, target, fov = _fitted(stance, asked, up, sweep)
    if not (asked.eye and asked.target):
        eye, target = _off_the_pole(eye, target, up, asked)

    # The camera is built from the rounded numbers, so that the printed ones give the very same picture.
    digits = 3 - math.floor(math.log10(math.dist(eye, target) or 1))
    placed = Viewpoint(
        eye=asked.eye if asked.eye and elevation is None else _rounded(eye, digits),
        target=asked.target or _rounded(target, digits),
        up=named_up,
        fov=None if asked.projection == "equirectangular" else asked.fov or float(f"{fov:.3g}"),
        near=asked.near or (None if stance.near == subject.near else stance.near),
        projection=asked.projection,
    )
    assert placed.eye and placed.target
    camera = Camera.look_at(
        placed.eye,
        placed.target,
        up=named_up,
        size=asked.size,
        fov_y_degrees=placed.fov,
        near=placed.near or subject.near,
        projection=asked.projection or "perspective",
    )
    if asked.eye and asked.target and (asked.up or not guide):
        return Framing(camera, placed, sweep)
    notes = [f"camera: {placed.as_flags()}" + (f" --sweep {sweep:g}" if turn and sweep != 360 else "")]
    if guide:
        notes.append(f"the camera is chosen from those in {guide.sources[0]}")
    elif not known_up:
        notes.append("the file does not say which way is up; if it looks wrong, set --up (often y or z)")
    return Framing(camera, placed, sweep, tuple(map(InfoNote, notes)))


def _stance(subject: Subject, asked: Viewpoint, guide: CameraFile | None, up: np.ndarray) -> Stance:
    if asked.eye and asked.target:
        return Stance(np.array(asked.eye), np.array(asked.target))
    stance = training.stance_of(guide, subject, up, asked.view) if guide else guess(subject, up)
    if asked.cameras or asked.view is not None:
        return replace(stance, whole=None)
    if asked.eye:
        target = Fit(stance.whole, up, up, 0).box_centre() if stance.whole else stance.target
        if math.dist(asked.eye, target) < 0.2 * subject.cloud.spread:  # standing in it: look ahead
            target = asked.eye + subject.cloud.spread * front(up)
        return Stance(np.array(asked.eye), target)
    if asked.target:
        moved = np.array(asked.target) - stance.target if stance.whole and not stance.slopes else 0
        return replace(stance, eye=stance.eye + moved, target=np.array(asked.target))
    return stance


def _for_panorama(stance: Stance, up: np.ndarray) -> Stance:
    """Look level, since a tilted panorama has a wavy horizon."""
    if stance.whole and not stance.slopes:
        return replace(stance, eye=raised(stance.eye, stance.target, up, 0))
    eye = stance.eye if stance.hub is None else stance.hub
    return replace(
        stance, eye=eye, target=eye + raised(stance.target - stance.eye, np.zeros(3), up, 0), whole=None
    )


def _fitted(
    stance: Stance, asked: Viewpoint, up: np.ndarray, sweep: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The eye, the target and the field of view for this picture's shape and lens."""
    assert asked.size
    projection = asked.projection or "perspective"
    shape = np.array([asked.size[0] / asked.size[1], 1])
    fov = asked.fov or default_fov(projection)
    may_zoom = not asked.fov and projection in ("perspective", "orthographic")
    if stance.whole is None:
        if stance.slopes and may_zoom:
            fov = _degrees(_slope_like(stance, shape, bool(asked.cameras)))
        return stance.eye, stance.target, fov

    flat, slopes = projection == "orthographic", shape * math.tan(math.radians(min(fov, WIDEST_FIT)) / 2)
    direction = unit(stance.target - stance.eye)
    fit = Fit(stance.whole, direction, up, sweep)
    target = stance.target if asked.target else fit.centred_target(slopes, flat)
    if stance.slopes and may_zoom and not flat:
        seen = Fit(stance.whole, target - stance.eye, up, sweep).slopes(target, math.dist(stance.eye, target))
        if ZOOM[0] <= _degrees(seen.max()) <= ZOOM[1]:
            return stance.eye, target, _degrees((seen / shape).max())
    return target - direction * fit.distance(target, slopes, flat), target, fov


def _slope_like(stance: Stance, shape: np.ndarray, same_height: bool) -> float:
    """Half the height of a picture that shows what the stance's own camera did."""
    assert stance.slopes
    if same_height:
        return stance.slopes[1]
    if stance.sweep < 360:  # nothing was captured beyond its edges
        return (stance.slopes / shape).min()
    return min(stance.slopes) / max(shape.min(), 0.5)


def _off_the_pole(
    eye: np.ndarray, target: np.ndarray, up: np.ndarray, asked: Viewpoint
) -> tuple[np.ndarray, np.ndarray]:
    """Move whichever point we chose ourselves, if the view is along the up axis."""
    if abs(unit(target - eye) @ up) < math.sin(math.radians(89.9)):
        return eye, target
    side = math.copysign(89.8, (eye - target) @ up)
    return (eye, raised(target, eye, up, -side)) if asked.eye else (raised(eye, target, up, side), target)


def _tidy_up(up: np.ndarray) -> Vector:
    """An axis where it is within a degree or so of one, and otherwise three decimals."""
    return _rounded(up, 0 if abs(up).max() > 0.9998 else 3)


def _rounded(point: np.ndarray, digits: int) -> Vector:
    x, y, z = (round(value, digits) + 0.0 for value in point.tolist())
    return x, y, z


def _degrees(slope: float) -> float:
    return min(max(2 * math.degrees(math.atan(slope)), 1e-3), 170)
