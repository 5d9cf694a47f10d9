"""OpenEXR with ZIP compression, in parallel bands: linear premultiplied colour, or depth as channel Z."""

import struct
from collections.abc import Callable
from typing import BinaryIO

import numpy as np

from splatrender.output.encoders.bands import deflate, map_bands
from splatrender.output.target import Target

_ZIP, _BLOCK_ROWS = 3, 16
_PIXEL_TYPES = {2: 1, 4: 2}  # by bytes a value: HALF, FLOAT


def write(file: BinaryIO, pixels: np.ndarray, target: Target) -> None:
    if target.is_depth:
        _write(file, pixels, "Z", np.dtype("<f4"), lambda depth: depth[:, None, :])
    else:
        _write(file, pixels, "ABGR"[-pixels.shape[2] :], np.dtype(f"<f{target.bits // 8}"), _linear_planes)


def _linear_planes(pixels: np.ndarray) -> np.ndarray:
    """(rows, channels, width), with the channels in the alphabetical order in which EXR stores them."""
    planes = pixels.transpose(0, 2, 1)[:, ::-1].copy()
    colour = planes[:, -3:]
    dark = colour <= 0.04045
    straight = colour / 12.92
    np.exp(2.4 * np.log((np.maximum(colour, 0.04045) + 0.055) / 1.055), out=colour)  # faster than ** 2.4
    np.copyto(colour, straight, where=dark)
    if planes.shape[1] == 4:
        colour *= planes[:, :1]
    return planes


def _write(
    file: BinaryIO,
    picture: np.ndarray,
    channels: str,
    dtype: np.dtype,
    planes: Callable[[np.ndarray], np.ndarray],
) -> None:
    def blocks(rows: slice) -> list[bytes]:
        band = np.ascontiguousarray(planes(picture[rows]), dtype)
        return [_block(band[y : y + _BLOCK_ROWS], rows.start + y) for y in range(0, len(band), _BLOCK_ROWS)]

    height, width = picture.shape[:2]
    file.write(_header(width, height, channels, dtype))
    table_at = file.tell()
    file.seek(8 * len(range(0, height, _BLOCK_ROWS)), 1)
    offsets = []
    for band in map_bands(blocks, picture, _BLOCK_ROWS):
        for block in band:
            offsets.append(file.tell())
            file.write(block)
    file.seek(table_at)
    file.write(np.array(offsets, "<u8").tobytes())


def _block(lines: np.ndarray, top: int) -> bytes:
    raw = lines.ravel().view(np.uint8)
    split = np.concatenate((raw[::2], raw[1::2]))
    split[1:] = np.diff(split) + np.uint8(128)
    packed = deflate(split)
    data = packed if len(packed) < len(raw) else raw.tobytes()  # readers tell the two apart by length
    return struct.pack("<2i", top, len(data)) + data


def _header(width: int, height: int, channels: str, dtype: np.dtype) -> bytes:
    layout = struct.pack("<4i", _PIXEL_TYPES[dtype.itemsize], 0, 1, 1)
    window = struct.pack("<4i", 0, 0, width - 1, height - 1)
    attributes = (
        ("channels", "chlist", b"".join(f"{name}\0".encode() + layout for name in channels) + b"\0"),
        ("compression", "compression", bytes([_ZIP])),
        ("dataWindow", "box2i", window),
        ("displayWindow", "box2i", window),
        ("lineOrder", "lineOrder", b"\0"),
        ("pixelAspectRatio", "float", struct.pack("<f", 1)),
        ("screenWindowCenter", "v2f", struct.pack("<2f", 0, 0)),
        ("screenWindowWidth", "float", struct.pack("<f", 1)),
    )
    fields = (
        f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value
        for name, kind, value in attributes
    )
    return b"v/1\x01" + struct.pack("<i", 2) + b"".join(fields) + b"\0"
