"""One frame as one image, for the library."""

import io
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

from splatrender.errors import UsageError
from splatrender.model.frame import Frame
from splatrender.output import files
from splatrender.output.destination import Destination
from splatrender.output.encoders import png
from splatrender.output.picture import Picture
from splatrender.output.specification import PASSES
from splatrender.output.target import Target
from splatrender.output.writer import Writer


def save_image(frame: Frame, path: str | PathLike[str], bit_depth: int | None = None) -> None:
    """Write a frame whole or not at all. An EXR gets each pass that the frame has as a layer."""
    path = Path(path)
    height, width = frame.rgb.shape[:2]
    suffix = path.suffix.lower()
    passes = [name for name in PASSES if getattr(frame, name) is not None and suffix == ".exr"]
    if suffix == ".png" and frame.pixels.dtype == "uint16":
        bit_depth = bit_depth or 16
    target = Target(path, ("colour", *passes), frame.pixels.shape[2] == 4, bit_depth=bit_depth)  # type: ignore[arg-type]
    if target.is_sequence:
        raise UsageError(f"{path}: that is the pattern of a sequence; give this frame's own name")
    target.check_frames({(width, height)}, 1, 1.0)
    files.check_writable(path)
    files.remove_leftovers([path])
    with Writer([Destination(target, [""])], frames=1, size=(width, height), fps=1.0) as writer:
        writer.write(0, frame)


def png_bytes(frame: Frame) -> bytes:
    _ = frame.rgb  # refuses yuv420
    file = io.BytesIO()
    with ThreadPoolExecutor(1) as pool:
        png.write(file, Picture(frame, Target(Path("frame.png")), pool))
    return file.getvalue()
