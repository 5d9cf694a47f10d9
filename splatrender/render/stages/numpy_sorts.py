"""The NumPy sort variants: pure functions from uint32 keys to the uint32 order that sorts them stably."""

from collections.abc import Callable

import numpy as np


def comparison(keys: np.ndarray) -> np.ndarray:
    """The baseline: NumPy's stable comparison sort."""
    return np.argsort(keys, kind="stable").astype(np.uint32)


def packed(keys: np.ndarray) -> np.ndarray:
    """NumPy's vectorised sort, made stable by putting each row under its key in one integer."""
    words = np.left_shift(keys, 32, dtype=np.uint64)
    words |= np.arange(len(keys), dtype=np.uint32)
    words.sort()
    return words.astype(np.uint32)


def radix8(keys: np.ndarray) -> np.ndarray:
    """Least-significant-digit radix sort in four passes of 8 bits."""
    return _radix(keys, (8, 8, 8, 8))


def radix11(keys: np.ndarray) -> np.ndarray:
    """Least-significant-digit radix sort in three passes of 11, 11 and 10 bits."""
    return _radix(keys, (11, 11, 10))


def _radix(keys: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    digits = np.empty((len(widths), len(keys)), np.min_scalar_type((1 << max(widths)) - 1))
    shift = 0
    for digit, width in zip(digits, widths, strict=True):
        np.right_shift(keys, shift, out=digit, casting="unsafe")
        digit &= (1 << width) - 1
        shift += width
    # lexsort makes one stable pass per row of digits, lowest first, and on integers of up to 16 bits a pass
    # counts instead of comparing. Unlike a loop of argsorts, it carries the order along without gathers and
    # releases the GIL throughout. It counts a byte at a time, so 11-bit digits cost more than they save.
    return np.lexsort(digits).astype(np.uint32)


SORTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "radix8": radix8,
    "radix11": radix11,
    "comparison": comparison,
    "packed": packed,
}
