"""The stage file: several scenes, each with its place, its keys and its own options."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from splatrender.cleaning import Cleaning, places
from splatrender.errors import SplatError, UsageError
from splatrender.formats.discovery import DEMO
from splatrender.formats.fields import Fields, check_header, located, parse_json
from splatrender.formats.file_names import scene_name
from splatrender.formats.reader import Options, Unreadable, reading
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.scene_source import FileSource, resolve_scene
from splatrender.formats.unpack import check_parts
from splatrender.limits import MAX_JSON_BYTES
from splatrender.model.drawable import Drawable
from splatrender.model.scene import Scene
from splatrender.model.stage import Key, Placement, Stage, take_free_name
from splatrender.parallel import in_threads
from splatrender.settings import DecoderForm, Kernel

_NO_SPLATS = Scene(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 4)), np.zeros(0), np.zeros((0, 3)))


def _vector(length: int) -> Any:
    return lambda entry, key: tuple(entry.numbers(key, length).tolist())


# How each field is read.
_POSE = {"position": _vector(3), "rotation": _vector(3), "scale": Fields.positive, "opacity": Fields.number}
_CLEANING = {
    "clean": Fields.flag,
    "crop_box": _vector(6),
    "crop_sphere": _vector(4),
    "min_opacity": Fields.number,
    "max_scale": Fields.number,
    "sh_degree": Fields.whole,
}
_LOADING = {
    "antialias": Fields.flag,
    "low_pass": Fields.number,
    "kernel": lambda entry, key: entry.choice(key, get_args(Kernel)),
    "lod": Fields.whole,
    "spz_axes": Fields.text,
    "duration": Fields.whole,
    "decoder": lambda entry, key: entry.choice(key, get_args(DecoderForm)),
}


@dataclass(frozen=True)
class _StagedCleaning(Cleaning):
    """A scene's own cleaning, and then the whole stage's, which is in the stage's coordinates."""

    whole_stage: Cleaning = Cleaning()
    world_from_scene: tuple[float, ...] = ()  # the rows of a 3x4 matrix

    def keeps(self, scene: Scene) -> np.ndarray:
        matrix = np.reshape(self.world_from_scene, (3, 4))
        means, scale = places(scene) @ matrix[:, :3].T + matrix[:, 3], np.linalg.norm(matrix[:, 0])
        staged = replace(scene, means=means, scales=scene.scales * scale, motion=None)
        return super().keeps(scene) & self.whole_stage.keeps(staged)


@dataclass(frozen=True)
class _Entry:
    source: FileSource  # with its own options only
    placement: Placement  # of no splats yet


@dataclass(frozen=True)
class StageSource:
    """A stage file that has been read, and the files of its scenes. It has the methods of a `FileSource`."""

    path: Path
    entries: tuple[_Entry, ...]
    settings: dict[str, Any]  # the keyword arguments of `Stage`
    cleaning: Cleaning  # for the whole stage

    def load(self) -> Stage:
        sources = [self._cleaned_source(entry) for entry in self.entries]
        # A file that is used twice with the same options is one object, and so is uploaded once.
        keys = [(tuple(map(Path.resolve, source.paths)), source.options) for source in sources]
        first_uses = {key: index for index, key in reversed(list(enumerate(keys)))}

        def load_one(index: int) -> Drawable:
            with located(f"{self.path}: {_label(index, self.entries[index].placement.name)}"):
                return sources[index].load(may_be_empty=sources[index] is not self.entries[index].source)

        indices = sorted(first_uses.values())
        scenes = dict(zip(indices, in_threads(load_one, indices, threads=2), strict=True))
        if all(isinstance(scene, Scene) and not len(scene) for scene in scenes.values()):
            raise SplatError(f"{self.path}: the crop, opacity and scale options leave no splats; loosen them")
        placements = [
            replace(e.placement, scene=scenes[first_uses[key]])
            for e, key in zip(self.entries, keys, strict=True)
        ]
        with located(self.path):
            return Stage(placements, sources=(self.path,), **self.settings)

    def for_framing(self) -> Self:
        return replace(self, cleaning=replace(self.cleaning, clean=False)) if self.cleaning.clean else self

    def absolute(self) -> Self:
        entries = tuple(replace(entry, source=entry.source.absolute()) for entry in self.entries)
        return replace(self, path=self.path.absolute(), entries=entries)

    def _cleaned_source(self, entry: _Entry) -> FileSource:
        """With the stage's cleaning too. A scene that moves is cropped where it starts."""
        if self.cleaning == Cleaning():
            return entry.source
        own, stage = entry.source.options.cleaning, self.cleaning
        degrees = [degree for degree in (own.sh_degree, stage.sh_degree) if degree is not None]
        both = replace(
            own,
            clean=own.clean or stage.clean,
            min_opacity=max(own.min_opacity, stage.min_opacity),
            sh_degree=min(degrees, default=None),
        )
        spatial = replace(stage, clean=False, min_opacity=0.0, sh_degree=None)
        if spatial != Cleaning():
            transform, _ = entry.placement.at(0)
            matrix = (transform.affine if transform else np.eye(4))[:3]
            both = _StagedCleaning(**vars(both), whole_stage=spatial, world_from_scene=tuple(matrix.flat))
        return replace(entry.source, options=replace(entry.source.options, cleaning=both))


