"""The `settings.json` of SuperSplat's viewer, versions 1 and 2, with its animation."""

import math
from dataclasses import replace

import numpy as np

from splatrender.cameras.paths import hermite
from splatrender.cameras.readers.camera_file import (
    CameraFile,
    check_frame_count,
    each,
)
from splatrender.cameras.tracks import Track, track_of
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields, located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import DEFAULT_UP, Camera, centre, check_fov, default_size
from splatrender.model.pose import axes_along
from splatrender.model.shot import Shot

FILE_FROM_VIEWER = np.array([-1, -1, 1])  # the viewer shows the file turned 180 degrees about Z
UNTOUCHED_POSITION = [-2, -2, -2]  # exporters write this one when nobody chose a view
SIZE = default_size("perspective")
LENS = Camera(np.zeros(3), np.eye(3), SIZE, (1.0, 1.0), centre(SIZE))


def read(document: dict, source: SceneFile) -> CameraFile:
    top = Fields(document)
    first_version = top.section("camera") if "camera" in top else Fields({})
    views = [_view(first_version)] if "position" in first_version else []
    if top.get("cameras", []):
        views = each(top.get("cameras"), "camera", lambda entry: _view(entry.section("initial")))
    file = CameraFile(views, "SuperSplat settings.json", fixed_side="longer", up=DEFAULT_UP)
    chosen = [view for view in views if view.camera.position.tolist() != UNTOUCHED_POSITION]
    if not top.get("animTracks", []):
        if not views:
            raise SplatError(
                "has no camera position and no animation; set one in SuperSplat and export again"
            )
        return replace(file, start=chosen[0] if chosen else None)
    tracks = each(top.get("animTracks"), "track", lambda track: track)
    track = next((t for t in tracks if t.text("name") == first_version.text("animTrack")), tracks[0])
    with located(f"track {tracks.index(track)}"):
        fps = track.positive("frameRate", 30.0)
        motion = _animation(track, fps, _fov(first_version, 60.0))
        shots = motion.shots(fps)
        return replace(file, shots=shots, fps=fps, track=motion, start=(chosen or shots)[0])


def _view(pose: Fields) -> Shot:
    return _shot(pose.numbers("position", 3), pose.numbers("target", 3, default=(0, 0, 0)), _fov(pose, 75.0))


def _fov(pose: Fields, default: float) -> float:
    fov = pose.number("fov", default)
    check_fov(fov, "perspective")
    return fov


def _shot(position: np.ndarray, target: np.ndarray, fov_degrees: float) -> Shot:
    offset = (target - position) * FILE_FROM_VIEWER
    focal = max(SIZE) / 2 / math.tan(math.radians(fov_degrees) / 2)
    distance = math.hypot(*offset)
    return Shot(
        LENS.unchecked_replace(
            position=position * FILE_FROM_VIEWER,
            world_from_camera=axes_along(offset, np.array(DEFAULT_UP)),
            focal=(focal, focal),
            # When flying, the editor keeps its target very close in front of the camera.
            focus=distance if distance > 1e-3 else None,
        )
    )


def _animation(track: Fields, rate: float, default_fov: float) -> Track:
    keyframes = track.section("keyframes")
    frames = keyframes.numbers("times") * (1 if "frameRate" in track else rate)
    values, count = keyframes.section("values"), len(frames)
    if not count or (np.diff(frames) < 1e-6).any() or abs(frames).max() > 1e9:
        raise SplatError('"times" must be one or more frame numbers in rising order')
    keys = np.column_stack([
        values.numbers("position", 3 * count).reshape(-1, 3),
        values.numbers("target", 3 * count).reshape(-1, 3),
        values.numbers("fov", count, default=[default_fov] * count),
    ])  # fmt: skip
    length = track.positive("duration") * rate
    check_frame_count(length)

    # The viewer's spline always loops; it adds a second for the way back where the last key is at the end.
    period = max(length + (rate if math.isclose(frames[-1], length) else 0), frames[-1] - frames[0] + 1)
    laps, rows = np.divmod(np.arange(-2, count + 2), count)
    frames, keys = frames[rows] + laps * period, keys[rows]
    slopes = (keys[2:] - keys[:-2]) / (frames[2:] - frames[:-2])[:, None]
    tangents = min(max(track.number("smoothness", 0.0), 0), 1) * slopes
    frames, keys = frames[1:-1], keys[1:-1]

    def shot(second: float) -> Shot:
        frame = (min(second * rate, 2 * length - second * rate) - frames[1]) % period + frames[1]
        key = min(int(np.searchsorted(frames, frame, side="right")), len(frames) - 1) - 1
        span = frames[key + 1] - frames[key]
        pose = hermite(keys[key : key + 2], span * tangents[key : key + 2], (frame - frames[key]) / span)
        return _shot(pose[:3], pose[3:6], min(max(pose[6], 0.01), 179))

    return track_of(shot, (2 if track.text("loopMode") == "pingpong" else 1) * length / rate)
