"""JPEG through imageio, in bands that are joined at restart markers, since Pillow copies what it is given."""

import errno
import os
import struct
import tempfile
from typing import Any, BinaryIO

import imageio.v3 as iio
import numpy as np

from splatrender.output.encoders.bands import map_bands
from splatrender.output.target import Target

_OPTIONS: dict[str, Any] = {"quality": 95, "subsampling": "4:4:4", "restart_marker_rows": 1}
_FRAME, _SCAN, _END = b"\xff\xc0", b"\xff\xda", b"\xff\xd9"
# A restart marker follows each 8 rows, and they count from 0 to 7. So every band of 64 rows, or a multiple,
# starts the count afresh, and is followed by number 7.
_BAND_ROWS, _LAST_RESTART = 64, b"\xff\xd7"
_SCAN_HEADER_BYTES = 14


def write(file: BinaryIO, pixels: np.ndarray, target: Target) -> None:
    for index, band in enumerate(map_bands(lambda rows: _encoded(pixels[rows]), pixels, _BAND_ROWS)):
        if index == 0:
            height_at = band.index(_FRAME) + 5
            file.write(band[:height_at] + struct.pack(">H", len(pixels)) + band[height_at + 2 : -len(_END)])
        else:
            file.write(_LAST_RESTART + band[band.index(_SCAN) + _SCAN_HEADER_BYTES : -len(_END)])
    file.write(_END)


def _encoded(pixels: np.ndarray) -> bytes:
    with tempfile.TemporaryFile() as scratch:  # Pillow lets other threads run only while it writes to a file
        iio.imwrite(scratch, pixels, plugin="pillow", extension=".jpeg", is_batch=False, **_OPTIONS)
        scratch.seek(0)
        band = scratch.read()
    if not band.endswith(_END):  # Pillow does not notice a last write that falls short
        raise OSError(errno.ENOSPC, f"{os.strerror(errno.ENOSPC)} ({tempfile.gettempdir()})")
    return band
