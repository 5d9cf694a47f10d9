"""From a scene and the flags of one command to its shots."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from splatrender import limits
from splatrender.cameras import paths, views
from splatrender.cameras.blank import why_blank
from splatrender.cameras.framing import Turn
from splatrender.cameras.keyframes import Keyframes
from splatrender.cameras.paths import LazySequence
from splatrender.cameras.planner import Planner, Time
from splatrender.cameras.readers import shot_file
from splatrender.cameras.readers.camera_file import DEFAULT_FPS, CameraFile
from splatrender.cameras.tracks import frame_count
from splatrender.cameras.viewpoint import Viewpoint
from splatrender.errors import InfoNote, UsageError
from splatrender.model.drawable import Drawable
from splatrender.model.shot import Shot
from splatrender.settings import Colour

TURNTABLE_FRAMES = 120


@dataclass(frozen=True, eq=False)
class Plan:
    shots: Sequence[Shot]  # each with its `following` and its camera's `focus`
    fps: float  # the natural rate
    notes: tuple[str, ...]  # lines for the user, among them the camera to paste back
    sources: tuple[Path, ...]  # the scene's camera files and photographs, which no output may replace
    background: Colour | None = None  # where the camera file sets one
    why_blank: Callable[[], str] = str  # the likely cause, should no frame show anything


def plan_still(scene: Drawable, viewpoint: Viewpoint, *, time: Time = None) -> Plan:
    """One shot. Motion blur covers a frame of the scene's clip."""
    if isinstance(time, tuple):
        raise UsageError("one picture has one time; give one `time`, or use animate for a range")
    planner = Planner(scene, viewpoint, time)
    file = planner.file
    if file and viewpoint.view is None and len(file.shots) > 1:
        planner.note(f"{file.title} has {len(file.shots):,} views; this is the first (see `view`)")
    shot = planner.single_shot()
    if time is None and not file and shot.time:
        planner.note(InfoNote(f"the clip opens nearly empty, so this is `time` {shot.time!r}"))
    step = planner.clip.end / planner.clip.frames if scene.dynamic else 0.0
    now = shot.time if time is None else time
    later = shot.following or Shot(shot.camera, now + step)
    return _plan(planner, [Shot(shot.camera, now, later if time is None else Shot(later.camera, now + step))])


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
    planner = Planner(scene, viewpoint, time, even)
    framing = planner.framed(Turn(sweep))
    target, up = np.array(framing.placed.target), np.array(framing.placed.up)
    path = paths.orbit(framing.camera, target, up, framing.sweep, frames)
    return _plan(planner, _shots(frames, path, planner.clock(frames)), DEFAULT_FPS)


def plan_animation(
    scene: Drawable,
    viewpoint: Viewpoint,
    *,
    keyframes: Keyframes | None = None,
    frames: int | None = None,
    seconds: float | None = None,
    fps: float | None = None,
    every: int | None = None,
    time: Time = None,
    one_size: bool = False,
    even: bool = False,
) -> Plan:
    """A shot's keyframes, the views of a camera file, or else the scene's clip from a fixed camera.

    `frames` or `seconds` stretches the motion. `fps` alone resamples a timed track, and keeps its length.
    """
    if frames is not None:
        _checked_frames(frames)
    if seconds is not None and (frames is not None or not seconds > 0):
        raise UsageError("give the length as `frames` or as `seconds` above 0, but not as both")
    if fps is not None and not fps > 0:
        raise UsageError(f"`fps` must be above 0, not {fps:g}")
    if every is not None and (keyframes or viewpoint.view is not None):
        raise UsageError("`every` selects views of a camera file; it cannot go with `key` or `view`")
    planner = Planner(scene, viewpoint, time, even, keyframes=keyframes, needs_file=every is not None)
    file = planner.file
    fps = fps or (file.fps if file and viewpoint.view is None else None) or planner.clip.fps
    if file and viewpoint.view is None:
        if viewpoint.azimuth or viewpoint.elevation is not None:
            raise UsageError(
                "`azimuth` and `elevation` move one camera, not a path; drop them, or add `view`"
            )
        if every is not None and every != 1:
            chosen = [replace(file.shots[index], following=None) for index in views.every(file, every)]
            file = replace(file, shots=chosen, track=None, keyframes=None)
        file = _retimed(file, frames, seconds, fps)
        frames = frames or (frame_count(seconds, fps) if seconds else len(file.shots))
        return _plan(planner, _through_views(planner, file, frames, one_size), fps)

    first, last = planner.span
    if first == last or not scene.dynamic:
        cause = "`time` is frozen" if scene.dynamic else "the scene is static"
        remedy = "drop `view`" if file else "give `key` or `cameras`"
        raise UsageError(
            f"nothing moves: {cause} and the camera is fixed; {remedy}, or use turntable or render"
        )
    camera = planner.single_shot().camera.unchecked_replace(name="")
    own_frames = max(1, round(abs(last - first) / planner.clip.end * planner.clip.frames))
    frames = frames or _checked_frames(frame_count(seconds, fps) if seconds else own_frames)
    return _plan(planner, _shots(frames, lambda _: camera, planner.clock(frames)), fps)


def _plan(planner: Planner, shots: Sequence[Shot], fps: float | None = None) -> Plan:
    shots[0]  # any error or note of the first shot comes now, before rendering
    return Plan(
        shots,
        fps or planner.clip.fps,
        tuple(planner.notes),
        planner.dataset.files(planner.file),
        planner.file.background if planner.file else None,
        lambda: why_blank(planner, shots),
    )


def _retimed(file: CameraFile, frames: int | None, seconds: float | None, fps: float) -> CameraFile:
    """A timed track, sampled so that it fills the wanted length. Any other file stays as it is."""
    if file.keyframes and seconds and file.keyframes.keys[-1].at is None:
        file, seconds = shot_file.camera_file(replace(file.keyframes, seconds=seconds)), None
    if not file.track or (frames and not file.keyframes):
        return file
    frames = frame_count(seconds, fps) if seconds else frames
    rate = frames / file.track.seconds if frames else fps
    same = not frames and math.isclose(rate, file.fps or 0, rel_tol=1e-5)
    return file if same else replace(file, shots=file.track.shots(rate))


def _through_views(planner: Planner, file: CameraFile, frames: int, one_size: bool) -> Sequence[Shot]:
    """One frame for each view, or a flight through them where `frames` is another number."""
    count = len(file.shots)
    size = planner.adapted(file.shots[0].camera).size if one_size or frames != count else None
    given = lru_cache(8)(file.shots.__getitem__)
    cameras = LazySequence(range(count), lru_cache(8)(lambda i: planner.adapted(given(i).camera, size)))
    own_times = file.timed and planner.time is None
    clock = _timed(LazySequence(range(count), given), frames) if own_times else planner.clock(frames)
    if frames != count:
        flight = lru_cache(4)(paths.flight(cameras, frames))
        return _shots(frames, flight, clock, lambda frame: paths.next_on_path(flight, frames, frame))

    def shot(index: int) -> Shot:
        saved = given(index).following
        later = planner.adapted(saved.camera, size) if saved else paths.next_view(cameras, index)
        then = saved.time if saved and own_times else clock(index + 1)
        return Shot(cameras[index], clock(index), Shot(later, then))

    return LazySequence(range(count), lru_cache(1024)(shot))  # a job looks through its shots several times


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
