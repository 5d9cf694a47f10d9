"""Checksums by content, which tell whether two runs or two machines draw the same thing."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from numbers import Real
from pathlib import Path

import numpy as np

from splatrender.deflate import zlib

BLOCK_ROWS = 1 << 16
BLOCK_BYTES = 1 << 20


def checksum(value: object, start: int = 0, *, digits: int | None = None) -> int:
    """The CRC of a value and all that is in it. A Path stands for its file's bytes.

    A dataclass field is left out if it has `compare=False`, or holds its default: so a new field does not
    change old checksums.
    `digits` rounds doubles first, because the last bit of a sine differs between machines.
    """
    if isinstance(value, np.ndarray):
        if digits is not None and value.dtype == np.float64:
            value = value.round(digits) + 0  # adding 0 turns -0 into 0
        for row in range(0, len(value), BLOCK_ROWS):
            start = zlib.crc32(np.ascontiguousarray(value[row : row + BLOCK_ROWS]).data, start)
        value = value.shape
    elif is_dataclass(value):
        pairs = ((field, getattr(value, field.name)) for field in fields(value) if field.compare)
        value = [(f.name, held) for f, held in pairs if isinstance(held, np.ndarray) or held != f.default]
    elif isinstance(value, Path):
        with value.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                start = zlib.crc32(block, start)
        value = "file"
    elif isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, tuple | list):
        for item in value:
            start = checksum(item, start, digits=digits)
        value = len(value)
    elif isinstance(value, Real):
        value = float(value) if digits is None else round(float(value), digits) + 0
    return zlib.crc32(f"{value},".encode(), start)
