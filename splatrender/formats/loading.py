"""From one file to a scene, and from several to a timeline."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from splatrender.cleaning import Cleaning
from splatrender.errors import SplatError
from splatrender.formats.assemble import assemble
from splatrender.formats.discovery import missing_numbers
from splatrender.formats.reader import Options, Rows, reading
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.side_files import first_frames, white_background
from splatrender.formats.table import recognise
from splatrender.formats.unpack import GZIP_MAGIC, gunzip
from splatrender.model.scene import Clip, Scene
from splatrender.model.timeline import Timeline


def load_scene(path: Path, options: Options, cleaning: Cleaning) -> Scene:
    with _opened(path, options) as rows:
        scene = assemble(rows, cleaning)
        background = (1.0, 1.0, 1.0) if white_background(path) else scene.background
    return replace(
        scene,
        sources=(path, *scene.sources),
        antialias=scene.antialias if options.antialias is None else options.antialias,
        low_pass=scene.low_pass if options.low_pass is None else options.low_pass,
        background=background,
        notes=tuple(f"{path}: {note}" for note in (*scene.notes, *_unused(options, scene))),
    )


def load_timeline(paths: list[Path], options: Options, cleaning: Cleaning) -> Timeline:
    """Several moving clips, or one static file for each frame."""
    moving = _clip(paths[0], options) is not None
    paths, clips, notes = _arrange_clips(paths, options) if moving else _arrange_frames(paths)

    def read(index: int) -> Scene:
        scene = load_scene(paths[index], options, cleaning)
        return scene if scene.dynamic == moving else _mixed(paths[index])

    return Timeline(read, clips, tuple(paths), tuple(notes))


def _arrange_clips(paths: list[Path], options: Options) -> tuple[list[Path], list[Clip], list[str]]:
    """Clips play in the order of their first frames, where they all tell them."""
    clips = {path: _clip(path, options) or _mixed(path) for path in paths}
    notes = []
    if starts := first_frames(paths):
        paths = sorted(paths, key=starts.__getitem__)
        notes = [
            f"{later}: its first frame is {starts[later]}, but it plays as frame {end}"
            for path, later in pairwise(paths)
            if (end := starts[path] + clips[path].frames) != starts[later] and options.duration is None
        ]
    return paths, [clips[path] for path in paths], notes[:1]


def _arrange_frames(paths: list[Path]) -> tuple[list[Path], list[Clip], list[str]]:
    for path in paths:  # a bad frame is better found now than hours into the job
        with reading(path):
            if not (file := SceneFile(path)).starts(GZIP_MAGIC):
                recognise(file)
    notes = [
        f"{paths[0].parent}: frame {gap} is missing, so the next follows" for gap in missing_numbers(paths)
    ]
    return paths, [Clip(frames=1, end=0.0)] * len(paths), notes[:1]


@contextmanager
def _opened(path: Path, options: Options) -> Iterator[Rows]:
    with reading(path), ExitStack() as stack:
        file = SceneFile(path)
        if file.starts(GZIP_MAGIC):
            unpacked = Path(stack.enter_context(TemporaryDirectory(prefix="splatrender-"))) / "scene"
            gunzip(path, unpacked)
            file = SceneFile(path, unpacked)
        yield recognise(file)(file, options)


def _clip(path: Path, options: Options) -> Clip | None:
    with _opened(path, options) as rows:
        return rows.decode(slice(0, 0)).clip


def _mixed(path: Path) -> NoReturn:
    raise SplatError(f"{path}: clips and static frames cannot share a timeline; name files of one kind")


def _unused(options: Options, scene: Scene) -> list[str]:
    applies = {
        "spz_axes": scene.format.startswith("SPZ"),
        "decoder": scene.decoder is not None,
        "duration": scene.dynamic,
    }
    unused = [name for name, used in applies.items() if not used and getattr(options, name) is not None]
    return [f"`{name}` has no effect on a {scene.format} file" for name in unused]
