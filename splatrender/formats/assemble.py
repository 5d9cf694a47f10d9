"""Decode a file's rows into one scene, in blocks that fit the cache, on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import ceil
from typing import TypeVar

import numpy as np

from splatrender.cleaning import Cleaning
from splatrender.formats.reader import Rows, to_half
from splatrender.model.scene import Motion, Scene

BLOCK_ROWS = 16_384
THREADS = min(8, os.cpu_count() or 1)  # each holds a few blocks, and all share the interpreter's lock
_STILL = ("means", "scales", "rotations", "opacities", "colours", "sh")

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order. An error or Ctrl-C abandons the items that have not begun."""
    items = list(items)
    if len(items) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(THREADS, "load") as pool:
        return list(pool.map(work, items))


def assemble(rows: Rows, cleaning: Cleaning) -> Scene:
    """The rows that are sound and that `cleaning` keeps. Memory peaks at the finished arrays."""
    empty = cleaning.cut_sh(rows.decode(slice(0, 0)))
    arrays = {name: _allocate(name, array, rows.count) for name, array in _arrays(empty).items()}
    kept = np.empty(rows.count, bool)

    def fill(start: int) -> int:
        span = slice(start, min(start + BLOCK_ROWS, rows.count))
        with np.errstate(all="ignore"):
            block = cleaning.cut_sh(rows.decode(span))
            sound = np.ones(len(block), bool)
            for name, values in _arrays(block).items():
                _store(name, values, arrays[name][span], sound)
            kept[span] = sound & cleaning.keeps(block)
        return len(sound) - int(np.count_nonzero(sound))

    # Blocks that run together lie far apart, so that threads do not queue for the same fresh huge page.
    starts = range(0, rows.count, BLOCK_ROWS)
    stretch = ceil(len(starts) / THREADS)
    unsound = sum(in_threads(fill, (start for first in range(stretch) for start in starts[first::stretch])))
    kept_rows = None if kept.all() else np.flatnonzero(kept)
    if kept_rows is not None:
        in_threads(lambda array: _compact(array, kept_rows), arrays.values())
    note = f"dropped {unsound:,} of {rows.count:,} splats that hold NaN or a meaningless infinity"
    return replace(
        empty,
        **{name: arrays.pop(name, None) for name in _STILL},  # type: ignore[arg-type]
        motion=Motion(**arrays) if arrays else None,
        rows=kept_rows,
        notes=(*empty.notes, note) if unsound else empty.notes,
    )


def _arrays(scene: Scene) -> dict[str, np.ndarray]:
    still = {name: getattr(scene, name) for name in _STILL if getattr(scene, name) is not None}
    return still | (vars(scene.motion) if scene.motion else {})


def _allocate(name: str, like: np.ndarray, count: int) -> np.ndarray:
    dtype = {"means": like.dtype, "sh": np.dtype(np.float16)}.get(name, np.dtype(np.float32))
    return np.empty((count, *like.shape[1:]), dtype)


def _store(name: str, values: np.ndarray, into: np.ndarray, sound: np.ndarray) -> None:
    """Copy `values`, and clear `sound` for each row that cannot be drawn."""
    if values.dtype == into.dtype == np.float16:  # only a palette comes as float16, and that is finite
        into[...] = values
        return
    if name == "sh":
        good = np.isfinite(values)
        into[...] = to_half(values)
    else:
        into[...] = values
        good = ~np.isnan(into) if name == "lifetimes" else np.isfinite(into)
    if not good.all():
        sound &= good.reshape(len(good), -1).all(axis=1)


def _compact(array: np.ndarray, rows: np.ndarray) -> None:
    """Shrink `array` to its ascending `rows`, in place."""
    for start in range(0, len(rows), BLOCK_ROWS):
        some = rows[start : start + BLOCK_ROWS]
        array[start : start + len(some)] = array.take(some, axis=0)
    array.resize((len(rows), *array.shape[1:]), refcheck=False)
