"""What a scene's own cameras tell: which way is up, where they stood, and how far round they went."""

import math
from dataclasses import replace

import numpy as np

from splatrender.cameras import views
from splatrender.cameras.dataset import Dataset
from splatrender.cameras.framing.choice import Choice, bearings
from splatrender.cameras.framing.inside import FINE_POINTS, Inside
from splatrender.cameras.framing.panorama import SLOPES
from splatrender.cameras.framing.selection import quantiles
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.survey import Survey
from splatrender.cameras.framing.sweeps import SMALLEST_SWAY, pivot_and_sweep, sway
from splatrender.cameras.readers import dataparser
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.errors import SplatError
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along, unit

MOST_VIEWS = 1000  # a longer file is thinned
OWN_SWEEP, LONE_SWEEP = 10.0, 20.0
WIDEST_SLOPE = 2.0
MOST_LOOKS = 48  # cameras whose views are compared
CLEARLY_BETTER = 1.15  # than the view of a typical camera


def cameras_beside(dataset: Dataset, subject: Subject) -> tuple[CameraFile | None, list[str]]:
    """The first of the dataset's camera files that looks at the scene, and notes on those passed over."""
    notes = []
    for path in dataset.paths:
        try:
            file = dataset.cameras(path)
        except SplatError as error:
            if path.name != "settings.json":  # which any program may have
                notes.append(f"not used for framing: {error}")
            continue
        if not file.training and not file.start:
            continue
        if lacks_dataparser(file, subject) and not dataset.training.gsplat:
            notes.append(f"not used for framing: {path}: it needs the run's {dataparser.FILE_NAME} beside it")
        elif looks_at(file, subject):
            return file, [*notes, *file.notes]
        else:
            notes.append(f"not used for framing: {path}: its cameras do not look at this scene")
    return None, notes


def lacks_dataparser(file: CameraFile, subject: Subject) -> bool:
    """Only nerfstudio marks its exports as +Z up, and it moves the world of all but Blender's cameras."""
    return subject.up == (0, 0, 1) and file.original_from_world is not None and "Blender" not in file.format


def looks_at(file: CameraFile, subject: Subject) -> bool:
    """Whether most of the cameras have some of the scene in view, and as more than a speck."""
    verdicts = []
    for camera in cameras_of(file, 16):
        size = subject.rough.spread / (math.dist(subject.rough.middle, camera.position) or 1e-30)
        share = subject.share_in_view(camera.unchecked_replace(near=subject.near))
        verdicts.append(share > 0.02 and size > 0.02 * min(_slopes(camera)))
    return 2 * sum(verdicts) >= len(verdicts)


def up_of(file: CameraFile) -> np.ndarray:
    """The way that the cameras' tops point, once their tilt toward the subject is taken out."""
    if file.up:
        return np.array(file.up)
    axes = np.array([camera.world_from_camera for camera in cameras_of(file)])
    tops = -axes[:, :, 1].mean(axis=0)
    tops = unit(tops) if math.hypot(*tops) > 1e-3 else -axes[0, :, 1]
    # People hold a camera level, so up is square to every camera's right. Where the cameras all face one
    # way that leaves a choice: an axis of the world if one fits exactly, or else the nearest to their tops.
    rights = axes[:, :, 0]
    exact = np.where(abs(rights).max(axis=0) < 1e-4, tops, 0)
    if abs(exact).max() > 0.3:
        return np.sign(exact) * np.eye(3)[abs(exact).argmax()]
    misfit = rights.T @ rights / len(rights) + 0.01 * (np.eye(3) - np.outer(tops, tops))
    values, vectors = np.linalg.eigh(misfit)
    level = vectors[:, 0] * math.copysign(1, vectors[:, 0] @ tops)
    return level if values[0] < 0.05 and level @ tops > 0.3 else tops


def choose(
    file: CameraFile, subject: Subject, up: np.ndarray, view: str | int | None, turning: bool
) -> Choice:
    """Start at one of the cameras, and sweep only as far round as the others saw the same target."""
    cameras = cameras_of(file)
    positions, forwards = _rays(cameras)
    meeting = _meeting_point(cameras)

    def from_camera(start: Camera) -> Choice:
        forward = start.world_from_camera[:, 2]
        depth = 0.0 if meeting is None else forward @ (meeting - start.position)
        depth = depth if depth > 0 else start.focus or subject.distance_from(start)
        target = start.position + forward * depth
        arms = positions - target
        facing = -(arms * forwards).sum(axis=1) > math.cos(math.radians(40)) * np.linalg.norm(arms, axis=1)
        sweep = _sweep(np.vstack([start.position - target, arms[facing]]), up)
        body = subject.body
        circled = body.share(body.distances(target) < 0.9 * math.dist(target, start.position)) > 0.99
        framed = body.share_in_view(start.unchecked_replace(near=subject.near)) > 0.97
        is_object = (framed and start.projection != "equirectangular") or (sweep == 360 and circled)
        if len(cameras) == 1:
            sweep = 360.0 if is_object else LONE_SWEEP
        whole, near = body if is_object else None, views.near_plane(file, start, subject)
        width, height = _slopes(start)
        if sweep < 360:  # beside an upright photograph lies what its neighbours saw
            width = max(width, 1.25 * height)
        return Choice(start.position, target, sweep, whole, (width, height), cropped=sweep < 360, near=near)

    if view is not None:
        return from_camera(file.shots[views.pick(file, view)].camera)
    typical = _central(positions, forwards) if meeting is None else _typical(positions - meeting, up)
    choice = from_camera(cameras[typical])
    if choice.whole or subject.sparse or len(cameras) == 1 or (meeting is not None and choice.sweep == 360):
        return choice

    # In a place, or before one side of a thing, some cameras have a far better view than others.
    few = aimed([cameras[typical], *cameras_of(file, MOST_LOOKS)])
    inside = Inside.among(Survey(subject, up).thinned(FINE_POINTS), few, SLOPES)
    best = inside.best(1)[0]
    if best.score < CLEARLY_BETTER * inside.views[0].fogged().score:
        best = inside.views[0]
    choice = from_camera(few[inside.views.index(best)])
    if not best.seen.enclosed:
        pivot = inside.survey.from_world(choice.target)
        return replace(choice, sweep=min(choice.sweep, sway(inside, best, pivot))) if turning else choice
    pivot, sweep = pivot_and_sweep(inside, best, turning)
    return replace(choice, sweep=sweep, pivot=pivot)


