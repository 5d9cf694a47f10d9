"""Choose whatever the user leaves open about a camera, and print it as flags."""

import math
from dataclasses import dataclass, replace

import numpy as np

from splatrender.cameras.dataset import Dataset
from splatrender.cameras.framing import training
from splatrender.cameras.framing.choice import Choice, front, raised
from splatrender.cameras.framing.fit import Fit
from splatrender.cameras.framing.looking import choose
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.upright import ranked_ups
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.viewpoint import Viewpoint, rounded, rounded_pose
from splatrender.errors import InfoNote
from splatrender.model import pose
from splatrender.model.camera import DEFAULT_UP, Camera, Vector, default_fov
from splatrender.model.drawable import Drawable
from splatrender.model.pose import unit
from splatrender.settings import Projection

WIDEST_FIT = 100.0  # a fisheye or a panorama stands where a lens of this many degrees would
ZOOM = (15.0, 75.0)  # the degrees within which a training camera is zoomed, rather than moved
CLEAR_LEAD = 3.0  # in log odds; an up direction that leads the next by less is doubtful


@dataclass(frozen=True)
class Turn:
    """What a turntable was asked for, in degrees."""

    sweep: float | None = None
    widest: float = 360.0  # a limit on a sweep that is chosen


@dataclass(frozen=True, eq=False)
class Framing:
    camera: Camera
    placed: Viewpoint  # the flags that give exactly this camera
    choice: Choice
    sweep: float
    notes: tuple[str, ...] = ()
    time: float = 0.0  # a moment at which something shows


@dataclass(frozen=True)
class Up:
    vector: Vector
    source: str  # "cameras", "file" or "splats"
    other: Vector | None = None  # the next most likely direction, where the evidence is weak

    def notes(self) -> list[str]:
        if not self.other:
            return []
        chosen, other = (Viewpoint(up=each).as_flags().split()[1] for each in (self.vector, self.other))
        return [f"up is probably {chosen}, but the splats leave doubt; if it looks wrong, try `up` {other}"]


def up_direction(subject: Subject, guide: CameraFile | None = None) -> Up:
    if guide:
        return Up(_tidy_up(training.up_of(guide)), "cameras")
    if subject.up:
        return Up(subject.up, "file")
    if subject.camera:
        return Up(_tidy_up(-subject.camera.world_from_camera[:, 1]), "file")
    if subject.sparse:
        return Up(subject.usual_ups[0], "splats", _tidy_up(-np.array(subject.usual_ups[0])))
    ups, odds = ranked_ups(subject)
    rivals = ups[(odds > odds[0] - CLEAR_LEAD) & (ups @ ups[0] < math.cos(math.radians(20)))]
    return Up(_tidy_up(ups[0]), "splats", _tidy_up(rivals[0]) if len(rivals) else None)


def find_up(drawable: Drawable) -> Up:
    """The up direction that a picture with no flags has."""
    subject = Subject(drawable)
    return up_direction(subject, training.cameras_beside(Dataset(drawable), subject)[0])


def frame(subject: Subject, asked: Viewpoint, guide: CameraFile | None, turn: Turn | None) -> Framing:
    """`asked` has a size, `guide` holds the scene's own cameras if it has any, and a still has no `turn`."""
    by_hand = bool(asked.eye and asked.target)
    found = Up(asked.up, "user") if asked.up else up_direction(subject, guide)
    if by_hand and not asked.up:
        found = _up_by_hand(found, asked, turn)
    up = unit(np.array(found.vector, float))
    choice = _first_choice(subject, asked, guide, up, turn is not None)
    sweep = 0.0 if turn is None else min(choice.sweep, turn.widest) if turn.sweep is None else turn.sweep
    if asked.projection == "equirectangular" and not asked.target:
        choice = _for_panorama(choice, up)
    adjusted = bool(asked.azimuth) or asked.elevation is not None
    if (turn or adjusted) and choice.pivot is not None:
        choice = replace(choice, target=choice.pivot)
    eye, target, fov = _fitted(moved(choice, asked, up), asked, up, sweep)
    if not (by_hand and asked.up):
        eye, target = _off_the_pole(eye, target, up, keep_eye=bool(asked.eye) and not by_hand)

    # The camera is built from the rounded numbers, so that the printed ones give the very same picture.
    short_eye, short_target = rounded_pose(eye, target)
    projection = asked.projection or "perspective"
    if asked.zoom or not asked.fov:
        fov = float(f"{_zoomed(fov, asked.zoom or 1, projection):.4g}")
    placed = Viewpoint(
        eye=asked.eye if asked.eye and np.array_equal(eye, asked.eye) else short_eye,
        target=asked.target or short_target,
        up=found.vector,
        fov=None if projection == "equirectangular" else fov,
        near=asked.near or (None if choice.near == subject.near else choice.near),
        projection=asked.projection,
    )
    assert placed.eye and placed.target
    camera = Camera.look_at(
        placed.eye,
        placed.target,
        up=found.vector,
        size=asked.size,
        fov_y_degrees=placed.fov,
        near=placed.near or subject.near,
        projection=projection,
    )
    if by_hand and not (adjusted or asked.zoom) and (asked.up or (found.vector == DEFAULT_UP and not guide)):
        return Framing(camera, placed, choice, sweep)
    time = 0.0 if turn or by_hand else subject.moment()
    flags = placed.as_flags() + (f" --sweep {sweep:g}" if turn and sweep != 360 else "")
    notes = [f"camera: {flags}", *found.notes()]
    if guide:
        notes.append(f"the camera is chosen from those in {guide.sources[0]}")
    return Framing(camera, placed, choice, sweep, tuple(map(InfoNote, notes)), time)


