"""Animated GIF: each frame is dithered to a palette of its own."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image

from splatrender.output.encoders.animation import Flipbook
from splatrender.output.target import Target

_LOOP_FOREVER = b"\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_BACKGROUND = 255  # its place in the palette


class Encoder(Flipbook):
    def __init__(
        self, draft: Path, target: Target, size: tuple[int, int], fps: float, panorama: bool
    ) -> None:
        super().__init__(draft, b"GIF89a" + struct.pack("<2H3B", *size, 0x70, 0, 0) + _LOOP_FOREVER, fps)

    def prepare(self, pixels: np.ndarray, number: int) -> bytes:
        milliseconds = 10 * self.duration(number, 100)
        return b"".join(
            GifImagePlugin.getdata(_dithered(pixels), duration=milliseconds, include_color_table=True)
        )

    def finish(self) -> None:
        self.file.write(b";")


def _dithered(pixels: np.ndarray) -> Image.Image:
    picture = Image.fromarray(pixels)
    step = max(1, min(picture.size) // 180)
    sample = Image.fromarray(pixels[::step, ::step])
    # An octree's cells are fixed, so its palette moves little from frame to frame.
    palette = sample.quantize(_BACKGROUND, Image.Quantize.FASTOCTREE)
    dithered = picture.quantize(palette=palette, dither=Image.Dither.FLOYDSTEINBERG)
    # The commonest colour is kept exactly, or a flat background would shimmer.
    commonest: Any = max(sample.getcolors(sample.width * sample.height) or ())[1]
    red, green, blue = (pixels[:, :, channel] == value for channel, value in enumerate(commonest))
    dithered.paste(_BACKGROUND, mask=Image.fromarray(red & green & blue))
    others = bytes(palette.getpalette() or ()).ljust(3 * _BACKGROUND, b"\0")[: 3 * _BACKGROUND]
    dithered.putpalette(others + bytes(commonest))
    return dithered
