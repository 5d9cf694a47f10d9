"""Where the time went, by stage."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

STAGES = (
    "load",
    "device",
    "upload",
    "cull",
    "project",
    "sort",
    "bin",
    "rasterize",
    "resolve",
    "readback",
    "encode",
)


class Timings:
    """Seconds spent in each stage. Stages overlap, so their sum can exceed the wall time."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)
        self._lock = threading.Lock()
        self._start = perf_counter()

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._start

    def add(self, stage: str, seconds: float) -> None:
        with self._lock:
            self.seconds[stage] += seconds

    @contextmanager
    def measure(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.add(stage, perf_counter() - start)
