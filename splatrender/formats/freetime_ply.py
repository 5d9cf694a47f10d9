"""The `.ftgs.ply` of FreeTimeGS: 3DGS splats that each have a moment, a duration and a velocity."""

from contextlib import suppress
from dataclasses import replace
from math import isfinite, sqrt

import numpy as np

from splatrender.formats.gaussian_ply import Splats
from splatrender.formats.reader import Options, Rows, Unreadable, damaged, is_frame_count
from splatrender.formats.scene_file import SceneFile
from splatrender.model.scene import Clip, Motion, Scene

_DEFAULTS = {
    "ftgs_version": 1,
    "use_velocity": 1,
    "min_duration": 0.02,
    "opacity_floor": 1e-4,
    "n_frames": 300,
}


def read(file: SceneFile, options: Options) -> Rows:
    comments = {key: value for key, _, value in (line.lower().partition(" ") for line in file.ply.comments)}
    version, moves, min_duration, floor, stated_frames = (_number(comments, key) for key in _DEFAULTS)
    # A floor below 1/255, the faintest alpha that is drawn, changes nothing.
    if version != 1 or comments.get("time_units", "normalized") != "normalized" or floor >= 1 / 255:
        raise Unreadable(
            "splatrender plays FreeTimeGS files of ftgs_version 1, with normalized time_units and no visible "
            "opacity_floor; export it that way, or as one PLY per frame"
        )
    frames = options.duration or int(stated_frames)
    if not is_frame_count(frames):
        raise Unreadable(f"its n_frames is {stated_frames:g}; give the number of frames with `duration`")
    clip = Clip(frames, end=frames / max(frames - 1, 1))  # its last frame is at time 1
    columns, splats = file.ply.columns(), Splats(file.ply)

    def decode(rows: slice) -> Scene:
        block = columns(rows)
        scene = splats.decode(block)
        paths = np.zeros((len(scene), 3, 3), np.float32)
        if moves:
            paths[:, 0] = block.numbered("velocity", 3)
        deviations = np.maximum(np.exp(block["log_duration"]), min_duration)
        motion = Motion(block["time"], sqrt(2) * deviations, paths, np.zeros((len(scene), 4), np.float32))
        return replace(scene, motion=motion, clip=clip, format="FreeTimeGS PLY")

    return Rows(file.ply.count, decode)


def _number(comments: dict[str, str], key: str) -> float:
    with suppress(ValueError):
        if isfinite(number := float(comments.get(key, _DEFAULTS[key]))):
            return number
    raise damaged(f"its comment {key} is not a number")
