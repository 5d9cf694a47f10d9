"""`cameras.json` of Inria's trainer and of STG. With extra keys, it is also the file that we save."""

import json
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from splatrender.cameras.readers.camera_file import (
    CameraFile,
    each,
    size_of,
)
from splatrender.cameras.tracks import track_through
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields, located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import NO_PRISM, Camera, centre
from splatrender.model.shot import Shot

TRAINER_NEAR = 0.2  # Inria's and STG's rasterizers never drew anything nearer
IDENTITY = ("img_name", "position", "rotation", "width", "height", "fx", "fy")


def read(document: list, source: SceneFile) -> CameraFile:
    seen: set[str] = set()

    def unless_repeated(entry: Fields) -> tuple[Fields, Shot] | None:
        """STG lists each named camera once per frame of its clip. Our own files have times."""
        if "img_name" in entry and "time" not in entry:
            identity = repr([entry.values.get(key) for key in IDENTITY])
            if identity in seen:
                return None
            seen.add(identity)
        return entry, _shot(entry)

    entries = list(filter(None, each(document, "camera", unless_repeated)))
    first = entries[0][0]
    if any(("time" in entry) != ("time" in first) for entry, _ in entries):
        raise SplatError('only some cameras have a "time"; give one to all of them, or to none')
    has_following = all("following" in entry for entry, _ in entries)
    shots = _followed(entries) if has_following else [shot for _, shot in entries]
    fps = first.positive("fps") if "fps" in first else None
    # Saved views with names of their own are separate pictures. The frames of a path are only numbered.
    is_path = all(shot.camera.name in ("", _numbered(index)) for index, shot in enumerate(shots))
    return CameraFile(
        shots,
        "cameras.json",
        training=not has_following,
        timed="time" in first,
        has_near=True,
        fps=fps,
        track=track_through(shots, fps) if fps and is_path and len(shots) > 1 else None,
        split_by_name=not has_following,
    )


def _shot(entry: Fields) -> Shot:
    size = size_of(entry, "width", "height")
    camera = Camera(
        entry.numbers("position", 3),
        entry.numbers("rotation", 9).reshape(3, 3),
        size,
        (entry.number("fx"), entry.number("fy")),
        (entry.number("cx", centre(size)[0]), entry.number("cy", centre(size)[1])),
        entry.number("near", TRAINER_NEAR),
        entry.get("projection", "perspective"),
        tuple(entry.numbers("radial").tolist()) if "radial" in entry else (),
        tuple(entry.numbers("tangential", 2).tolist()) if "tangential" in entry else (0.0, 0.0),
        entry.number("focus") if "focus" in entry else None,
        entry.text("img_name"),
        entry.number("aperture") if "aperture" in entry else None,
        tuple(entry.numbers("prism", 4).tolist()) if "prism" in entry else NO_PRISM,
    )
    return Shot(camera, entry.number("time", 0.0))


def _followed(entries: list[tuple[Fields, Shot]]) -> list[Shot]:
    """Each "following" holds the keys that change within one frame, or "next" for the next entry."""
    shots = []
    for index, (entry, shot) in enumerate(entries):
        if entry.get("following") == "next":
            later = entries[min(index + 1, len(entries) - 1)][1]
        else:
            with located(f"camera {index}"):
                entry.section("following")  # only an object will do; its nulls remove keys
                later = _shot(Fields(entry.values | entry.get("following")))
        shots.append(Shot(shot.camera, shot.time, later))
    return shots


def cameras_json(shots: Sequence[Shot], *, fps: float | None = None) -> str:
    """The shots as a `cameras.json`, one a line, that reads back exactly."""
    lines = []
    for index, (shot, after) in enumerate(zip_longest(shots, shots[1:])):
        entry, later = _entry(shot), _entry(shot.following or shot)
        changes = {key: later.get(key) for key in entry | later if later.get(key) != entry.get(key)}
        following = "next" if after and later == _entry(after) else changes
        head = {"id": index, "img_name": shot.camera.name or _numbered(index)}
        rate = {"fps": float(fps)} if fps else {}
        lines.append(json.dumps(head | entry | rate | {"following": following}))
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _entry(shot: Shot) -> dict[str, Any]:
    camera = shot.camera
    numbers = (*camera.focal, *camera.principal, camera.near, shot.time)
    entry = {
        "width": int(camera.size[0]),
        "height": int(camera.size[1]),
        "position": camera.position.tolist(),
        "rotation": camera.world_from_camera.tolist(),
        **dict(zip(("fx", "fy", "cx", "cy", "near", "time"), map(float, numbers), strict=True)),
        "projection": camera.projection,
    }
    if camera.radial or any(camera.tangential):
        entry |= {
            "radial": list(map(float, camera.radial)),
            "tangential": list(map(float, camera.tangential)),
        }
    if any(camera.prism):
        entry["prism"] = list(camera.prism)
    optional = {"focus": camera.focus, "aperture": camera.aperture}
    return entry | {key: float(value) for key, value in optional.items() if value is not None}


def _numbered(index: int) -> str:
    return f"{index:04d}"
