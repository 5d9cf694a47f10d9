"""How many cores framing uses."""

import os
from collections.abc import Callable, Sequence

from splatrender.parallel import Item, Result, in_threads

THREADS = min(4, (os.cpu_count() or 1) // 2 or 1)  # more would only wait for the interpreter's lock


def mapped(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return in_threads(work, items, THREADS)
