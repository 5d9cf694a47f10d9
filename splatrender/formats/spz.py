"""Niantic's SPZ, versions 2 to 4: one array of bytes for each attribute."""

import struct
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import accumulate
from math import sqrt
from typing import NamedTuple

import numpy as np

from splatrender.formats.axes import Axes
from splatrender.formats.reader import (
    DEGREE_4_NOTE,
    SH_C0,
    SH_COEFFICIENTS,
    Options,
    Rows,
    Unreadable,
    cut_off,
    damaged,
    fractions,
    from_smallest_three,
    holding,
)
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import check_count, check_growth
from splatrender.limits import MAX_HEADER_BYTES
from splatrender.model.camera import DEFAULT_UP
from splatrender.model.scene import Scene
from splatrender.parallel import in_threads

MAGIC = b"NGSP"
_HEADER = struct.Struct("<4xIIBBBB")
_ANTIALIASED, _HAS_EXTENSIONS = 1, 2
_AXES_EXTENSION = 0xADBE0003
_AXES_NAMES = "LDB RDB LUB RUB LDF RDF LUF RUF LFD RFD LFU RFU LBD RBD LBU RBU"
_AXES_BY_NUMBER = dict(enumerate(_AXES_NAMES.split(), 1))

Array = Callable[[slice], np.ndarray]  # from a run of splats to their bytes


class Layout(NamedTuple):
    arrays: list[Array]
    unpacked: Callable[[], AbstractContextManager]
    extensions: bytes


def read(file: SceneFile, options: Options) -> Rows:
    version, count, degree, fraction_bits, flags, streams = _HEADER.unpack(file.read(0, _HEADER.size))
    if version not in (2, 3, 4):
        raise Unreadable(f"this is SPZ version {version}, and splatrender reads 2 to 4; export it as a PLY")
    if degree > 4 or fraction_bits > 24:
        raise damaged(f"SH degree {degree} with {fraction_bits} fractional bits")
    check_count(count, file.stored_bytes)
    coefficients = SH_COEFFICIENTS[degree]
    widths = [9, 1, 3, 3, 3 if version == 2 else 4] + ([3 * coefficients] if degree else [])
    arrays, unpacked, extensions = (
        _streams(file, count, widths, streams) if version == 4 else _plain(file, count, widths)
    )
    stated = _stated_axes(extensions) if flags & _HAS_EXTENSIONS else None
    axes = Axes(options.spz_axes or stated or "RUB")
    # A PLY's own axes say nothing of up, and many files keep them without saying so.
    known_up = (options.spz_axes or stated) and axes.name != "RDF"

    def decode(rows: slice) -> Scene:
        positions, alphas, colours, scales, rotations, *sh = (array(rows) for array in arrays)
        return axes.to_ply(
            Scene(
                means=_signed_24(positions).astype(np.float32) / (1 << fraction_bits),
                scales=np.exp(scales.astype(np.float32) / 16 - 10),
                rotations=(_first_three if version == 2 else _smallest_three)(rotations),
                opacities=fractions(alphas[:, 0]),
                colours=0.5 + SH_C0 / 0.15 * (fractions(colours) - 0.5),
                sh=sh[0].reshape(-1, coefficients, 3)[:, :15].astype(np.float32) / 128 - 1 if sh else None,
                antialias=bool(flags & _ANTIALIASED),
                format=f"SPZ v{version}",
                up=DEFAULT_UP if known_up else None,
                usual_ups=(DEFAULT_UP,) if options.spz_axes or stated else (DEFAULT_UP, (0.0, 1.0, 0.0)),
                notes=(DEGREE_4_NOTE,) if degree == 4 else (),
            )
        )

    return Rows(count, decode, unpacked)


def _plain(file: SceneFile, count: int, widths: list[int]) -> Layout:
    """The arrays and the extensions up to version 3, where they follow the header."""
    arrays: list[Array] = []
    offset = _HEADER.size
    for width in widths:
        arrays.append(partial(file.records, offset, np.dtype((np.uint8, (width,)))))
        offset += count * width
    if file.size < offset:
        raise cut_off(f"{file.size:,} of {offset:,} bytes")
    return Layout(arrays, nullcontext, file.read(offset, min(file.size - offset, MAX_HEADER_BYTES)))


def _streams(file: SceneFile, count: int, widths: list[int], streams: int) -> Layout:
    """The arrays and the extensions of version 4, where a table lists a zstd stream for each array."""
    (table_offset,) = struct.unpack("<I", file.read(16, 4))
    table = list(struct.iter_unpack("<QQ", file.read(table_offset, 16 * streams)))
    if table_offset < 32 or [size for _, size in table] != [count * width for width in widths if count]:
        raise damaged("its table of streams does not fit its number of splats")
    check_growth(count * sum(widths), min(file.size, sum(packed for packed, _ in table)))
    *offsets, end = accumulate((packed for packed, _ in table), initial=table_offset + 16 * streams)
    file.check_holds(end)
    held = {index: np.empty((0, width), np.uint8) for index, width in enumerate(widths)}

    def unpack(index: int) -> np.ndarray:
        packed, size = table[index]
        return np.frombuffer(_unzstd(file.read(offsets[index], packed), size), np.uint8).reshape(count, -1)

    return Layout(
        [partial(lambda index, rows: held[index][rows], index) for index in held],
        partial(holding, held, lambda: dict(enumerate(in_threads(unpack, range(streams))))),
        file.read(32, min(table_offset - 32, MAX_HEADER_BYTES)),
    )


def _unzstd(packed: bytes, size: int) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        data = zstd.ZstdDecompressor().decompress(packed, size + 1)
    except zstd.ZstdError as error:
        raise damaged(str(error)) from None
    if len(data) != size:
        raise damaged("a zstd stream is not of the size that its table gives")
    return data


def _stated_axes(extensions: bytes) -> str | None:
    offset = 0
    while offset + 12 <= len(extensions):
        kind, length, value = struct.unpack_from("<III", extensions, offset)
        if kind == _AXES_EXTENSION and length >= 4:
            return _AXES_BY_NUMBER.get(value)
        offset += 8 + length
    return None


def _signed_24(positions: np.ndarray) -> np.ndarray:
    low, middle, high = positions.reshape(-1, 3).T
    return (high.view(np.int8).astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low).reshape(-1, 3)


def _first_three(packed: np.ndarray) -> np.ndarray:
    """Version 2 stores x, y and z, and leaves out w."""
    return from_smallest_three(packed.T.astype(np.float32, "C") / 127.5 - 1, np.zeros(len(packed), int))


def _smallest_three(packed: np.ndarray) -> np.ndarray:
    """Later versions store a sign and nine bits for each, in the order x, y, z, w."""
    words = packed.view("<u4")[:, 0]
    fields = words >> np.array([[20], [10], [0]], np.uint32)
    three = (fields & 511).astype(np.float32) * (1 - (fields >> 8 & 2).astype(np.float32)) / (511 * sqrt(2))
    return from_smallest_three(three, words >> 30).take([3, 0, 1, 2], axis=1)
