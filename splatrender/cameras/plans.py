"""From a scene and the flags of one command to its shots."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from splatrender import limits
from splatrender.cameras import paths, views
from splatrender.cameras.framing import Turn, frame
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.training import cameras_beside, lacks_dataparser
from splatrender.cameras.paths import LazySequence
from splatrender.cameras.readers import read_cameras
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.viewpoint import Viewpoint
from splatrender.errors import UsageError
from splatrender.model.camera import Camera, Size, default_size
from splatrender.model.drawable import Drawable
from splatrender.model.scene import Clip
from splatrender.model.shot import Shot

Time = float | tuple[float, float] | None  # the default, frozen, or from A up to B

TURNTABLE_FRAMES = 120
DEFAULT_FPS = 30.0


@dataclass(frozen=True, eq=False)
class Plan:
    shots: Sequence[Shot]  # each with its `following` and its camera's `focus`
    fps: float  # the natural rate
    notes: tuple[str, ...]  # lines for the user, among them the camera to paste back
    sources: tuple[Path, ...]  # the camera files that were read


def plan_still(scene: Drawable, viewpoint: Viewpoint, *, time: Time = None) -> Plan:
    """One shot. Motion blur covers a frame of the scene's clip."""
    if isinstance(time, tuple):
        raise UsageError("one picture has one time; give one `time`, or use animate for a range")
    planner = _Planner(scene, viewpoint, time)
    file = planner.file
    step = planner.clip.end / planner.clip.frames if scene.dynamic else 0.0
    if file is None:
        camera = planner.framed()[0]
        now = time or 0.0
        return planner.plan([Shot(camera, now, Shot(camera, now + step))])
    if viewpoint.view is None and len(file.shots) > 1:
        planner.note(f"{file.sources[0]} has {len(file.shots):,} views; this is the first (see `view`)")
    shot = file.shots[views.pick(file, viewpoint.view or 0)]
    now = shot.time if time is None else time
    later = shot.following or Shot(shot.camera, shot.time + step)
    then = later.time if time is None else time + step
    return planner.plan([Shot(planner.adapted(shot.camera), now, Shot(planner.adapted(later.camera), then))])


def plan_turntable(
    scene: Drawable,
    viewpoint: Viewpoint,
    *,
    frames: int | None = None,
    elevation: float | None = None,
    sweep: float | None = None,
    time: Time = None,
    even: bool = False,
) -> Plan:
    """A loop about the subject, during which the clip plays once. Angles are in degrees."""
    frames = _checked_frames(TURNTABLE_FRAMES if frames is None else frames)
    if elevation is not None:
        viewpoint = replace(viewpoint, elevation=elevation)
    if sweep is not None and not (abs(sweep) < 360 or sweep % 360 == 0):
        raise UsageError(f"`sweep` {sweep:g} cannot loop; give under 360 to sway, or whole turns such as 720")
    planner = _Planner(scene, viewpoint, time, even)
    start, placed, sweep = planner.framed(Turn(viewpoint.elevation, sweep))
    path = paths.orbit(start, np.array(placed.target), np.array(placed.up), sweep, frames)
    return planner.plan(_shots(frames, path, planner.clock(frames)), DEFAULT_FPS)


def plan_animation(
    scene: Drawable,
    viewpoint: Viewpoint,
    *,
    frames: int | None = None,
    time: Time = None,
    one_size: bool = False,
    even: bool = False,
) -> Plan:
    """The views of a camera file, or else the scene's clip from a fixed camera."""
    if frames is not None:
        _checked_frames(frames)
    planner = _Planner(scene, viewpoint, time, even)
    file = planner.file
    if file and viewpoint.view is None:
        return planner.plan(planner.through_views(file, frames, one_size), file.fps)
    first, last = planner.span
    if first == last or not scene.dynamic:
        cause = "`time` is frozen" if scene.dynamic else "the scene is static"
        remedy = "drop `view`" if file else "give `cameras`"
        raise UsageError(
            f"nothing moves: {cause} and the camera is fixed; {remedy}, or use turntable or render"
        )
    if file:
        camera = planner.adapted(file.shots[views.pick(file, viewpoint.view or 0)].camera).unchecked_replace(
            name=""
        )
    else:
        camera = planner.framed()[0]
    frames = frames or _checked_frames(
        max(1, round(abs(last - first) / planner.clip.end * planner.clip.frames))
    )
    return planner.plan(_shots(frames, lambda _: camera, planner.clock(frames)))


