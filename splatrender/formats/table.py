"""The files that we know, told apart by content. To add a format, write a reader and give it a row."""

import re
from collections.abc import Callable

from splatrender.formats import (
    compressed_ply,
    freetime_ply,
    gaussian_ply,
    ksplat,
    sog,
    spacetime_ply,
    splat,
    splatv,
    spz,
    streamed_sog,
)
from splatrender.formats.reader import FETCH_AGAIN, Options, Rows, Unreadable
from splatrender.formats.scene_file import SceneFile

Reader = Callable[[SceneFile, Options], Rows | list[Rows]]

SUFFIXES = (
    ".ply",
    ".sog",
    ".spz",
    ".splat",
    ".ksplat",
    ".splatv",
    ".glb",
    ".gltf",
)  # sought in folders
LCC_SUFFIXES = (".lcc", ".lcc2")
_TIME_FIELD = re.compile(
    r"ts?|v[xyz]|t_\w+|\w+_t(_\d+)?|rot_r_\d|\w*(time|duration|lifespan|trbf|motion|omega|velocity)\w*",
    re.IGNORECASE,
)


def _convert(what: str, name: str) -> str:
    return f"this is {what}, which splatrender does not read; convert it: splat-transform {name} scene.ply"


def _time_fields(file: SceneFile) -> str:
    splats = file.has("scale_0") or file.has("packed_position")
    names = filter(_TIME_FIELD.fullmatch, file.ply.names) if splats else ()
    return ", ".join(list(names)[:4])


# The first test that passes decides: a reader, or why the file is refused. {} stands for the test's result.
FORMATS: list[tuple[Callable[[SceneFile], object], Reader | str]] = [
    (lambda f: f.size == 0, f"the file is empty; {FETCH_AGAIN}"),
    (
        lambda f: f.text_starts(b"version https://git-lfs"),
        "this is a Git LFS pointer, not the scene itself; run git lfs pull in its repository",
    ),
    (
        lambda f: f.head.lstrip().lower().startswith((b"<!doctype", b"<html")),
        "this is a web page, not a scene; download the file itself, through its raw link",
    ),
    (spacetime_ply.matches, spacetime_ply.read),
    (lambda f: f.has("time", "log_duration"), freetime_ply.read),
    (
        _time_fields,
        "this PLY changes over time in a layout that splatrender cannot play (it has {}); "
        "export one PLY per frame and open their folder",
    ),
    (lambda f: f.has("packed_position"), compressed_ply.read),
    (lambda f: f.has("scale_0") or f.has("rot_0"), gaussian_ply.read),
    (
        lambda f: f.is_ply and ("mesh" if f.ply.counts.get("face") else "point cloud"),
        "this PLY is a {}, not Gaussian splats; open the trained model, such as "
        "point_cloud/iteration_30000/point_cloud.ply",
    ),
    (lambda f: f.starts(spz.MAGIC), spz.read),
    (lambda f: f.starts(splatv.MAGIC), splatv.read),
    (lambda f: f.starts(b"glTF"), _convert("glTF", "scene.glb")),
    (
        lambda f: f.suffix == ".gltf",
        "splatrender does not read glTF; save it as .glb, then run: splat-transform scene.glb scene.ply",
    ),
    (
        lambda f: f.suffix in LCC_SUFFIXES and f.path.name,
        "this is an XGRIDS LCC scene, which splatrender does not read; convert it with splat-transform "
        "3.13 or later: splat-transform -L 0 {} scene.ply",
    ),
    (lambda f: f.path.name.lower() == "lod-meta.json" or b"lodLevels" in f.keys, streamed_sog.read),
    (
        lambda f: f.suffix == ".tsog",
        "this is a temporal SOG, which splatrender cannot play; export a folder of one file per frame",
    ),
    (
        lambda f: f.suffix in (".pt", ".pth", ".ckpt") or (f.starts(b"PK") and b"/data.pkl" in f.head),
        "this is a PyTorch checkpoint, which splatrender never runs; open the PLY that the trainer saved, "
        "or export one (nerfstudio: ns-export gaussian-splat; gsplat: --save_ply)",
    ),
    (lambda f: f.starts(b"PK\3\4") or f.is_json or f.path.name == "meta.json", sog.read),
    (ksplat.matches, ksplat.read),
    (lambda f: f.suffix == ".splat", splat.read),  # it has no magic number
    (
        lambda f: f.suffix in SUFFIXES and f.suffix,
        f"it does not begin as a {{}} file does; {FETCH_AGAIN}",
    ),
]


def holds_splats(file: SceneFile) -> bool:
    """False for the point clouds, meshes and cameras that often lie beside a scene."""
    return not file.is_ply or any(map(file.has, ("scale_0", "rot_0", "packed_position")))


def recognise(file: SceneFile) -> Reader:
    """The reader for a file."""
    for test, reader in FORMATS:
        if result := test(file):
            if isinstance(reader, str):
                raise Unreadable(reader.format(result))
            return reader
    raise Unreadable(f"this is not a scene file that splatrender knows; give one of {', '.join(SUFFIXES)}")
