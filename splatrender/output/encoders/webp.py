"""WebP through imageio: lossless pictures, and lossy animations.

Animations are put together here, because libwebp's encoder keeps all frames in memory and uses one core.
"""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import imageio.v3 as iio
import numpy as np

from splatrender.output.encoders.animation import Flipbook
from splatrender.output.picture import Picture
from splatrender.output.target import Target

_ANIMATED, _HAS_ALPHA = 0x02, 0x10
_NO_BLENDING = 0x02  # a frame replaces the one before, even where it is transparent
_RIFF_HEADER_BYTES, _VP8X_BYTES = 12, 18


def write(file: BinaryIO, picture: Picture) -> None:
    # Without loss, `quality` and `method` only set the effort.
    file.write(_encoded(picture.pixels(), lossless=True, exact=True, quality=0, method=0))


class Encoder(Flipbook):
    def __init__(
        self, draft: Path, target: Target, size: tuple[int, int], fps: float, panorama: bool
    ) -> None:
        self.extent = _uint24(size[0] - 1, size[1] - 1)
        flags = _ANIMATED | _HAS_ALPHA * target.transparent
        canvas = _chunk(b"VP8X", struct.pack("<I", flags) + self.extent)
        loop_forever = _chunk(b"ANIM", bytes(6))
        super().__init__(draft, b"RIFF\0\0\0\0WEBP" + canvas + loop_forever, fps)

    def prepare(self, pixels: np.ndarray, number: int) -> bytes:
        chunks = _encoded(pixels, quality=90, method=2)[_RIFF_HEADER_BYTES:]
        if chunks.startswith(b"VP8X"):
            chunks = chunks[_VP8X_BYTES:]
        placing = _uint24(0, 0) + self.extent + _uint24(self.duration(number, 1000)) + bytes([_NO_BLENDING])
        return _chunk(b"ANMF", placing + chunks)

    def append(self, prepared: bytes) -> None:
        if self.file.tell() + len(prepared) >= 1 << 32:
            raise ValueError("a WebP file holds at most 4 GiB")
        super().append(prepared)

    def finish(self) -> None:
        length = self.file.tell() - 8
        self.file.seek(4)
        self.file.write(struct.pack("<I", length))


def _encoded(pixels: np.ndarray, **options: Any) -> bytes:
    return iio.imwrite("<bytes>", pixels, plugin="pillow", extension=".webp", is_batch=False, **options)


def _chunk(name: bytes, data: bytes) -> bytes:
    return name + struct.pack("<I", len(data)) + data  # every length here is even, so none needs padding


def _uint24(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
