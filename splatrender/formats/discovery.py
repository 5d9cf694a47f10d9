"""Which files a SCENE argument stands for: one, or several in the order in which they play."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from itertools import pairwise
from os import PathLike
from pathlib import Path

from splatrender.formats.reader import Unreadable
from splatrender.formats.scene_file import plain_name
from splatrender.formats.side_files import first_frames
from splatrender.formats.table import SUFFIXES

DEMO = "demo"
_MISSING = f"no such file or folder; check the path, or give {DEMO} for the bundled scene"
# Where a folder that is one scene keeps it. Of several, the highest number is the latest.
_MODELS = (
    "meta.json",
    "lod-meta.json",
    "point_cloud/iteration_*/point_cloud.ply",
    "iteration_*/point_cloud.ply",
    "ply/point_cloud_*.ply",
)
_NUMBER = re.compile(r"([0-9]+)")
_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)


def find(scene: str | PathLike[str]) -> list[Path]:
    path = Path(scene)
    if scene == DEMO or (path == Path(DEMO) and not path.exists()):
        return [Path(str(files("splatrender.scenes") / "demo.ply"))]
    if scene == "":
        raise Unreadable(_MISSING)
    if path.is_dir():
        return _in_folder(path)
    if path.is_file():
        return [path]
    if path.exists():
        raise Unreadable("this is not an ordinary file or folder; save the scene to a file and give its path")
    if re.search(r"[*?[]", str(path)) and (matches := _matching(path)):
        return matches
    raise Unreadable(_MISSING)


def missing_numbers(paths: list[Path]) -> list[int]:
    """The first number of each gap in a sequence that otherwise counts in ones."""
    numbers = [int(match[2]) for path in paths if (match := _LAST_NUMBER.fullmatch(path.name))]
    gaps = [number + 1 for number, following in pairwise(numbers) if following > number + 1]
    return gaps if len(gaps) < len(numbers) // 2 else []


def _in_folder(folder: Path) -> list[Path]:
    entries = _in_order(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    scenes = {entry.name: entry for entry in entries if _is_scene_file(entry)}
    if not _sequence(scenes) and (model := _model_in(folder)):
        return [model]
    if not scenes:  # each frame or clip may be a folder of its own
        scenes = {entry.name: model for entry in entries if (model := _scene_of(entry))}
    if not scenes:
        raise Unreadable(
            f"this folder holds no scene file ({', '.join(SUFFIXES)}) or trained model; name one"
        )
    if len(scenes) == 1:
        return list(scenes.values())
    starts = first_frames(list(scenes.values()))
    if paths := sorted(starts, key=starts.__getitem__) or _sequence(scenes):
        return paths
    raise Unreadable(
        f"this folder holds {len(scenes):,} scenes that are not one numbered sequence "
        f"({', '.join(list(scenes)[:3])}); name one, or several with a quoted pattern such as 'frame_*.ply'"
    )


def _sequence(scenes: dict[str, Path]) -> list[Path]:
    """The one run of names that differ only in a number. Of a trainer's snapshots, that is just the last."""
    runs = defaultdict(list)
    for name, path in scenes.items():
        if numbered := _LAST_NUMBER.fullmatch(name.lower()):
            runs[numbered[1], numbered[3]].append((int(numbered[2]), path))
    sequences = [run for run in runs.values() if len(run) > 1]
    if len(sequences) != 1:
        return []
    numbers, paths = zip(*sequences[0], strict=True)
    snapshots = numbers[0] > 0 and {number % 1000 for number in numbers} in ({0}, {999})
    return list(paths[-1:] if snapshots else paths)


def _matching(pattern: Path) -> list[Path]:
    """The scenes that a glob names. Its folders that exist are taken as they are spelt, brackets and all."""
    root = next(filter(Path.is_dir, pattern.parents), Path())
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    paths = _in_order(root / name for name in names)
    scenes = [path if _is_scene_file(path) else _scene_of(path) for path in paths]
    return list(dict.fromkeys(filter(None, scenes))) or list(filter(Path.is_file, paths))


def _model_in(folder: Path) -> Path | None:
    for pattern in _MODELS:
        if models := _in_order(filter(Path.is_file, folder.glob(pattern))):
            return models[-1]
    return None


def _scene_of(folder: Path) -> Path | None:
    """The one scene in a folder, if it is a folder and has just one."""
    if not folder.is_dir():
        return None
    if model := _model_in(folder):
        return model
    inside = list(filter(_is_scene_file, folder.iterdir()))
    return inside[0] if len(inside) == 1 else None


def _is_scene_file(path: Path) -> bool:
    return plain_name(path).suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """By name, with numbers in the order of their values."""

    def key(path: Path) -> list[object]:
        return [int(part) if i % 2 else part for i, part in enumerate(_NUMBER.split(str(path).lower()))]

    return sorted(sorted(paths), key=key)
