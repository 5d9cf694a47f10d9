"""Read scene files."""

from dataclasses import replace
from importlib.resources import files
from os import PathLike
from pathlib import Path

from splatrender.cleaning import Cleaning
from splatrender.errors import SplatError
from splatrender.formats.assemble import assemble
from splatrender.formats.file import File
from splatrender.formats.reader import Options, Unreadable
from splatrender.formats.table import recognise
from splatrender.scene import DecoderForm, Scene
from splatrender.timeline import Timeline


def load(
    path: str | PathLike[str],
    *,
    spz_axes: str | None = None,
    antialias: bool | None = None,
    low_pass: float | None = None,
    decoder: DecoderForm | None = None,
    duration: int | None = None,
    cleaning: Cleaning = Cleaning(),
) -> Scene | Timeline:
    options = Options(spz_axes, antialias, low_pass, decoder, duration)
    path = Path(str(files("splatrender.scenes") / "demo.ply") if path == "demo" else path)
    try:
        file = File(path)
        scene = assemble(recognise(file)(file, options), cleaning)
    except (Unreadable, OSError) as error:
        raise SplatError(f"{path}: {error}") from None
    return replace(
        scene,
        sources=(path, *scene.sources),
        antialias=scene.antialias if antialias is None else antialias,
        low_pass=scene.low_pass if low_pass is None else low_pass,
    )