class _Planner:
    """What the three plans share: the scene's subject and clip, the camera file, and the notes so far."""

    def __init__(self, scene: Drawable, viewpoint: Viewpoint, time: Time, even: bool = False) -> None:
        self.scene, self.viewpoint, self.time, self.even = scene, viewpoint, time, even
        self.clip = scene.clip or Clip()
        self.subject = Subject(scene)
        self.notes: dict[str, None] = {}  # in order, each once
        self.span = self._span()
        self.file = self.guide = self._given_file()
        if self.file:
            self.note(*self.file.notes)
            if lacks_dataparser(self.file, self.subject):
                self.note("nerfstudio moved this scene's world; if the views miss it, add `dataparser`")

    def note(self, *lines: str) -> None:
        self.notes |= dict.fromkeys(lines)

    def plan(self, shots: Sequence[Shot], fps: float | None = None) -> Plan:
        shots[0]  # any error or note of the first shot comes now, before rendering
        sources = self.guide.sources if self.guide else ()
        return Plan(shots, fps or self.clip.fps, tuple(self.notes), sources)

    def framed(self, turn: Turn | None = None) -> tuple[Camera, Viewpoint, float]:
        """The camera to start from, the flags that give it, and the degrees to sweep."""
        asked, file = self.viewpoint, self.file
        if not file and not (asked.eye and asked.target and asked.up):
            self.guide = self._beside()
        if file:
            own = file.shots[views.pick(file, asked.view or 0)].camera
            lens = asked.projection or (None if own.projection == "perspective" else own.projection)
            asked = replace(asked, size=views.own_size(own, asked), projection=lens)
        size = self._evened(asked.size or default_size(asked.projection or "perspective"))
        framing = frame(self.subject, replace(asked, size=size), self.guide, turn)
        self.note(*framing.notes)
        return framing.camera, framing.placed, framing.sweep

    def adapted(self, camera: Camera, size: Size | None = None) -> Camera:
        assert self.file
        if self.viewpoint.up:
            self.note("`up` changes nothing: each view of a camera file has its own")
        size = size or self._evened(views.own_size(camera, self.viewpoint))
        return views.adapted(camera, self.file, self.viewpoint, self.subject, size)

    def clock(self, frames: int) -> Callable[[int], float]:
        """From a frame's number to its time. It continues past the last frame, for motion blur."""
        first, last = self.span
        return lambda frame: first + (last - first) * frame / frames

    def through_views(self, file: CameraFile, frames: int | None, one_size: bool) -> Sequence[Shot]:
        count = len(file.shots)
        frames = frames or count
        size = self.adapted(file.shots[0].camera).size if one_size or frames != count else None
        cameras = LazySequence(range(count), lru_cache(8)(lambda i: self.adapted(file.shots[i].camera, size)))
        own_times = file.timed and self.time is None
        clock = _timed(file.shots, frames) if own_times else self.clock(frames)
        if frames != count:
            flight = lru_cache(4)(paths.flight(cameras, frames))
            return _shots(frames, flight, clock, lambda frame: paths.next_on_path(flight, frames, frame))

        def shot(index: int) -> Shot:
            saved = file.shots[index].following
            later = self.adapted(saved.camera, size) if saved else paths.next_view(cameras, index)
            then = saved.time if saved and own_times else clock(index + 1)
            return Shot(cameras[index], clock(index), Shot(later, then))

        return LazySequence(
            range(count), lru_cache(1024)(shot)
        )  # a job looks through its shots several times

    def _given_file(self) -> CameraFile | None:
        asked = self.viewpoint
        if asked.cameras:
            return read_cameras(asked.cameras, dataparser=asked.dataparser)
        if asked.view is None:
            return None
        beside = self._beside()
        if beside is None:
            raise UsageError("`view` picks from a camera file, and none lies beside the scene; add `cameras`")
        return beside

    def _beside(self) -> CameraFile | None:
        if not self.scene.sources:
            return None
        file, notes = cameras_beside(self.scene.sources[0], self.subject)
        self.note(*notes)
        return file

    def _span(self) -> tuple[float, float]:
        if self.time is None:
            return 0.0, self.clip.end if self.scene.dynamic else 0.0
        first, last = self.time if isinstance(self.time, tuple) else (self.time, self.time)
        if not (abs(first) < 1e9 and abs(last) < 1e9):
            raise UsageError("`time` must be finite numbers; a clip runs from 0 to 1")
        if not self.scene.dynamic:
            self.note("`time` changes nothing: the scene is static")
        elif min(first, last) < 0 or max(first, last) > max(1, self.clip.end):
            self.note("`time` reaches outside the clip, which runs from 0 to 1")
        return first, last

    def _evened(self, size: Size) -> Size:
        width, height = (max(2, side - side % 2) for side in size) if self.even else size
        if (width, height) != size:
            self.note(f"{size[0]}x{size[1]} is rounded to {width}x{height}: this video needs an even size")
        return width, height


def _shots(
    frames: int, path: paths.CameraPath, clock: Callable[[int], float], later: paths.CameraPath | None = None
) -> Sequence[Shot]:
    path = lru_cache(2)(path)

    def shot(frame: int) -> Shot:
        return Shot(
            path(frame), clock(frame), Shot(later(frame) if later else path(frame + 1), clock(frame + 1))
        )

    return LazySequence(range(frames), shot)


def _timed(shots: Sequence[Shot], frames: int) -> Callable[[int], float]:
    """The file's own times, spread over `frames` and carried on past the last."""
    last = len(shots) - 1

    def clock(frame: int) -> float:
        at = frame * last / max(frames - 1, 1)
        if at.is_integer() and at <= last:
            return shots[int(at)].time
        before = min(math.floor(at), last - 1)
        return shots[before].time + (at - before) * (shots[before + 1].time - shots[before].time)

    return clock


def _checked_frames(frames: int) -> int:
    if not 1 <= frames <= limits.MAX_FRAMES:
        raise UsageError(
            f"{frames:,} frames are outside the limits; give `frames` from 1 to {limits.MAX_FRAMES:,}"
        )
    return frames
