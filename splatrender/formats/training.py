"""What a trainer leaves beside its model."""

import ast
import re
from pathlib import Path

from splatrender.formats.reader import Unreadable
from splatrender.formats.unpack import read_small
from splatrender.limits import MAX_HEADER_BYTES

_MAX_CONFIG_BYTES = MAX_HEADER_BYTES // 16  # Python's parser needs far more memory than its input


def beside(model: Path, name: str) -> Path | None:
    """The file of this name next to a model, or at the top of its training folder."""
    folder = model.absolute().parent if ".." not in model.parts else model.parent.resolve()
    folders = [folder, folder.parent.parent] if folder.name.startswith("iteration_") else [folder]
    return next((each / name for each in folders if (each / name).is_file()), None)


def read_config(path: Path | None) -> dict[str, object]:
    """The plain values of a `cfg_args`, which is the text `Namespace(key=value, ...)`. It is never run."""
    if path is None:
        return {}
    try:
        call = ast.parse(read_small(path, _MAX_CONFIG_BYTES).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not isinstance(call, ast.Call):
        raise Unreadable(f"{path} is not of the form Namespace(key=value, ...); mend it or remove it")
    return {str(pair.arg): pair.value.value for pair in call.keywords if isinstance(pair.value, ast.Constant)}


def first_frame(model: Path) -> int | None:
    """The frame of the video at which a Spacetime Gaussians clip starts."""
    source = read_config(beside(model, "cfg_args")).get("source_path")
    found = re.search(r"colmap_(\d{1,9})[/\\]*$", source) if isinstance(source, str) else None
    return int(found[1]) if found else None
