"""Independent pieces of NumPy work, on several cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(4, (os.cpu_count() or 1) // 2 or 1)  # more would only wait for the interpreter's lock


def mapped(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    if min(THREADS, len(items)) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(THREADS, "framing") as pool:
        return list(pool.map(work, items))
