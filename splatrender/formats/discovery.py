"""Which files a SCENE argument stands for: one, or several in the order in which they play."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from splatrender.formats import numbering
from splatrender.formats.loading import unpacked
from splatrender.formats.numbering import Named
from splatrender.formats.reader import NotSplats, Unreadable
from splatrender.formats.scene_file import SceneFile, plain_name
from splatrender.formats.side_files import first_frames
from splatrender.formats.table import LCC_SUFFIXES, SUFFIXES, holds_splats

DEMO = "demo"
_MISSING = f"no such file or folder; check the path, or give {DEMO} for the bundled scene"
_LISTED = (*SUFFIXES, *LCC_SUFFIXES, ".tsog")  # the last are found only to be refused by name
_INDEXES = ("lod-meta.json", "meta.json")  # the main files of scenes that are folders
_SNAPSHOT_FOLDERS = {"point_cloud": "iteration_*", "ply": "point_cloud_*"}  # Inria's and gsplat's


class Unrelated(Unreadable):
    """Several scenes that are not the frames of one clip."""

    def __init__(self, entries: Iterable[Path]) -> None:
        self.entries = list(entries)
        super().__init__(
            f"it holds {len(self.entries):,} scenes that are not one numbered sequence "
            f"({_listed(self.entries)}); name one, name the frames of a clip with a quoted pattern such as "
            "'frame_*.ply', or draw each to its own file with {scene} in the output's name"
        )


@dataclass(frozen=True)
class Found:
    paths: tuple[Path, ...]  # none stands for the bundled scene
    passed_over: tuple[Path, ...] = ()  # other snapshots, and whatever else looked like a scene
    notes: tuple[str, ...] = ()


def find(scene: str | PathLike[str]) -> Found:
    path = Path(scene)
    if scene == DEMO or (path == Path(DEMO) and not path.exists()):
        return Found(())
    if scene == "":
        raise Unreadable(_MISSING)
    if path.is_dir():
        return _in_folder(path)
    if os.path.isfile(path):  # noqa: PTH113 (Windows refuses to look up a name with a wildcard)
        return Found((path,))
    if path.exists():
        raise Unreadable("this is not an ordinary file or folder; save the scene to a file and give its path")
    if matches := _matches(path):
        return _among_matches(path, matches)
    raise Unreadable(_MISSING)


def each_scene(names: Iterable[str]) -> list[str]:
    """One name for each scene: a glob gives its matches, and so does a folder of unrelated scenes.

    A name that is wrong stays as it is, to be reported when it is loaded.
    """
    scenes = []
    for name in names:
        entries: list[Path] = []
        with suppress(Unreadable, OSError):
            if Path(name).is_dir() and name != DEMO:
                try:
                    _in_folder(Path(name))
                except Unrelated as several:
                    entries = several.entries
            elif not Path(name).exists():
                entries = list(_scenes_among(_matches(Path(name)), []))
        scenes += [str(entry) for entry in entries] or [name]
    return scenes


def scene_name(name: str | PathLike[str]) -> str:
    """A short name for a scene: its file's, or its folder's where the file is named as all such files are."""
    path = Path(os.path.abspath(name))  # noqa: PTH100 (a link keeps its own name)
    if path.is_dir() and name != DEMO:
        return path.name
    if path.name not in _INDEXES and not re.fullmatch(r"point_cloud(_\d+)?", _stem(path)):
        return _stem(path)
    folders = (part for part in reversed(path.parent.parts[1:]) if part not in _SNAPSHOT_FOLDERS)
    return next((part for part in folders if not part.startswith("iteration_")), _stem(path))


def _in_folder(folder: Path, nested: bool = False) -> Found:
    """A `nested` folder is one frame or snapshot, and only a trainer's folders are searched below it."""
    entries = numbering.in_order(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    files = list(filter(_is_scene_file, entries))
    if lcc := [file for file in files if file.suffix.lower() in LCC_SUFFIXES]:
        return Found((lcc[0],))
    own = _own_model(folder)
    if own and (nested or own.paths[0].name == _INDEXES[0] or not numbering.longest_run(_named(files))):
        return _leaving(folder, own, files)
    others: list[Path] = []
    scenes = _scenes_among(files if nested else entries, others)
    if not scenes and len(others) == 1:
        return Found((others[0],))  # to be told that it is a point cloud
    if not scenes:
        raise NotSplats(f"this folder holds no scene file ({', '.join(SUFFIXES)}) or trained model; name one")
    found = _choose(folder, scenes, nested)
    left = [*(own.paths if own else ()), *(entry for entry in scenes if entry not in found.passed_over)]
    return _leaving(
        folder, _resolved(found, scenes, others), [each for each in left if each not in found.paths]
    )


def _own_model(folder: Path) -> Found | None:
    """The scene that a folder is as a whole: an unbundled or streamed SOG, or a training run."""
    for index in (folder / name for name in _INDEXES):
        if index.is_file() and (index.name != "meta.json" or _is_sog_meta(index)):
            return Found((index,))
    for name, pattern in _SNAPSHOT_FOLDERS.items():
        inside = name != folder.absolute().name
        if snapshots := _scenes_among(
            numbering.in_order((folder / name if inside else folder).glob(pattern)), []
        ):
            *earlier, latest = snapshots
            note = f"{folder}: drawing {latest.name}, the latest of {len(snapshots)} snapshots"
            found = Found((latest,), tuple(earlier), (note,) if earlier else ())
            return _resolved(found, snapshots, [])
    return None


def _choose(folder: Path, scenes: "Scenes", nested: bool) -> Found:
    """Among the entries of a folder: its frames, its latest snapshot or its one scene."""
    files = [entry for entry in scenes if not entry.is_dir()]
    if len(scenes) == 1:
        return Found(tuple(scenes))
    if clips := _clips_in_order(scenes):
        return Found(clips)
    # A sequence among the files counts even where there are many subfolders.
    run = numbering.sequence(_named(scenes)) or numbering.sequence(_named(files))
    if run:
        return _frames_or_snapshots(folder, run, files)
    plain = [file for file in files if nested and _stem(file) == "point_cloud"]
    if chosen := files if len(files) == 1 else sorted(plain, key=lambda file: file.suffix != ".ply"):
        return Found((chosen[0],))
    raise Unrelated(scenes)


def _frames_or_snapshots(folder: Path, run: list[Named], files: list[Path]) -> Found:
    entries = tuple(each.path for each in run)
    pattern = f"'{folder / numbering.pattern(run)}'"
    kind = numbering.kind(run)
    if kind == "frames":
        return Found(entries, notes=_gaps(folder, run))
    if kind == "likely frames":
        note = (
            f"{folder}: its {len(run)} numbered scenes are taken for frames, but may be training snapshots; "
            f"name one, such as {entries[-1]}, to draw it alone, or give {pattern} to play them all"
        )
        return Found(entries, notes=(note,))
    # OpenSplat saves splat_1000.ply and so on, and at the end splat.ply.
    entries += tuple(file for file in files if _stem(file).lower() == run[0].words[0].rstrip("_-. "))[:1]
    note = (
        f"{folder}: its {len(entries)} scenes are taken for training snapshots, so only the last, "
        f"{entries[-1].name}, is drawn; name a file to draw another, or give {pattern} to play them as frames"
    )
    return Found(entries[-1:], entries[:-1], (note,))


def _matches(pattern: Path) -> list[Path]:
    """What a glob names. Its folders that exist are taken as they are spelt, brackets and all."""
    if not re.search(r"[*?[]", str(pattern)):
        return []
    root = next(filter(os.path.isdir, pattern.parents), Path())
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return numbering.in_order(root / name for name in names)


def _among_matches(pattern: Path, matches: list[Path]) -> Found:
    """A glob asks for a clip, so its snapshots play as frames."""
    others: list[Path] = []
    scenes = _scenes_among(matches, others) or {path: Found((path,)) for path in matches if path.is_file()}
    if not scenes:
        raise Unreadable(_MISSING)
    if len(scenes) == 1 or (clips := _clips_in_order(scenes)):
        return _resolved(Found(tuple(scenes) if len(scenes) == 1 else clips), scenes, others)
    root = Path(os.path.commonpath(list(scenes)))
    if not (run := numbering.sequence(_named(scenes, root), asked=True)):
        raise Unrelated(scenes)
    found = Found(tuple(each.path for each in run), notes=_gaps(root, run))
    return _leaving(pattern, _resolved(found, scenes, others), scenes.keys() - set(found.paths))


Scenes = dict[Path, Found | Exception]  # by entry: its scene, or why a folder has no single one


def _scenes_among(entries: Sequence[Path], others: list[Path]) -> Scenes:
    """The files and folders that hold splats. Point clouds and meshes are added to `others`."""
    scenes: Scenes = {}
    files = list(filter(_is_scene_file, entries))
    for run in numbering.runs(_named(files)):  # one or two files speak for all that are named alike
        if not (_may_hold_splats(run[0].path) or _may_hold_splats(run[-1].path)):
            others += [each.path for each in run]
    wanted = set(files) - set(others)
    for entry in entries:
        if entry in wanted or entry.name in _INDEXES:
            if entry in wanted or _is_index(entry):
                scenes[entry] = Found((entry,))
        elif entry.is_dir():
            try:
                found = _in_folder(entry, nested=True)
                if len(found.paths) > 1:
                    raise Unreadable("this folder is a clip of its own; name it alone")
                if _may_hold_splats(found.paths[0]):
                    scenes[entry] = found
                else:
                    others += found.paths
            except (NotSplats, PermissionError):
                continue
            except Unreadable as error:
                scenes[entry] = Unreadable(f"{entry.name}: {error}")
    return scenes


def _resolved(found: Found, scenes: Scenes, others: list[Path]) -> Found:
    """With each entry that is a folder replaced by the scene in it."""
    chosen = []
    for entry in found.paths:
        if isinstance(scene := scenes[entry], Exception):
            raise scene
        chosen.append(scene)
    paths = tuple(scene.paths[0] for scene in chosen)
    seen = [path for s in scenes.values() if isinstance(s, Found) for path in (*s.paths, *s.passed_over)]
    inner_notes = [note for scene in chosen for note in scene.notes]
    taken = set(paths)
    return Found(
        paths, tuple(p for p in (*seen, *others) if p not in taken), (*found.notes, *inner_notes[:1])
    )


def _leaving(where: Path, found: Found, left: Iterable[Path]) -> Found:
    """With a note that names the scenes that are not drawn."""
    left = numbering.in_order(left)
    if found.paths[0].name == _INDEXES[0]:  # what its tree names is drawn
        text = SceneFile(found.paths[0]).text
        left = [path for path in left if path.name.encode() not in text]
    named = [path for path in left if path.is_dir() or _may_hold_splats(path)]
    note = f"{where}: left out, as not part of this scene: {_listed(named)}; name one to draw it"
    passed_over = (*found.passed_over, *filter(Path.is_file, left))
    return replace(found, passed_over=passed_over, notes=(*found.notes, note) if named else found.notes)


def _clips_in_order(scenes: Scenes) -> tuple[Path, ...]:
    """Spacetime Gaussians clips by their first frames, if they all tell them."""
    entries = {scene.paths[0]: entry for entry, scene in scenes.items() if isinstance(scene, Found)}
    starts = first_frames(list(entries)) if len(entries) == len(scenes) else {}
    return tuple(entries[path] for path in sorted(starts, key=starts.__getitem__))


def _gaps(folder: Path, run: list[Named]) -> tuple[str, ...]:
    return tuple(f"{folder}: frame {gap} is missing, so the next follows" for gap in numbering.gaps(run)[:1])


def _named(entries: Iterable[Path], root: Path | None = None) -> list[Named]:
    """Each entry with its name below `root`, without the endings that tell its format."""
    named = []
    for entry in entries:
        stem = _stem(entry) if plain_name(entry).suffix.lower() in _LISTED else entry.name
        folders = entry.parent.relative_to(root).parts if root and entry != root else ()
        named.append(numbering.parse(entry, "/".join([*folders, stem]), entry.name[len(stem) :].lower()))
    return named


def _stem(path: Path) -> str:
    return re.sub(r"\.(compressed|ftgs|stage)$", "", plain_name(path).stem, flags=re.IGNORECASE)


def _may_hold_splats(path: Path) -> bool:
    """False only for a sound file of another kind. A damaged scene is still a scene, and gets its error."""
    if plain_name(path).suffix.lower() not in (".ply", ".glb", ".gltf"):
        return True
    with suppress(Unreadable, OSError), unpacked(path) as file:
        return holds_splats(file)
    return True


def _is_index(path: Path) -> bool:
    return path.is_file() and (path.name != "meta.json" or _is_sog_meta(path))


def _is_sog_meta(path: Path) -> bool:
    """Other programs also write a meta.json. One with no keys at all is taken for a damaged SOG's."""
    keys = SceneFile(path).keys
    return b"means" in keys or any(path.parent.glob("means*.webp"))


def _is_scene_file(path: Path) -> bool:
    """A link that leads nowhere counts, so that it is reported."""
    listed = plain_name(path).suffix.lower() in _LISTED and not path.name.startswith(".")
    return listed and (path.is_file() or not path.exists())


def _listed(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
    names = [path.name for path in paths[:3]]
    return ", ".join(names if len(set(names)) == len(names) else map(str, paths[:3])) + more
