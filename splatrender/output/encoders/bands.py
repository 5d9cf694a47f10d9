"""Work on a picture in bands of rows: on every core, and without a second copy of the picture."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from isal import isal_zlib

Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_BAND_BYTES = 2 << 20  # not tied to the number of cores, so that every machine cuts a picture alike
_pool = ThreadPoolExecutor(CORES, "band")


def map_bands(work: Callable[[slice], Result], picture: np.ndarray, multiple: int = 1) -> Iterator[Result]:
    """`work(rows)` for each band, in order. All but the last are a whole `multiple` of rows high."""
    step = multiple * max(1, _BAND_BYTES // (picture[0].nbytes * multiple))
    pending: deque[Future[Result]] = deque()
    for top in range(0, len(picture), step):
        pending.append(_pool.submit(work, slice(top, min(top + step, len(picture)))))
        if len(pending) > 2 * CORES:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def deflate(data: np.ndarray, *, part: bool = False) -> bytes:
    """Bytes as a zlib stream, or as a bare `part` of one that other parts can follow."""
    compressor = isal_zlib.compressobj(2, wbits=-15 if part else 15)
    # ISA-L's fast loop hashes a memory address when it meets a stream's first byte, and about one stream
    # in ten thousand then comes out differently. Flushing that byte alone keeps files the same on every run.
    head = compressor.compress(data[:1].data) + compressor.flush(isal_zlib.Z_SYNC_FLUSH)
    body = compressor.compress(data[1:].data)
    return b"".join((head, body, compressor.flush(isal_zlib.Z_SYNC_FLUSH if part else isal_zlib.Z_FINISH)))
