"""PNG of 8 or 16 bits, deflated by ISA-L in parallel bands.

Pillow, which imageio drives, is several times slower, copies the picture, and has no 16-bit colour.
"""

import struct
from functools import partial
from typing import BinaryIO

import numpy as np

from splatrender.deflate import zlib
from splatrender.output.encoders.bands import map_bands
from splatrender.output.picture import Picture

_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by channels: grey, RGB, RGBA
_SRGB_GAMMA = 45455  # for the readers that do not know the sRGB chunk
_FILTER_UP = 2
_ADLER_MODULUS = 65521


def write(file: BinaryIO, picture: Picture) -> None:
    pixels = picture.pixels()
    height, width, channels = pixels.shape
    header = struct.pack(">2I5B", width, height, 8 * pixels.itemsize, _COLOUR_TYPES[channels], 0, 0, 0)
    file.write(b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", header))
    if "colour" in picture.target.layers or picture.target.is_depth_preview:  # the other passes are data
        file.write(_chunk(b"sRGB", b"\0") + _chunk(b"gAMA", struct.pack(">I", _SRGB_GAMMA)))
    checksum = 1
    for chunk, band_checksum, length in map_bands(picture.pool, partial(_band, pixels), pixels):
        file.write(chunk)
        checksum = _joined_adler(checksum, band_checksum, length)
    last_block = b"\x03\x00"  # an empty one, which ends the stream that the bands left open
    file.write(_chunk(b"IDAT", last_block + struct.pack(">I", checksum)) + _chunk(b"IEND", b""))


def _band(pixels: np.ndarray, rows: slice) -> tuple[bytes, int, int]:
    """The rows' IDAT chunk, and the checksum and length of what it unpacks to."""
    band = np.ascontiguousarray(pixels[max(rows.start - 1, 0) : rows.stop], pixels.dtype.newbyteorder(">"))
    lines = band.reshape(len(band), -1).view(np.uint8)
    filtered = np.empty((rows.stop - rows.start, 1 + lines.shape[1]), np.uint8)
    filtered[:, 0] = _FILTER_UP
    first = int(rows.start == 0)  # the picture's first row has none above it to subtract
    filtered[:first, 1:] = lines[:first]
    np.subtract(lines[1:], lines[:-1], out=filtered[first:, 1:])
    zlib_header = b"\x78\x01" * first
    chunk = _chunk(b"IDAT", zlib_header + _deflated(filtered.ravel()))
    return chunk, zlib.adler32(filtered.data), filtered.size


def _deflated(data: np.ndarray) -> bytes:
    """A part of a deflate stream, which other parts can follow."""
    compressor = zlib.compressobj(2, wbits=-15)
    # ISA-L's fast loop hashes a memory address when it meets a stream's first byte, and about one stream
    # in ten thousand then comes out differently. Flushing that byte alone keeps files the same on every run.
    head = compressor.compress(data[:1].data) + compressor.flush(zlib.Z_SYNC_FLUSH)
    return b"".join((head, compressor.compress(data[1:].data), compressor.flush(zlib.Z_SYNC_FLUSH)))


def _joined_adler(first: int, second: int, second_length: int) -> int:
    """The Adler-32 of two runs of bytes back to back, from that of each."""
    first_sum = (first & 0xFFFF) - 1
    low = first_sum + (second & 0xFFFF)
    high = (first >> 16) + (second >> 16) + second_length * first_sum
    return (high % _ADLER_MODULUS) << 16 | low % _ADLER_MODULUS


def _chunk(name: bytes, data: bytes) -> bytes:
    checksum = zlib.crc32(data, zlib.crc32(name))
    return b"".join((struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)))