def aimed(cameras: list[Camera]) -> list[Camera]:
    """Each turned to the point that they all face, if any, so that a cropped picture keeps its subject."""
    meeting = _meeting_point(cameras)
    if meeting is None:
        return cameras
    turned = [axes_along(meeting - each.position, -each.world_from_camera[:, 1]) for each in cameras]
    return [
        camera.unchecked_replace(world_from_camera=axes)
        if axes[:, 2] @ camera.world_from_camera[:, 2] > 0.85
        else camera
        for camera, axes in zip(cameras, turned, strict=True)
    ]


def own_view(camera: Camera, subject: Subject) -> Choice:
    """The one view that a scene file states, from which a turntable only sways a little."""
    depth = camera.focus or subject.distance_from(camera)
    target = camera.position + camera.world_from_camera[:, 2] * depth
    return Choice(camera.position, target, OWN_SWEEP, None, _slopes(camera), cropped=True)


def cameras_of(file: CameraFile, most: int = MOST_VIEWS) -> list[Camera]:
    """Its start view, or else its views at even steps."""
    shots = [file.start] if file.start else file.shots
    return [shot.camera for shot in shots[:: -(-len(shots) // most)]]


def _rays(cameras: list[Camera]) -> tuple[np.ndarray, np.ndarray]:
    """Their positions, and the directions in which they look."""
    positions = np.array([camera.position for camera in cameras])
    return positions, np.array([camera.world_from_camera[:, 2] for camera in cameras])


def _slopes(camera: Camera) -> tuple[float, float]:
    height = math.tan(math.radians(min(camera.fov_y_degrees, 179)) / 2)
    width = height * camera.size[0] / camera.size[1]
    narrowing = min(1, WIDEST_SLOPE / max(width, height))
    return width * narrowing, height * narrowing


def _meeting_point(cameras: list[Camera]) -> np.ndarray | None:
    """The point nearest to every camera's axis, if the cameras do turn toward one."""
    positions, forwards = _rays(cameras)
    across = np.eye(3) - forwards[:, :, None] * forwards[:, None, :]
    if np.linalg.eigvalsh(across.mean(axis=0))[0] < 0.03:  # within some 10 degrees of parallel
        return None
    point = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, positions))
    offsets = point - positions
    facing = (offsets * forwards).sum(axis=1) > 0.85 * np.linalg.norm(offsets, axis=1)
    return point if facing.mean() > 0.6 else None


def _typical(arms: np.ndarray, up: np.ndarray) -> int:
    """Of the cameras at a usual height and distance: the first of a full circle, or the middle of an arc."""
    distances = np.linalg.norm(arms, axis=1) + 1e-300
    heights, sizes = np.arcsin((arms @ up / distances).clip(-1, 1)), np.log(distances)
    usual_height = np.clip(math.radians(20), *quantiles(heights, [0.25, 0.75]))
    oddness = abs(heights - usual_height) + abs(sizes - quantiles(sizes, 0.5)) / 2
    angles = bearings(arms, up)
    middle, covered = _arc(angles)
    if covered < math.tau:
        return int((oddness + 2 * abs(_wrapped(angles - middle))).argmin())
    return int((oddness < oddness.min() + 0.15).argmax())


def _central(positions: np.ndarray, forwards: np.ndarray) -> int:
    """The camera most like the rest, in where it stands and where it looks."""
    distances = np.linalg.norm(positions - positions.mean(axis=0), axis=1)
    return int((distances / (distances.max() or 1) - 4 * forwards @ forwards.mean(axis=0)).argmin())


def _sweep(arms: np.ndarray, up: np.ndarray) -> float:
    """The degrees that a sway about the first arm can cover without leaving the others."""
    angles = bearings(arms, up)
    middle, covered = _arc(angles)
    if covered == math.tau:
        return 360.0
    return max(SMALLEST_SWAY, math.floor(math.degrees(covered - 2 * abs(_wrapped(angles[0] - middle)))))


def _arc(angles: np.ndarray) -> tuple[float, float]:
    """The middle and the length of the arc that holds these angles. With no wide gap, it is the circle."""
    ordered = np.sort(angles)
    gaps = np.diff(ordered, append=ordered[0] + math.tau)
    widest = gaps.argmax()
    length = math.tau - gaps[widest]
    return ordered[widest] - length / 2, math.tau if gaps[widest] < math.radians(95) else length


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + math.pi) % math.tau - math.pi
