"""Our own shot file: keyframes that a person can write."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from splatrender.cameras.keyframes import Key, Keyframes
from splatrender.cameras.readers.camera_file import (
    DEFAULT_FPS,
    CameraFile,
    errors_in,
    load_json,
)
from splatrender.formats.fields import Fields, check_header
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import DEFAULT_UP, Size, Vector

AXIS_NAMES: dict[tuple[float, ...], str] = {
    (1, 0, 0): "x", (0, 1, 0): "y", (0, 0, 1): "z", (-1, 0, 0): "-x", (0, -1, 0): "-y", (0, 0, -1): "-z",
}  # fmt: skip
KEY_NUMBERS = ("at", "fov", "roll", "focus", "aperture", "time")
SHOT_NUMBERS = ("fps", "seconds", "near")


def read(document: dict, source: SceneFile) -> CameraFile:
    return camera_file(parse_shot(document))


def camera_file(keyframes: Keyframes) -> CameraFile:
    track, fps = keyframes.track(), keyframes.fps or DEFAULT_FPS
    return CameraFile(
        track.shots(fps),
        "shot",
        timed=keyframes.timed,
        has_near=keyframes.near is not None,
        fps=fps,
        track=track,
        keyframes=keyframes,
        up=keyframes.up or DEFAULT_UP,
    )


def read_shot(path: str | Path) -> Keyframes:
    with errors_in(path):
        return parse_shot(load_json(SceneFile(Path(path))))


def parse_shot(document: Any) -> Keyframes:
    """The keyframes in the JSON object of a shot file."""
    top = Fields(document)
    check_header(top, "shot", version=1)
    top.only("splatrender", "version", "keys", "up", "loop", "size", *SHOT_NUMBERS)
    return Keyframes(
        top.each("keys", "key", _key),
        up=_up(top) if "up" in top else None,
        loop=top.flag("loop", False),
        size=_size(top) if "size" in top else None,
        **{name: top.number(name) for name in SHOT_NUMBERS if name in top},
    )


def _key(entry: Fields) -> Key:
    entry.only("eye", "target", "cut", *KEY_NUMBERS)
    eye, target = (tuple(entry.numbers(name, 3).tolist()) for name in ("eye", "target"))
    numbers = {name: entry.number(name) for name in KEY_NUMBERS if name in entry}
    return Key(eye, target, cut=entry.flag("cut", False), **numbers)


def _up(top: Fields) -> Vector:
    """Numbers stay as they were written, so that a saved shot reads back exactly."""
    x, y, z = top.direction("up") if isinstance(top.get("up"), str) else top.numbers("up", 3).tolist()
    return x, y, z


def _size(top: Fields) -> Size:
    width, height = top.numbers("size", 2).tolist()
    return round(width), round(height)


def shot_document(keyframes: Keyframes) -> dict[str, Any]:
    """The JSON object of a shot file, without the fields that have their default."""
    document = {"splatrender": "shot", "version": 1, **_given(keyframes)}
    if keyframes.up:
        document["up"] = AXIS_NAMES.get(keyframes.up, document["up"])
    return document | {"keys": [_given(key) for key in keyframes.keys]}


def shot_json(keyframes: Keyframes) -> str:
    """The text of a shot file, with one key on each line. It reads back exactly."""
    document = shot_document(keyframes)
    keys = ",\n".join(f"  {json.dumps(key)}" for key in document.pop("keys"))
    return f'{json.dumps(document)[:-1]}, "keys": [\n{keys}\n]}}\n'


def _given(value: Key | Keyframes) -> dict[str, Any]:
    """The fields that differ from their defaults, as JSON's types. A key's `at` comes first."""
    defaults = {field.name: field.default for field in fields(value) if field.init and field.name != "keys"}
    given = [name for name, default in defaults.items() if getattr(value, name) != default]
    given.sort(key=lambda name: name != "at")
    return {name: np.asarray(getattr(value, name)).tolist() for name in given}