def _up_by_hand(found: Up, asked: Viewpoint, turn: Turn | None) -> Up:
    """A still that looks along the up direction needs another one for the top of its picture."""
    forward = unit(np.subtract(asked.target, asked.eye))  # type: ignore[arg-type]
    if turn or asked.elevation is not None or not _along(forward, np.array(found.vector)):
        return found
    top = front(np.array(DEFAULT_UP)) if _along(forward, np.array(DEFAULT_UP)) else np.array(DEFAULT_UP)
    return Up(_tidy_up(top), found.source)


def _first_choice(
    subject: Subject, asked: Viewpoint, guide: CameraFile | None, up: np.ndarray, turning: bool
) -> Choice:
    if asked.eye and asked.target:
        return Choice(np.array(asked.eye), np.array(asked.target))
    if guide:
        choice = training.choose(guide, subject, up, asked.view, turning)
    elif subject.camera:
        choice = training.own_view(subject.camera, subject)
    else:
        choice = choose(subject, up, turning and not asked.eye)
    if asked.cameras or asked.view is not None:
        return replace(choice, whole=None)
    if asked.eye:
        target = Fit(choice.whole, up, up, 0).box_centre() if choice.whole else choice.target
        if math.dist(asked.eye, target) < 0.2 * subject.cloud.spread:  # standing in it: look ahead
            target = asked.eye + subject.cloud.spread * front(up)
        return Choice(np.array(asked.eye), target)
    if asked.target:
        shift = np.array(asked.target) - choice.target if choice.whole and not choice.slopes else 0
        return replace(choice, eye=choice.eye + shift, target=np.array(asked.target), pivot=None)
    return choice


def _for_panorama(choice: Choice, up: np.ndarray) -> Choice:
    """Look level, since a tilted panorama has a wavy horizon."""
    eye = choice.eye
    if choice.whole and not choice.slopes:
        return replace(choice, eye=raised(eye, choice.target, up, 0))
    pivot = None if choice.pivot is None else raised(choice.pivot, eye, up, 0)
    return replace(choice, target=raised(choice.target, eye, up, 0), whole=None, pivot=pivot)


def moved(choice: Choice, asked: Viewpoint, up: np.ndarray) -> Choice:
    """The eye taken round the target, as `azimuth` and `elevation` ask."""
    eye, target = choice.eye, choice.target
    if asked.azimuth:
        eye = target + pose.turn(up, math.radians(asked.azimuth)) @ (eye - target)
    return replace(choice, eye=eye if asked.elevation is None else raised(eye, target, up, asked.elevation))


def _zoomed(fov: float, zoom: float, projection: Projection) -> float:
    """The lens changes and the camera stays, so that no zoom takes it through a wall."""
    if projection in ("fisheye", "equirectangular"):
        return min(max(fov / zoom, 1e-3), 360)
    return _degrees(math.tan(math.radians(fov) / 2) / zoom)


def _fitted(
    choice: Choice, asked: Viewpoint, up: np.ndarray, sweep: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The eye, the target and the field of view for this picture's shape and lens."""
    assert asked.size
    projection = asked.projection or "perspective"
    shape = np.array([asked.size[0] / asked.size[1], 1])
    fov = asked.fov or default_fov(projection)
    may_zoom = not asked.fov and projection in ("perspective", "orthographic")
    if choice.whole is None:
        if choice.slopes and may_zoom:
            fov = _degrees(_slope_like(choice, shape, bool(asked.cameras)))
        return choice.eye, choice.target, fov

    flat, slopes = projection == "orthographic", shape * math.tan(math.radians(min(fov, WIDEST_FIT)) / 2)
    direction = unit(choice.target - choice.eye)
    fit = Fit(choice.whole, direction, up, sweep)
    target = choice.target if asked.target else fit.centred_target(slopes, flat)
    if choice.slopes and may_zoom and not flat:
        seen = Fit(choice.whole, target - choice.eye, up, sweep).slopes(target, math.dist(choice.eye, target))
        if ZOOM[0] <= _degrees(seen.max()) <= ZOOM[1]:
            return choice.eye, target, _degrees((seen / shape).max())
    return target - direction * fit.distance(target, slopes, flat), target, fov


def _slope_like(choice: Choice, shape: np.ndarray, same_height: bool) -> float:
    """Half the height of a picture that shows what the choice's own camera did."""
    assert choice.slopes
    if same_height:
        return choice.slopes[1]
    if choice.cropped:
        return (choice.slopes / shape).min()
    return min(choice.slopes) / max(shape.min(), 0.5)


def _off_the_pole(
    eye: np.ndarray, target: np.ndarray, up: np.ndarray, keep_eye: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Move the eye or the target a little, if the view is along the up axis."""
    if not _along(target - eye, up):
        return eye, target
    side = math.copysign(89.8, (eye - target) @ up)
    return (eye, raised(target, eye, up, -side)) if keep_eye else (raised(eye, target, up, side), target)


def _along(direction: np.ndarray, axis: np.ndarray) -> bool:
    return bool(abs(unit(direction) @ unit(axis)) > math.sin(math.radians(89.9)))


def _tidy_up(up: np.ndarray) -> Vector:
    """An axis where it is within a degree or so of one, and otherwise three decimals."""
    return rounded(up, 0 if abs(up).max() > 0.9998 else 3)


def _degrees(slope: float) -> float:
    return min(max(2 * math.degrees(math.atan(slope)), 1e-3), 170)
