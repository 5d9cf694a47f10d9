"""Decode a file's rows into one scene, in blocks that fit the cache, on every core."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from math import ceil
from typing import Any

import numpy as np

from splatrender.cleaning import Cleaning
from splatrender.formats.floaters import floaters
from splatrender.formats.reader import Rows, to_half
from splatrender.model.scene import Motion, Scene
from splatrender.parallel import THREADS, in_threads

BLOCK_ROWS = 8192 * THREADS  # small blocks fit the cache, but make many threads queue for the interpreter
_STILL = ("means", "scales", "rotations", "opacities", "colours", "sh")
_KEPT, _CLEANED, _UNSOUND, _PADDING = range(4)  # what becomes of a row
_DROPPED = {
    _UNSOUND: "splats that hold NaN or a meaningless infinity",
    _PADDING: "rows that are all zeros, and only pad the file",
}

Arrays = dict[str, np.ndarray]


def assemble(parts: Sequence[Rows], cleaning: Cleaning) -> Scene:
    """The rows that are sound and that `cleaning` keeps. Memory peaks at the finished arrays.

    The first part says how the scene is drawn. Parts of a lower SH degree are padded with zeros.
    """
    blanks = [cleaning.cut_sh(part.blank()) for part in parts]
    means = max((each.means for each in blanks), key=lambda means: means.itemsize)
    blank = replace(blanks[0], means=means, sh=max(blanks, key=lambda each: each.sh_degree).sh)
    *offsets, count = accumulate((part.count for part in parts), initial=0)
    arrays = {name: _allocate(name, array, count) for name, array in _arrays(blank).items()}
    fates = np.empty(count, np.uint8)
    threads = ceil(THREADS / len(parts))

    def fill_block(part: Rows, offset: int, start: int) -> None:
        stop = min(start + BLOCK_ROWS, part.count)
        span = slice(offset + start, offset + stop)
        with np.errstate(all="ignore"):
            block = cleaning.cut_sh(part.decode(slice(start, stop)))
            fates[span] = ~cleaning.keeps(block)
            fates[span][_padding(block)] = _PADDING
            _store(_arrays(block), {name: array[span] for name, array in arrays.items()}, fates[span])

    def fill_part(index: int) -> None:
        # Blocks that run together lie far apart, so that threads do not queue for the same fresh huge page.
        starts = range(0, parts[index].count, BLOCK_ROWS)
        stretch = ceil(len(starts) / threads)
        spread = (start for first in range(stretch) for start in starts[first::stretch])
        with parts[index].unpacked():
            in_threads(partial(fill_block, parts[index], offsets[index]), spread, threads)

    in_threads(fill_part, range(len(parts)))
    notes = list(dict.fromkeys(note for each in blanks for note in each.notes))
    rows = None
    if fates.any():
        rows = _compact(arrays, fates == _KEPT)
        dropped = {why: np.count_nonzero(fates == fate) for fate, why in _DROPPED.items()}
        notes += [f"dropped {many:,} of {count:,} {why}" for why, many in dropped.items() if many]
    if cleaning.clean:
        stray = floaters(_scene(blank, arrays))
        notes.append(
            f"cleaning removed {np.count_nonzero(stray):,} of {len(stray):,} splats as floaters or haze"
        )
        kept = _compact(arrays, ~stray)
        rows = kept if rows is None else rows[kept]
    return replace(_scene(blank, arrays), rows=rows, notes=tuple(notes))


def _scene(blank: Scene, arrays: Arrays) -> Scene:
    still: dict[str, Any] = {name: arrays.get(name) for name in _STILL}
    moving = {name: array for name, array in arrays.items() if name not in _STILL}
    return replace(blank, **still, motion=Motion(**moving) if moving else None)


def _arrays(scene: Scene) -> Arrays:
    still = {name: getattr(scene, name) for name in _STILL if getattr(scene, name) is not None}
    return still | (vars(scene.motion) if scene.motion else {})


def _allocate(name: str, like: np.ndarray, count: int) -> np.ndarray:
    shape = (count, *like.shape[1:])
    if name == "sh":
        return np.zeros(shape, np.float16)
    return np.empty(shape, like.dtype if name == "means" else np.float32)


def _padding(block: Scene) -> np.ndarray:
    """The rows that were all zeros: an unturned grey ball where sizes are logarithms, and else nothing."""
    rows = np.flatnonzero(block.means[:, 0] == 0)
    if len(rows):
        scales, colours = block.scales[rows, :2], block.colours[rows]
        ball = (scales == 1).all(axis=1) & ~block.rotations[rows].any(axis=1)
        ball &= np.isin(block.opacities[rows], (0, 0.5)) & np.isin(colours, (0, 0.5)).all(axis=1)
        nothing = ~scales.any(axis=1) & ~colours.any(axis=1) & (block.opacities[rows] == 0)
        rows = rows[(ball | nothing) & ~block.means[rows].any(axis=1)]
    return rows


def _store(block: Arrays, into: Arrays, fates: np.ndarray) -> None:
    """Copy a block, and mark each row that cannot be drawn."""
    for name, values in block.items():
        target = into[name][:, : values.shape[1]] if name == "sh" else into[name]
        if values.dtype == target.dtype == np.float16:
            target[...] = values
            good = values.view(np.uint16) & 0x7C00 != 0x7C00  # much quicker than isfinite on float16
        elif name == "sh":
            good = np.isfinite(values)
            target[...] = to_half(values)
        else:
            target[...] = values
            good = ~np.isnan(target) if name == "lifetimes" else np.isfinite(target)
        if not good.all():
            fates[~good.reshape(len(good), -1).all(axis=1)] = _UNSOUND


def _compact(arrays: Arrays, kept: np.ndarray) -> np.ndarray:
    """Shrink the arrays to the rows of a mask, in place, and return the numbers of those rows."""
    rows = np.flatnonzero(kept)

    def shrink(array: np.ndarray) -> None:
        for start in range(0, len(rows), BLOCK_ROWS):
            some = rows[start : start + BLOCK_ROWS]
            array[start : start + len(some)] = array.take(some, axis=0)
        array.resize((len(rows), *array.shape[1:]), refcheck=False)

    in_threads(shrink, arrays.values())
    return rows