def resolve_stage(path: Path, options: Options) -> StageSource:
    """`options` hold for each scene that does not set its own."""
    with reading(path):
        stage = Fields(parse_json(SceneFile(path).read_all(MAX_JSON_BYTES)))
        check_header(stage, "stage")
        stage.only("splatrender", "version", "scenes", "up", "background", "seconds", "fps")
        check_parts(len(stage.list("scenes")))
        if not stage.list("scenes"):
            raise Unreadable('"scenes" is empty; give at least one scene')
        entries = []
        for index, values in enumerate(stage.list("scenes")):
            label = isinstance(values, dict) and (values.get("name") or values.get("file"))
            with located(_label(index, label)), _as_fields():
                entries.append(_entry(Fields(values), path.parent, options))
        settings = _given(
            stage,
            {
                "seconds": Fields.positive,
                "fps": Fields.positive,
                "up": Fields.direction,
                "background": _colour,
            },
        )
    return StageSource(path, _with_names(entries), settings, options.cleaning)


def _entry(entry: Fields, folder: Path, defaults: Options) -> _Entry:
    entry.only("file", "name", *_POSE, "keys", *_CLEANING, *_LOADING)
    keys = entry.each("keys", "key", _key) if entry.list("keys", ()) else ()
    name = _one_line(entry, "name") if "name" in entry else None
    placement = Placement(_NO_SPLATS, name, keys=keys, **_given(entry, _POSE))
    options = replace(defaults, cleaning=Cleaning(**_given(entry, _CLEANING)), **_given(entry, _LOADING))
    file = _one_line(entry, "file")
    path = folder / os.path.expanduser(file.replace("\\", "/"))  # noqa: PTH111 (it never raises)
    return _Entry(resolve_scene(DEMO if file == DEMO and not path.exists() else path, options), placement)


def _one_line(entry: Fields, key: str) -> str:
    if not (isinstance(entry.get(key), str) and re.fullmatch(r"[^\x00-\x1f]+", entry.text(key))):
        raise Unreadable(f'"{key}" must be one line of text, not {entry.get(key)!r:.80}; write paths with /')
    return entry.text(key)


def _key(key: Fields) -> Key:
    key.only("at", *_POSE)
    with _as_fields():
        return Key(key.number("at"), **_given(key, _POSE))


@contextmanager
def _as_fields() -> Iterator[None]:
    """A wrong setting here is a field of the file, so it must not be shown as a flag."""
    try:
        yield
    except UsageError as error:
        raise Unreadable(str(error).replace("`", '"')) from None


def _given(values: Fields, readers: dict[str, Any]) -> dict[str, Any]:
    return {key: read(values, key) for key, read in readers.items() if key in values}


def _colour(stage: Fields, key: str) -> tuple[float, ...]:
    colour = _vector(3)(stage, key)
    if not all(0 <= level <= 1 for level in colour):
        raise Unreadable(f'"{key}" must be red, green and blue, each from 0 to 1')
    return colour


def _with_names(entries: list[_Entry]) -> tuple[_Entry, ...]:
    """A scene that is a folder is named after it, not after the meta.json or point_cloud.ply inside."""
    taken = {entry.placement.name for entry in entries if entry.placement.name}

    def named(entry: _Entry) -> _Entry:
        paths = entry.source.paths
        stem = scene_name(paths[0] if len(paths) == 1 else os.path.commonpath(paths)) if paths else DEMO
        return replace(entry, placement=replace(entry.placement, name=take_free_name(stem, taken)))

    return tuple(entry if entry.placement.name else named(entry) for entry in entries)


def _label(index: int, name: object) -> str:
    return f"scene {index}" + (f" ({name:.80})" if isinstance(name, str) and name.isprintable() else "")
