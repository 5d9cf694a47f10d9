"""Work on a picture in bands of rows: on every core, and without a second copy of the picture."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

import numpy as np

from splatrender.parallel import CORES

Result = TypeVar("Result")

_BAND_BYTES = 2 << 20  # not tied to the number of cores, so that every machine cuts a picture alike


def map_bands(pool: Executor, work: Callable[[slice], Result], picture: np.ndarray) -> Iterator[Result]:
    """`work(rows)` for each band, in order."""
    step = max(1, _BAND_BYTES // picture[0].nbytes)
    pending: deque[Future[Result]] = deque()
    for top in range(0, len(picture), step):
        pending.append(pool.submit(work, slice(top, min(top + step, len(picture)))))
        if len(pending) > 2 * CORES:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def converted(pool: Executor, convert: Callable[[np.ndarray], np.ndarray], picture: np.ndarray) -> np.ndarray:
    """`convert(picture)`, for a function that treats each row alone."""
    first = convert(picture[:1])
    result = np.empty((len(picture), *first.shape[1:]), first.dtype)
    list(map_bands(pool, lambda rows: np.copyto(result[rows], convert(picture[rows])), picture))
    return result
