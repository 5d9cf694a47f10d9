"""The `.ksplat` of mkkellogg's GaussianSplats3D: sections of records, at three compression levels."""

import struct
from collections.abc import Callable

import numpy as np

from splatrender.formats.reader import SH_COEFFICIENTS, Options, Rows, Unreadable, damaged, fractions, to_half
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import check_count, check_parts
from splatrender.model.scene import Scene

_HEADER_BYTES, _SECTION_HEADER_BYTES = 4096, 1024
_HEADER = struct.Struct("<BB2xI12xH14x2f")
_SECTION = np.dtype(
    [
        *((name, "<u4") for name in ("count", "capacity", "bucket_rows", "buckets")),
        ("block_size", "<f4"),
        ("bucket_bytes", "<u2"),
        ("unused", "<u2"),
        *((name, "<u4") for name in ("range", "stored_bytes", "full_buckets", "partial_buckets")),
        ("degree", "<u2"),
    ]
)
_TYPES = [("<f4", "<f4", "<f4"), ("<u2", "<f2", "<f2"), ("<u2", "<f2", "u1")]  # position, shape, SH; by level
# Coefficients are stored by band, then by channel: RRRGGGBBB, then five of each.
_SH_ORDER = np.concatenate([3 * (n * n - 1) + np.arange(6 * n + 3).reshape(3, -1).T for n in (1, 2, 3)])


def matches(file: SceneFile) -> bool:
    """It has no magic number, but most of its header is zeros."""
    blank = file.starts(b"\0\1\0\0") and file.size > _HEADER_BYTES and not any(file.head[44:])
    return file.suffix == ".ksplat" or (blank and file.suffix != ".splat")


def read(file: SceneFile, options: Options) -> list[Rows]:
    major, minor, slots, level, low, high = _HEADER.unpack(file.read(0, _HEADER.size))
    if major != 0 or minor < 1:
        raise Unreadable(
            f"this is .ksplat version {major}.{minor}, and splatrender reads 0.1; export it as a PLY"
        )
    if level >= len(_TYPES) or not slots or not np.isfinite([low, high]).all():
        raise damaged(f"compression level {level}, {slots:,} sections and SH from {low:g} to {high:g}")
    check_parts(slots)
    sh_values = to_half(np.linspace(low or -1.5, high or 1.5, 256))
    parts, offset = [], _HEADER_BYTES + slots * _SECTION_HEADER_BYTES
    for slot in range(slots):
        header = file.read(_HEADER_BYTES + slot * _SECTION_HEADER_BYTES, _SECTION.itemsize)
        section = dict(zip(_SECTION.names or (), np.frombuffer(header, _SECTION).item(), strict=True))
        if not level:  # a buffer that was filled while a PLY downloaded may state only its capacity
            section["count"] = section["count"] or section["capacity"]
        part, offset = _section(file, offset, section, level, sh_values)
        parts.append(part)
    return parts


def _section(
    file: SceneFile, offset: int, section: dict, level: int, sh_values: np.ndarray
) -> tuple[Rows, int]:
    """The rows of the section at `offset`, and where the next section starts."""
    if section["degree"] > 3 or section["count"] > section["capacity"]:
        raise damaged("a section has more splats than room, or an SH degree above 3")
    check_count(section["count"])
    coefficients, (position, shape, sh) = SH_COEFFICIENTS[section["degree"]], _TYPES[level]
    record = np.dtype(
        [("mean", position, 3), ("shape", shape, 7), ("rgba", "u1", 4), ("sh", sh, (3 * coefficients,))]
    )
    start = offset + 4 * section["partial_buckets"] + section["bucket_bytes"] * section["buckets"]
    file.check_holds(start + section["count"] * record.itemsize)
    positions = _dequantiser(file, offset, section) if level and section["count"] else None

    def decode(rows: slice) -> Scene:
        block = file.records(start, record, rows)
        rgba, shapes = fractions(block["rgba"]), block["shape"].astype(np.float32)
        harmonics = block["sh"].take(_SH_ORDER[:coefficients], axis=1)
        return Scene(
            means=positions(block["mean"], rows) if positions else block["mean"].astype(np.float32),
            scales=np.abs(shapes[:, :3]),
            rotations=shapes[:, 3:],
            opacities=rgba[:, 3],
            colours=rgba[:, :3],
            sh=(sh_values.take(harmonics) if level == 2 else harmonics) if coefficients else None,
            format=f".ksplat, compression level {level}",
        )

    return Rows(section["count"], decode), start + section["capacity"] * record.itemsize


def _dequantiser(file: SceneFile, offset: int, section: dict) -> Callable[[np.ndarray, slice], np.ndarray]:
    """Positions are steps from the centre of a bucket. Full buckets come first, then partial ones."""
    full, partial = section["full_buckets"], section["partial_buckets"]
    if full + partial > section["buckets"] or section["bucket_bytes"] < 12:
        raise damaged("a section has too few buckets")
    lengths = np.frombuffer(file.read(offset, 4 * partial), "<u4")
    centres = np.frombuffer(file.read(offset + 4 * partial, 12 * (full + partial)), "<f4").reshape(-1, 3)
    ends = np.concatenate([np.full(full, section["bucket_rows"]), lengths]).astype(np.int64).cumsum()
    if not len(ends) or ends[-1] < section["count"]:
        raise damaged("a section's buckets hold fewer splats than it does")
    middle = section["range"] or 32767
    step = section["block_size"] / 2 / middle

    def positions(steps: np.ndarray, rows: slice) -> np.ndarray:
        first, last = ends.searchsorted([rows.start, rows.stop - 1], "right")
        lengths = np.diff(ends[first : last + 1].clip(max=rows.stop), prepend=rows.start)
        return (steps.astype(np.float32) - middle) * step + centres[first : last + 1].repeat(lengths, axis=0)

    return positions
