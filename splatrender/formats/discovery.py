"""Which files a SCENE argument stands for: one, or several in the order in which they play."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from splatrender.formats import file_names
from splatrender.formats.file_names import INDEXES, Series, in_order, sequence, series_of, stem
from splatrender.formats.reader import NotSplats, Unreadable
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.side_files import first_frames
from splatrender.formats.table import LCC_SUFFIXES, SUFFIXES, may_hold_splats

DEMO = "demo"
_MISSING = f"no such file or folder; check the path, or give {DEMO} for the bundled scene"
_SNAPSHOTS = ("point_cloud/iteration_*", "iteration_*", "ply/point_cloud_*")  # where trainers save them


@dataclass(frozen=True)
class Found:
    paths: tuple[Path, ...]  # none stands for the bundled scene
    passed_over: tuple[Path, ...] = ()  # other snapshots, and whatever else looked like a scene
    notes: tuple[str, ...] = ()


class Unrelated(Unreadable):
    """Several scenes that are not the frames of one clip."""

    def __init__(self, entries: list[Path]) -> None:
        self.entries = entries
        super().__init__(
            f"it holds {len(entries):,} scenes that are not one numbered sequence ({_listed(entries)}); "
            "name one, name the frames of a clip with a quoted pattern such as 'frame_*.ply', or draw each "
            "to its own file with an output such as 'stills/{scene}.png'"
        )


def find(scene: str | os.PathLike[str]) -> Found:
    path = Path(scene)
    if scene == DEMO or (path == Path(DEMO) and not path.exists()):
        return Found(())
    if scene == "":
        raise Unreadable(_MISSING)
    if path.is_dir():
        return _in_folder(path)
    if path.is_file():
        return Found((path,))
    if path.exists():
        raise Unreadable("this is not an ordinary file or folder; save the scene to a file and give its path")
    return _matching(path)


def each_scene(names: Iterable[str]) -> list[str]:
    """One name for each scene: a glob gives its matches, and so does a folder of unrelated scenes.

    A name that is wrong stays as it is, to be reported when it is loaded.
    """
    scenes = []
    for name in names:
        entries = []
        try:
            if Path(name).exists():
                find(name)
            else:
                listing = _glob(Path(name))
                entries = in_order({*listing.entries, *listing.others})
        except Unrelated as several:
            entries = several.entries
        except (Unreadable, OSError):
            pass
        scenes += list(map(str, entries)) or [name]
    return scenes


class _Listing:
    """Some files and folders, as a person sees them: each is a scene, or a file of another kind, or empty."""

    def __init__(self, where: Path, entries: Sequence[Path]) -> None:
        self.where = where
        self.scenes: dict[Path, Found | Unreadable] = {}  # the error is why a folder has no single scene
        self.others: list[Path] = []  # point clouds and meshes
        self._empty: list[Path] = []
        files = set(filter(_is_scene_file, entries))
        for series in series_of(files):  # the ends of a series speak for it, since it may be long
            if not any(map(may_hold_splats, {series.paths[0], series.paths[-1]})):
                self.others += series.paths
        files -= set(self.others)
        for entry in entries:
            if entry in files or _is_index(entry):
                self.scenes[entry] = Found((entry,))
            elif entry.is_dir():
                self._add_folder(entry)

    @property
    def entries(self) -> list[Path]:
        return list(self.scenes)

    def _add_folder(self, folder: Path) -> None:
        try:
            self.scenes[folder] = _in_folder(folder, nested=True)
        except (NotSplats, PermissionError):
            self._empty.append(folder)
        except Unreadable as error:
            self.scenes[folder] = Unreadable(f"{folder.name}: {error}")

    def whole(self) -> Found | None:
        """The one scene, or Spacetime Gaussians clips that all tell their first frames."""
        entries = {found.paths[0]: entry for entry, found in self.scenes.items() if isinstance(found, Found)}
        if len(self.scenes) == 1:
            return self.take(self.entries)
        starts = first_frames(list(entries)) if len(entries) == len(self.scenes) else {}
        return (
            self.take([entries[path] for path in sorted(starts, key=starts.__getitem__)]) if starts else None
        )

    def frames(self, series: Series, *notes: str) -> Found:
        empty = [folder for folder in self._empty if file_names.words_of(folder) == series.words]
        if empty:
            notes += (f"no scene is in {_listed(empty)}, so the next frame follows",)
        elif gaps := series.gaps:
            notes += (f"frame {gaps[0]} is missing, so the next follows",)
        return self.take(series.paths, notes=notes)

    def take(self, chosen: Sequence[Path], told: Sequence[Path] = (), notes: tuple[str, ...] = ()) -> Found:
        """The scenes of the `chosen` entries. A note names the others that `notes` have not `told` of."""
        scenes = []
        for entry in chosen:
            if isinstance(scene := self.scenes[entry], Unreadable):
                raise scene
            if len(scene.paths) > 1 and len(chosen) > 1:
                raise Unreadable(f"{entry.name} is a clip of its own, not a frame; name it alone")
            scenes.append(scene)
        # What many frames' folders have to say alike is said once.
        inner = {re.sub(r"\d", "", note): note for scene in reversed(scenes) for note in scene.notes}
        notes = (*(f"{self.where}: {note}" for note in notes), *inner.values())
        return self.beside(
            Found(tuple(path for scene in scenes for path in scene.paths), (), notes), {*chosen, *told}
        )

    def beside(self, found: Found, told: Iterable[Path] = (), advice: str = "") -> Found:
        """`found`, with all else here as passed over, and with a note that names it."""
        left, drawn = in_order(self.scenes.keys() - set(told)), set(found.paths)
        note = f"{self.where}: left out, as no part of this scene: {_listed(left)}{advice}"
        seen = [
            path for s in self.scenes.values() if isinstance(s, Found) for path in s.paths + s.passed_over
        ]
        passed_over = tuple(path for path in (*found.passed_over, *seen, *self.others) if path not in drawn)
        return replace(found, passed_over=passed_over, notes=found.notes + (note,) * bool(left))


def _in_folder(folder: Path, nested: bool = False) -> Found:
    """A `nested` folder may be one frame or snapshot, so only a trainer's folders are searched below it."""
    entries = in_order(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    files = list(filter(_is_scene_file, entries))
    if lcc := [file for file in files if file.suffix.lower() in LCC_SUFFIXES]:
        return Found((lcc[0],))
    if (tree := folder / "lod-meta.json").is_file():  # its subfolders are its chunks
        text = SceneFile(tree).text
        unnamed = _Listing(folder, [each for each in files if os.fsencode(each.name) not in text])
        return unnamed.beside(
            Found((tree,)), advice='; a sky is drawn if lod-meta.json names it as "environment"'
        )
    entries = files if nested else entries
    if (nested or not sequence(files)) and (model := _model_in(folder)):
        own = folder / model.paths[0].relative_to(folder).parts[0]
        others = [each for each in entries if each != own and not each.match("iteration_*")]
        return _Listing(folder, others).beside(model)

    listing = _Listing(folder, entries)
    if found := listing.whole():
        return found
    if not listing.scenes:
        if len(listing.others) == 1 and not nested:
            return Found((listing.others[0],))  # to be told that it is a point cloud
        raise NotSplats(f"this folder holds no scene file ({', '.join(SUFFIXES)}) or trained model; name one")
    files = [file for file in files if file in listing.scenes]
    if (series := sequence(listing.entries) or sequence(files)) and series.counts_time:
        return _frames_or_snapshots(listing, series)
    files = [file for file in files if stem(file) != "input"]  # what the trainer started from
    if nested and len(files) > 1:  # an edited copy often lies beside the trainer's own file
        files = [file for file in files if file.name == "point_cloud.ply"]
    if len(files) == 1:
        return listing.take(files)
    raise Unrelated(listing.entries)


def _model_in(folder: Path) -> Found | None:
    """The scene that a folder is as a whole: an unbundled SOG, or a training run's latest snapshot."""
    if _is_index(meta := folder / "meta.json"):
        return Found((meta,))
    for pattern in _SNAPSHOTS:
        listing = _Listing(folder, in_order(folder.glob(pattern)))
        if snapshots := listing.entries:
            note = f"drawing {snapshots[-1].name}, the latest of {len(snapshots)} snapshots"
            return listing.take(snapshots[-1:], snapshots, (note,) * (len(snapshots) > 1))
    return None


def _frames_or_snapshots(listing: _Listing, series: Series) -> Found:
    """Only names tell them apart, so a choice that could be wrong comes with both ways to ask."""
    play = f"give '{listing.where / series.pattern}' to play them all as frames"
    if series.kind == "frames":
        return listing.frames(series)
    if series.kind == "likely frames":
        return listing.frames(
            series,
            f"its {len(series.paths)} numbered scenes are taken for frames, but may be training snapshots; "
            f"name one, such as {series.paths[-1]}, to draw it alone, or {play}",
        )
    # OpenSplat saves splat_1000.ply and so on, and at the end splat.ply.
    final = [entry for entry in listing.entries if stem(entry).lower() == series.words[0].rstrip("_-. ")]
    snapshots = series.paths + final[:1]
    note = (
        f"its {len(snapshots)} scenes are taken for training snapshots, so only the last, "
        f"{snapshots[-1].name}, is drawn; name a file to draw another, or {play}"
    )
    return listing.take(snapshots[-1:], snapshots, (note,))


def _matching(pattern: Path) -> Found:
    """A glob asks for a clip, so even snapshots play as frames."""
    listing = _glob(pattern)
    if not listing.scenes:
        raise Unreadable(_MISSING)
    if found := listing.whole():
        return found
    series = sequence(listing.entries, Path(os.path.commonpath(listing.entries)))
    if series and series.size >= 0.8 * len(listing.scenes):  # room1, room2 and garden are three scenes
        return listing.frames(series)
    raise Unrelated(listing.entries)


def _glob(pattern: Path) -> _Listing:
    """The scenes that a glob names. Its folders that exist are taken as they are spelt, brackets and all."""
    root, names = next(filter(Path.is_dir, pattern.parents), Path()), []
    if re.search(r"[*?[]", str(pattern)):
        names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    matches = in_order(root / name for name in names)
    listing = _Listing(pattern, matches)
    if not listing.scenes:  # files with other suffixes, such as stages, were then meant
        listing.scenes = {path: Found((path,)) for path in matches if path.is_file()}
    return listing


def _is_index(path: Path) -> bool:
    """Other programs also write a meta.json."""
    if path.name not in INDEXES or not path.is_file():
        return False
    with suppress(Unreadable, OSError):
        return (
            path.name != "meta.json"
            or b"means" in SceneFile(path).keys
            or any(path.parent.glob("means*.webp"))
        )
    return True


def _is_scene_file(path: Path) -> bool:
    """A link that leads nowhere counts, so that it is reported."""
    named = file_names.has_scene_suffix(path) and not path.name.startswith(".")
    return named and (path.is_file() or not path.exists())


def _listed(paths: Sequence[Path]) -> str:
    names = [path.name for path in paths[:3]]
    more = f" and {len(paths) - 3:,} more" if len(paths) > 3 else ""
    return ", ".join(names if len(set(names)) == len(names) else map(str, paths[:3])) + more
