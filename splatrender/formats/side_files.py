"""What a trainer leaves beside its model."""

import ast
import re
from contextlib import suppress
from pathlib import Path

from splatrender.formats.reader import Unreadable
from splatrender.formats.unpack import read_small
from splatrender.limits import MAX_CONFIG_BYTES


def folders_beside(model: Path) -> list[Path]:
    """The model's own folder, and then the top of its training folder if it lies in one."""
    folder = model.parent.resolve()
    return [folder, folder.parents[1]] if folder.match("point_cloud/iteration_*") else [folder]


def beside(model: Path, name: str) -> Path | None:
    """The file of this name next to a model, or at the top of its training folder."""
    return next((each / name for each in folders_beside(model) if (each / name).is_file()), None)


def read_config(path: Path | None) -> dict[str, object]:
    """The plain values of a `cfg_args`, which is the text `Namespace(key=value, ...)`. It is never run."""
    if path is None:
        return {}
    try:
        call = ast.parse(read_small(path, MAX_CONFIG_BYTES).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not isinstance(call, ast.Call):
        raise Unreadable(f"{path} is not of the form Namespace(key=value, ...); mend it or remove it")
    return {str(pair.arg): pair.value.value for pair in call.keywords if isinstance(pair.value, ast.Constant)}


def first_frames(models: list[Path]) -> dict[Path, int]:
    """The frame of the video at which each Spacetime Gaussians clip starts, if each has one of its own."""
    starts = {}
    for model in models:
        if not (found := re.search(r"colmap_(\d{1,9})[/\\]*$", str(_setting(model, "source_path")))):
            return {}
        starts[model] = int(found[1])
    return starts if len(set(starts.values())) == len(models) else {}


def white_background(model: Path) -> bool:
    return _setting(model, "white_background") is True


def _setting(model: Path, key: str) -> object:
    """A value that the model can do without, so that a broken `cfg_args` is no error."""
    with suppress(Unreadable, OSError):
        return read_config(beside(model, "cfg_args")).get(key)
    return None
