"""The NumPy sort variants: pure functions from uint32 keys to the uint32 order that sorts them stably."""

from collections.abc import Callable

import numpy as np


def depth_keys(depths: np.ndarray) -> np.ndarray:
    """Integers that order as the float32 `depths` do, with the two zeros equal."""
    bits = (np.asarray(depths, np.float32) + np.float32(0)).view(np.int32)  # -0 + 0 is +0
    # A negative number has every bit flipped, and any other only its sign.
    return (bits ^ (bits >> 31 | np.int32(-(2**31)))).view(np.uint32)


def comparison(keys: np.ndarray) -> np.ndarray:
    """The baseline: NumPy's stable comparison sort."""
    return np.argsort(keys, kind="stable").astype(np.uint32)


def packed(keys: np.ndarray) -> np.ndarray:
    """NumPy's vectorised sort, made stable by putting each row under its key in one integer."""
    words = _words(keys)
    words.sort()
    return words.astype(np.uint32)


def radix8(keys: np.ndarray) -> np.ndarray:
    """Least-significant-digit radix sort in four passes of 8 bits."""
    return _radix(keys, (8, 8, 8, 8))


def radix11(keys: np.ndarray) -> np.ndarray:
    """Least-significant-digit radix sort in three passes of 11, 11 and 10 bits."""
    return _radix(keys, (11, 11, 10))


def _words(keys: np.ndarray) -> np.ndarray:
    return keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64)


def _radix(keys: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    words, shift = _words(keys), 32
    for width in widths:
        mask = (1 << width) - 1
        digits = (words >> shift).astype(np.min_scalar_type(mask)) & mask
        words = words.take(np.argsort(digits, kind="stable"))
        shift += width
    return words.astype(np.uint32)


SORTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "radix8": radix8,
    "radix11": radix11,
    "comparison": comparison,
    "packed": packed,
}
