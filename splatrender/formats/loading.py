"""From one file to a scene, and from several to a timeline."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, NoReturn

import numpy as np

from splatrender.errors import SplatError
from splatrender.formats.assemble import assemble
from splatrender.formats.reader import Options, Rows, reading
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.side_files import first_frames, read_training
from splatrender.formats.table import recognise
from splatrender.formats.unpack import GZIP_MAGIC, check_count, gunzip
from splatrender.model.scene import Clip, Scene
from splatrender.model.timeline import Timeline

_ONE_FRAME = Clip(frames=1, end=0.0)
_NAMING_OTHERS = (".json", ".gltf", ".glb")


class Survey(NamedTuple):
    """What opening a file tells, with no splat decoded."""

    sources: list[Path]
    unused: list[Path]
    clip: Clip | None


def load_scene(path: Path, options: Options) -> Scene:
    with reading(path), _unpacked(path) as file:
        scene = read_training(file).applied(assemble(_parts(file, options), options.cleaning))
    given = {name: getattr(options, name) for name in ("antialias", "low_pass", "kernel")}
    notes = (*scene.notes, *_unlogged_scales(scene), *_unused(options, scene))
    return replace(
        scene,
        **{name: value for name, value in given.items() if value is not None},
        sources=tuple(dict.fromkeys(file.sources + file.unused)),
        notes=tuple(f"{path}: {note}" for note in notes),
    )


def load_timeline(
    paths: Sequence[Path], options: Options, related: tuple[Path, ...], notes: tuple[str, ...]
) -> Timeline:
    """Several moving clips, or one static file for each frame.

    Every file is opened now, since a bad frame is better found at once than hours into the job.
    """
    moving = survey(paths[0], options).clip is not None
    surveys = [survey(path, options, unpack=moving) for path in paths]
    for path, each in zip(paths, surveys, strict=True):
        if (each.clip is not None) != moving:
            _mixed(path)
    clips = [each.clip or _ONE_FRAME for each in surveys]
    if moving and options.duration is None:
        notes += _misplaced(paths, clips)[:1]

    def read(index: int) -> Scene:
        scene = load_scene(paths[index], options)
        return scene if scene.dynamic == moving else _mixed(paths[index])

    used = tuple(dict.fromkeys(path for each in surveys for path in each.sources))
    sources = (*paths, *used, *(path for each in surveys for path in each.unused), *related)
    return Timeline(read, clips, sources, notes, content=(used, options))


def survey(path: Path, options: Options, unpack: bool = True) -> Survey:
    """Without `unpack`, a gzipped file that cannot name others is left shut, and taken to be static."""
    with reading(path):
        file, clip = SceneFile(path), None
        if unpack or not file.starts(GZIP_MAGIC) or file.suffix in _NAMING_OTHERS:
            with _unpacked(path) as file:
                clip = _parts(file, options)[0].blank().clip
        read_training(file)
        return Survey(file.sources, file.unused, clip)


@contextmanager
def _unpacked(path: Path) -> Iterator[SceneFile]:
    """A file, which is first unpacked into the temporary folder if it is gzipped."""
    file = SceneFile(path)
    with ExitStack() as stack:
        if file.starts(GZIP_MAGIC):
            plain = Path(stack.enter_context(TemporaryDirectory(prefix="splatrender-"))) / "scene"
            with file.open() as packed, plain.open("wb") as target:
                gunzip(packed, target)
            file = SceneFile(path, plain)
        yield file


def _parts(file: SceneFile, options: Options) -> Sequence[Rows]:
    parts = recognise(file)(file, options)
    if isinstance(parts, Rows):
        return [parts]
    check_count(sum(part.count for part in parts), file.stored_bytes)  # parts may share their bytes
    return parts


def _misplaced(paths: Sequence[Path], clips: list[Clip]) -> tuple[str, ...]:
    """A note for each clip that does not start where the one before it ends."""
    starts = first_frames(list(paths))
    return tuple(
        f"{later}: its first frame is {starts[later]}, but it plays as frame {end}"
        for (path, later), clip in zip(pairwise(starts), clips, strict=False)
        if (end := starts[path] + clip.frames) != starts[later]
    )


def _mixed(path: Path) -> NoReturn:
    raise SplatError(f"{path}: clips and static frames cannot share a timeline; name files of one kind")


def _unlogged_scales(scene: Scene) -> list[str]:
    """A size that was saved in place of its logarithm is never negative, so it decodes to 1 or more.

    So do the true sizes of a scene in small units, but they neither crowd just above 1 nor rival the scene.
    """
    step = len(scene) // 4096 + 1
    scales, means = scene.scales[::step, :2], scene.means[::step].astype(np.float64)
    if len(scales) < 32 or scales.min() < 1 or np.mean(scales == 1) > 0.1:
        return []
    extent = np.ptp(np.percentile(means, [10, 90], axis=0), axis=0).max()
    if 1.5 < np.median(scales.astype(np.float64)) < extent / 4:
        return []
    return [
        "no splat is smaller than 1 unit, so its scales were probably saved without their logarithm and are "
        "drawn far too large; export it with log scales"
    ]


def _unused(options: Options, scene: Scene) -> list[str]:
    applies = {
        "spz_axes": "SPZ" in scene.format,
        "decoder": scene.decoder is not None,
        "duration": scene.dynamic,
        "lod": scene.format.startswith("streamed"),
    }
    unused = [name for name, used in applies.items() if not used and getattr(options, name) is not None]
    return [f"`{name}` has no effect on a {scene.format} file" for name in unused]
