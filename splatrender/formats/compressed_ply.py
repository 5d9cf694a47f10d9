"""PlayCanvas's compressed PLY: four words a splat, between bounds that each 256 splats share."""

from math import sqrt

import numpy as np

from splatrender.formats.header_comments import read_comments
from splatrender.formats.reader import DEGREE_4_NOTE, Options, Rows, damaged, from_smallest_three
from splatrender.formats.scene_file import SceneFile
from splatrender.model.scene import Scene

CHUNK_ROWS = 256
_WORDS = ("packed_position", "packed_scale", "packed_rotation", "packed_color")
# A byte stands for the middle of its step from -4 to 4, but the first and the last stand for the ends.
_SH = np.array([-4, *((np.arange(1, 255) + 0.5) / 32 - 4), 4], np.float16)


def read(file: SceneFile, options: Options) -> Rows:
    ply = file.ply
    sh_names, degree = ply.sh_names("sh")
    if not file.has(*_WORDS) or any(ply.dtype("vertex")[word].str[1:] != "u4" for word in _WORDS):
        raise damaged("its vertices are not four packed words")
    if "chunk" not in ply.counts or ply.counts["chunk"] * CHUNK_ROWS < ply.count:
        raise damaged("it has too few chunks for its splats")
    if degree and (ply.counts["sh"] < ply.count or ply.dtype("sh").itemsize != len(ply.properties("sh"))):
        raise damaged("its spherical harmonics are not one row of bytes for each splat")
    vertices, chunks = ply.records("vertex"), ply.columns("chunk")(slice(0, ply.counts["chunk"]))
    sh_rows = ply.columns("sh", np.uint8) if degree else None
    stated = read_comments(ply.comments)

    def bounds(prefix: str, axes: str) -> np.ndarray:
        return np.stack([chunks.stack(f"{end}_{prefix}{axis}" for axis in axes).T for end in ("min", "max")])

    position_bounds, scale_bounds = bounds("", "xyz"), bounds("scale_", "xyz")
    colour_bounds = bounds("", "rgb") if "min_r" in ply.properties("chunk") else None

    def decode(rows: slice) -> Scene:
        block = vertices(rows)
        position, scale, rotation, colour = (block[word].astype(np.uint32) for word in _WORDS)
        chunk = np.arange(rows.start, rows.stop) // CHUNK_ROWS

        def between(ends: np.ndarray, fractions: np.ndarray) -> np.ndarray:
            low, high = ends.take(chunk, axis=2)
            return low + (high - low) * fractions

        rgba = _fields(colour, 8, 8, 8, 8)
        return Scene(
            means=between(position_bounds, _fields(position, 11, 10, 11)).T,
            scales=np.exp(between(scale_bounds, _fields(scale, 11, 10, 11))).T,
            rotations=from_smallest_three((_fields(rotation, 10, 10, 10) - 0.5) * sqrt(2), rotation >> 30),
            opacities=rgba[3],
            colours=(rgba[:3] if colour_bounds is None else between(colour_bounds, rgba[:3])).T,
            sh=_SH.take(sh_rows(rows).triples(sh_names)) if sh_rows else None,
            format="compressed PLY",
            notes=(DEGREE_4_NOTE,) if degree == 4 else (),
            **stated,
        )

    return Rows(ply.count, decode)


def _fields(words: np.ndarray, *widths: int) -> np.ndarray:
    """Bit fields of these widths, from high to low, as one row each of fractions from 0 to 1."""
    shifts = np.array([[sum(widths[index + 1 :])] for index in range(len(widths))], np.uint32)
    masks = np.array([[(1 << width) - 1] for width in widths], np.uint32)
    return np.divide((words >> shifts & masks).view(np.int32), masks, dtype=np.float32)
