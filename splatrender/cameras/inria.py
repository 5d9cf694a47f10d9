"""`cameras.json` of Inria's trainer and of STG. With extra keys, it is also the file that we save."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path
from statistics import mode
from typing import Any

from splatrender.camera import Camera, Shot, centre
from splatrender.cameras.file import CameraFile, Fields, each, located

TRAINER_NEAR = 0.2  # Inria's and STG's rasterizers never drew anything nearer


def read(document: list, path: Path) -> CameraFile:
    entries = each(document, "camera", lambda entry: (entry, _shot(entry)))
    timed = all("time" in entry for entry, _ in entries)
    shots, repeats = [shot for _, shot in entries], 1
    has_following = all("following" in entry for entry, _ in entries)
    if has_following:
        shots = _followed(entries)
    elif not any("time" in entry for entry, _ in entries):
        shots, repeats = _without_repeats(shots)
    first = entries[0][0]
    return CameraFile(
        shots,
        "cameras.json",
        training=not has_following,
        timed=timed,
        has_near=True,
        has_following=has_following,
        fps=first.positive("fps") if "fps" in first else None,
        repeats=repeats,
    )


def _shot(entry: Fields) -> Shot:
    size = entry.size("width", "height")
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
    )
    return Shot(camera, entry.number("time", 0.0))


def _followed(entries: list[tuple[Fields, Shot]]) -> list[Shot]:
    """ "following" is "next" for the next entry, or else the keys that change within one frame."""
    shots = []
    for index, (entry, shot) in enumerate(entries):
        if entry.get("following") == "next":
            later = entries[min(index + 1, len(entries) - 1)][1]
        else:
            with located(f"camera {index}"):
                later = _shot(Fields(entry.values | entry.section("following").values))
        shots.append(Shot(shot.camera, shot.time, later))
    return shots


def _without_repeats(shots: list[Shot]) -> tuple[list[Shot], int]:
    """STG lists each named camera once per frame of its clip."""
    keys = [(shot.camera.name or row, shot.camera.position.tobytes(), shot.camera.world_from_camera.tobytes(),
             shot.camera.focal) for row, shot in enumerate(shots)]  # fmt: skip
    return list(dict(zip(keys, shots, strict=True)).values()), mode(Counter(keys).values())


def cameras_json(shots: Iterable[Shot], *, fps: float | None = None) -> str:
    """The shots as a `cameras.json`, one a line, that reads back exactly."""
    lines = []
    described = ((shot, _entry(shot)) for shot in shots)
    for index, (this, after) in enumerate(pairwise(chain(described, [None]))):
        assert this is not None
        shot, entry = this
        later = _entry(shot.following or shot)
        changes = {key: value for key, value in later.items() if value != entry.get(key)}
        following = "next" if after and later == after[1] else changes
        head = {"id": index, "img_name": shot.camera.name or f"{index:04d}"}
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
    return entry | ({"focus": float(camera.focus)} if camera.focus else {})
