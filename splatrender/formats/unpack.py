"""Open gzip and ZIP data without trusting the sizes that it claims."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import BinaryIO

from splatrender import limits
from splatrender.formats.reader import Unreadable, cut_off, damaged

GZIP_MAGIC = b"\x1f\x8b\x08"
_BOMB = "as a decompression bomb does; if you trust it, convert it to a plain PLY"


def check_count(splats: int, packed_bytes: float = inf) -> None:
    """Refuse more splats than we accept, or than a file of this size can really describe."""
    if splats > limits.MAX_SPLATS:
        raise Unreadable(
            f"it claims {splats:,} splats, over the limit of {limits.MAX_SPLATS:,}; "
            "split the scene, or export it again if the count is wrong"
        )
    if splats > limits.FREE_SPLATS + packed_bytes:
        raise Unreadable(f"it claims {splats:,} splats in {packed_bytes:,} bytes, {_BOMB}")


def check_parts(parts: int) -> None:
    if parts > limits.MAX_PARTS:
        raise Unreadable(
            f"it has {parts:,} parts, over the limit of {limits.MAX_PARTS:,}; export it in fewer"
        )


def check_growth(unpacked_bytes: int, packed_bytes: int) -> None:
    """Refuse data that unpacks to too much."""
    if unpacked_bytes > limits.MAX_UNPACKED_BYTES:
        raise Unreadable(
            f"it unpacks past the limit of {limits.MAX_UNPACKED_BYTES >> 30} GiB; split the scene"
        )
    if unpacked_bytes > limits.FREE_UNPACKED_BYTES + limits.MAX_UNPACK_RATIO * packed_bytes:
        raise Unreadable(f"it unpacks to over {limits.MAX_UNPACK_RATIO} times its size, {_BOMB}")


def gunzip(packed: BinaryIO, unpacked: BinaryIO) -> None:
    """Unpack gzip data, and stop as soon as what has been read of it has grown too much."""
    try:
        with gzip.open(packed) as stream:
            while piece := stream.read(1 << 20):
                unpacked.write(piece)
                check_growth(unpacked.tell(), packed.tell())
    except EOFError:
        raise cut_off("its gzip stream has no end") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise damaged(f"gzip: {error}") from None


@contextmanager
def open_zip(stream: BinaryIO) -> Iterator[zipfile.ZipFile]:
    """An archive, whose faults are explained wherever they come to light."""
    try:
        with zipfile.ZipFile(stream) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError, OverflowError):
        raise damaged("its ZIP archive is cut off or broken") from None


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """One file of an archive, whose stated size the caller has checked."""
    # zipfile can bound what it unpacks only for these two methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
        raise Unreadable("its ZIP archive is encrypted or unusually compressed; unzip it and open the folder")
    check_growth(member.file_size, member.compress_size)
    if member.header_offset < 0:
        raise zipfile.BadZipFile
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise damaged(f"{name} holds {size:,} bytes, where the limit is {limit:,}")
