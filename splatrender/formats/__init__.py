"""Read scene files. `table.py` lists the formats."""

from os import PathLike
from typing import Any

from splatrender.cleaning import Cleaning
from splatrender.formats.discovery import each_scene
from splatrender.formats.file_names import scene_name
from splatrender.formats.reader import Options, reading
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.scene_source import FileSource, resolve_scene
from splatrender.formats.stage_file import StageSource, resolve_stage
from splatrender.formats.table import is_stage
from splatrender.model.scene import Scene
from splatrender.model.stage import Stage
from splatrender.model.timeline import Timeline
from splatrender.settings import DecoderForm, Kernel

__all__ = ["SceneSource", "each_scene", "load", "resolve", "scene_name"]

SceneSource = FileSource | StageSource


def load(
    path: str | PathLike[str],
    *,
    spz_axes: str | None = None,
    antialias: bool | None = None,
    low_pass: float | None = None,
    decoder: DecoderForm | None = None,
    duration: int | None = None,
    lod: int | None = None,
    kernel: Kernel | None = None,
    cleaning: Cleaning = Cleaning(),  # noqa: B008 (it is frozen)
) -> Scene | Timeline | Stage:
    """The `Scene` in a file or a training folder, or `"demo"`. Numbered frames give a `Timeline`, and a
    stage file a `Stage`.

    The options override what a file says. `spz_axes` is where an SPZ's +X, +Y and +Z point, such as "RUB";
    `decoder` is the form of an STG Full model's network; `duration` is a clip's length in frames; `lod` is a
    streamed SOG's level of detail, from 0 for the finest; `kernel` is how its trainer drew a splat.
    """
    options = Options(spz_axes, antialias, low_pass, decoder, duration, lod, kernel, cleaning)
    return _resolve(path, options).load()


def resolve(path: str | PathLike[str], **options: Any) -> SceneSource:
    """The first half of `load`, with the same options: it chooses the files, to be loaded anywhere."""
    return _resolve(path, Options(**options))


def _resolve(path: str | PathLike[str], options: Options) -> SceneSource:
    source = resolve_scene(path, options)
    with reading(path):
        staged = len(source.paths) == 1 and is_stage(SceneFile(source.paths[0]))
    return resolve_stage(source.paths[0], options) if staged else source
