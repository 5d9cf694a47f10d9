"""What an encoder is given: one frame, and how each of its layers becomes the pixels of a file."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from splatrender.model.camera import Camera
from splatrender.model.frame import Frame
from splatrender.output import false_colour
from splatrender.output.encoders.bands import converted
from splatrender.output.target import Layer, Target
from splatrender.settings import Colour

_STEPS_PER_UNIT = 1000  # of a 16-bit depth PNG: millimetres, where the scene is in metres
_TOO_FAR = "depths over 65.535 do not fit in 16 bits, and are 0; write depth as .exr or .npy to keep them"


@dataclass(frozen=True)
class Picture:
    """One frame on its way into one file."""

    frame: Frame
    target: Target
    pool: Executor  # for work on bands of rows
    camera: Camera | None = None
    depth_range: tuple[float, float] = (0.1, 100.0)  # of a preview
    on_note: Callable[[str], None] = lambda note: None

    def values(self, layer: Layer) -> np.ndarray:
        """A layer's own numbers. Mattes are stacked along the last axis, in the order of their scenes."""
        held = {"colour": self.frame.pixels, "normals": self.frame.normals}.get(layer, self.frame.depth)
        if layer == "mattes" and self.frame.mattes:
            held = np.dstack(list(self.frame.mattes.values()))
        assert held is not None
        return held

    def pixels(self) -> np.ndarray:
        """The target's one layer as (height, width, channels) integers, or in yuv420."""
        [layer], bits = self.target.layers, self.target.bits
        values = self.values(layer)
        dtype = np.uint16 if bits == 16 else np.uint8
        convert: Callable[[np.ndarray], np.ndarray]
        if layer == "colour":
            if values.dtype == dtype:
                return values
            convert = lambda rows: _quantised(as_floats(rows), dtype)  # noqa: E731
        elif self.target.is_depth_preview:
            convert = partial(false_colour.coloured_depth, *self.depth_range)
        elif layer in ("normals", "mattes"):
            colours = false_colour.coloured_normals if layer == "normals" else false_colour.coloured_mattes
            convert = lambda rows: _quantised(colours(rows), dtype)  # noqa: E731
        else:
            convert = self._thousandths
        return converted(self.pool, convert, values)

    def _thousandths(self, depth: np.ndarray) -> np.ndarray:
        """As a depth camera stores it: 0 means no reading, so also what is out of range."""
        steps = np.rint(depth * _STEPS_PER_UNIT)
        if not (fits := steps <= 0xFFFF).all():
            self.on_note(f"{self.target.path}: {_TOO_FAR}")
        return np.where(fits, steps, 0).astype(np.uint16)[:, :, None]


def as_floats(pixels: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return pixels if pixels.dtype.kind == "f" else pixels / np.float32(np.iinfo(pixels.dtype).max)


def _quantised(levels: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    return np.rint(levels.clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def is_blank(pixels: np.ndarray, background: Colour | None) -> bool:
    """Whether the picture is the background alone, to within a level of 8 bits."""
    if pixels.ndim == 2:  # yuv420
        assert background
        luma = np.dot(background, (0.2126, 0.7152, 0.0722))
        blue, red = (background[2] - luma) / 1.8556, (background[0] - luma) / 1.5748
        flat, count = pixels.ravel(), pixels.size // 6
        planes = list(np.split(flat, [4 * count, 5 * count]))
        levels = [(16 + 219 * luma) / 255, (128 + 224 * blue) / 255, (128 + 224 * red) / 255]
    else:
        planes = [pixels[:, :, channel] for channel in (range(3) if background else [3])]
        levels = list(background or [0])
    # The middle of a picture nearly always shows something, so it is looked at first.
    return all(
        abs(as_floats(np.array([part.min(), part.max()])) - level).max() < 1 / 255
        for plane, level in zip(planes, levels, strict=True)
        for part in (plane[len(plane) // 2], plane)
    )
