"""The files that we know, told apart by content. To add a format, write a reader and give it a row."""

import gzip
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from splatrender.formats import (
    compressed_ply,
    freetime_ply,
    gaussian_ply,
    gltf_splats,
    ksplat,
    sharp,
    sog,
    spacetime_ply,
    splat,
    splatv,
    spz,
    streamed_sog,
)
from splatrender.formats.gltf_document import is_gltf
from splatrender.formats.reader import FETCH_AGAIN, Options, Rows, Unreadable
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import GZIP_MAGIC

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


def is_stage(file: SceneFile) -> bool:
    """Any of our own JSON files counts, so that it is told when it is of the wrong kind."""
    return not file.keys & {b"means", b"lodLevels", b"asset"} and bool(
        file.keys & {b"splatrender", b"scenes"}
    )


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
    (sharp.matches, sharp.read),
    (lambda f: f.has("scale_0") or f.has("rot_0"), gaussian_ply.read),
    (
        lambda f: f.is_ply and ("mesh" if f.ply.counts.get("face") else "point cloud"),
        "this PLY is a {}, not Gaussian splats; open the trained model, such as "
        "point_cloud/iteration_30000/point_cloud.ply",
    ),
    (lambda f: f.starts(spz.MAGIC), spz.read),
    (lambda f: f.starts(splatv.MAGIC), splatv.read),
    (
        lambda f: f.suffix in LCC_SUFFIXES and f.path.name,
        "this is an XGRIDS LCC scene, which splatrender does not read; convert it with splat-transform "
        "3.13 or later: splat-transform -L 0 {} scene.ply",
    ),
    (lambda f: f.path.name.lower() == "lod-meta.json" or b"lodLevels" in f.keys, streamed_sog.read),
    (lambda f: is_gltf(f) and b"quats" not in f.keys, gltf_splats.read),
    (is_stage, "a stage cannot be a frame of a clip, or a scene of another stage; name its scenes instead"),
    (
        lambda f: f.suffix == ".tsog",
        "this is a temporal SOG, which splatrender cannot play; export a folder of one file per frame",
    ),
    (
        lambda f: f.suffix in (".pt", ".pth", ".ckpt") or (f.starts(b"PK") and b"/data.pkl" in f.head),
        "this is a PyTorch checkpoint, which splatrender never runs; open the PLY that the trainer saved, "
        "or export one (nerfstudio: ns-export gaussian-splat; gsplat: --save_ply)",
    ),
    (lambda f: f.starts(b"PK\3\4") or f.is_json, sog.read),
    (ksplat.matches, ksplat.read),
    (lambda f: f.suffix == ".splat", splat.read),  # it has no magic number
    (
        lambda f: f.suffix in SUFFIXES and f.suffix,
        f"it does not begin as a {{}} file does; {FETCH_AGAIN}",
    ),
]


def may_hold_splats(path: Path) -> bool:
    """False for the point clouds, meshes and cameras that often lie beside a scene. A damaged file may."""
    file = SceneFile(path)
    with suppress(Unreadable, OSError, EOFError, zlib.error):
        if file.suffix in (".glb", ".gltf"):
            return gltf_splats.holds_splats(file)
        if file.suffix == ".ply":
            with file.open() as stream:
                head = (gzip.GzipFile(fileobj=stream) if file.starts(GZIP_MAGIC) else stream).read(64 << 10)
            header, end, _ = head.partition(b"end_header")
            return not end or any(name in header for name in (b"scale_0", b"rot_0", b"packed_position"))
    return True


def recognise(file: SceneFile) -> Reader:
    """The reader for a file."""
    for test, reader in FORMATS:
        if result := test(file):
            if isinstance(reader, str):
                raise Unreadable(reader.format(result))
            return reader
    raise Unreadable(f"this is not a scene file that splatrender knows; give one of {', '.join(SUFFIXES)}")
