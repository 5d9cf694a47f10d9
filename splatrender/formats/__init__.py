"""Read scene files. `table.py` lists the formats."""

from dataclasses import replace
from os import PathLike, fspath

from splatrender.cleaning import Cleaning
from splatrender.errors import SplatError
from splatrender.formats.discovery import find
from splatrender.formats.loading import load_scene, load_timeline
from splatrender.formats.reader import Options, reading
from splatrender.model.scene import Scene
from splatrender.model.timeline import Timeline
from splatrender.settings import DecoderForm


def load(
    path: str | PathLike[str],
    *,
    spz_axes: str | None = None,
    antialias: bool | None = None,
    low_pass: float | None = None,
    decoder: DecoderForm | None = None,
    duration: int | None = None,
    cleaning: Cleaning = Cleaning(),  # noqa: B008 (it is frozen)
) -> Scene | Timeline:
    """The scene in a file or a training folder, or `"demo"`. A folder or glob of several is a timeline.

    The options override what a file says. `spz_axes` is where an SPZ's +X, +Y and +Z point, such as "RUB";
    `decoder` is the form of an STG Full model's network; `duration` is a clip's length in frames.
    """
    options = Options(spz_axes, antialias, low_pass, decoder, duration)
    with reading(fspath(path) or '""'):
        paths = find(path)
    if len(paths) > 1:
        return load_timeline(paths, options, cleaning)
    scene = load_scene(paths[0], options, cleaning)
    if len(scene) == 0:
        if scene.rows is not None and replace(cleaning, sh_degree=None) != Cleaning():
            raise SplatError(f"{paths[0]}: the crop, opacity and scale options leave no splats; loosen them")
        raise SplatError(f"{paths[0]}: it holds no splats that can be drawn; export it again")
    return scene
