"""Independent pieces of NumPy work, on several cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = min(4, (os.cpu_count() or 1) // 2 or 1)  # more would only wait for the interpreter's lock


def mapped(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(THREADS, "framing") as pool:
        return list(pool.map(work, items) if THREADS > 1 else map(work, items))
