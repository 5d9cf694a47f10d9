"""A SCENE argument, resolved once into the files that it stands for."""

from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from os import PathLike, fspath
from pathlib import Path
from typing import Self

from splatrender.cleaning import Cleaning
from splatrender.errors import SplatError
from splatrender.formats.discovery import find
from splatrender.formats.loading import load_scene, load_timeline, survey
from splatrender.formats.reader import Options, reading
from splatrender.formats.side_files import belonging_to
from splatrender.model.scene import Scene
from splatrender.model.timeline import Timeline


@dataclass(frozen=True)
class FileSource:
    """The files of a scene and how to read them. It can be pickled, and loading it chooses no file anew."""

    paths: tuple[Path, ...]  # one scene, or a timeline's in order; none for the bundled scene
    options: Options
    related: tuple[Path, ...] = ()  # what else belongs to it: side files, and other snapshots
    notes: tuple[str, ...] = ()

    def load(self, may_be_empty: bool = False) -> Scene | Timeline:
        paths = self.paths or (_demo(),)
        if len(paths) > 1:
            return load_timeline(paths, self.options, self.related, self.notes)
        scene = load_scene(paths[0], self.options)
        if len(scene) == 0 and not may_be_empty:
            if scene.rows is not None and replace(self.options.cleaning, sh_degree=None) != Cleaning():
                raise SplatError(
                    f"{paths[0]}: the crop, opacity and scale options leave no splats; loosen them"
                )
            raise SplatError(f"{paths[0]}: it holds no splats that can be drawn; export it again")
        sources = tuple(dict.fromkeys(scene.sources + self.related))
        return replace(scene, sources=sources, notes=self.notes + scene.notes)

    def for_framing(self) -> Self:
        """The splats that a camera is chosen from, so that neither `clean` nor `lod` moves it."""
        cleaning = replace(self.options.cleaning, clean=False, sh_degree=0)
        # A crop or a threshold may leave too little of a coarse level.
        has_levels = cleaning == Cleaning(sh_degree=0) and any(
            path.name.lower() == "lod-meta.json" for path in self.paths
        )
        if not (has_levels or self.options.cleaning.clean):
            return self
        return replace(self, options=replace(self.options, cleaning=cleaning, for_framing=has_levels))

    def absolute(self) -> Self:
        """The same, for a process with another working folder."""
        paths, related = (tuple(map(Path.absolute, each)) for each in (self.paths, self.related))
        return replace(self, paths=paths, related=related)


def resolve_scene(name: str | PathLike[str], options: Options) -> FileSource:
    with reading(fspath(name) or '""'):
        found = find(name)
        related = [file for path in found.passed_over for file in _files_of(path)]
        for model in {path.parent: path for path in found.paths}.values():
            related += belonging_to(model)
    return FileSource(found.paths, options, tuple(dict.fromkeys(related)), found.notes)


def _files_of(path: Path) -> list[Path]:
    with suppress(SplatError):  # it is not drawn, so it need not be sound
        found = survey(path, Options(), unpack=False)
        return found.sources + found.unused
    return [path] if path.exists() else []


def _demo() -> Path:
    return Path(str(files("splatrender.scenes") / "demo.ply"))
