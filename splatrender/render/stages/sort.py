"""The second stage: each view's visible splats in order of depth, sorted on the device or by NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from splatrender.render.batch import MAX_VIEWS, Batch
from splatrender.render.device.workspace import Resource, Workspace
from splatrender.render.layouts import DIGIT, pieces
from splatrender.render.stages.numpy_sorts import SORTS, depth_keys
from splatrender.render.stages.scan import Counts
from splatrender.settings import Variant

DIGIT_BITS = 9
# Three digits span depths up to 65,536 times the near plane's. The shader says when a view needs the fourth.
USUAL_PASSES, ALL_PASSES = 3, 4
PAIR_BYTES = 8
SORT_BLOCK = 4096

_threads = ThreadPoolExecutor(MAX_VIEWS, "sort")


class Sorter:
    def __init__(self, space: Workspace, variant: Variant) -> None:
        self.variant = variant
        self.report = space.buffer("unsorted", 4)
        self._passes = USUAL_PASSES

    def sort(self, batch: Batch) -> None:
        if self.variant != "gpu":
            self._on_host(batch, self.variant)
        elif batch.views * batch.scene.count * PAIR_BYTES > batch.gpu.binding_bytes:
            self._on_host(batch, "packed")
        else:
            self._on_device(batch)

    def confirm(self, report: np.ndarray) -> bool:
        """Whether the bytes read from `report` say that the order is complete. If not, the next will be."""
        if report.any() and self._passes < ALL_PASSES:
            self._passes = ALL_PASSES
            return False
        return True

    def _on_device(self, batch: Batch) -> None:
        constants = {"DIGIT_BITS": DIGIT_BITS, "SORT_BLOCK": SORT_BLOCK}
        counts = Counts(batch, "sort", max(pieces(batch.scene.count, SORT_BLOCK), 1), 1 << DIGIT_BITS)
        groups = (counts.blocks, batch.views)
        source, destination = batch.per_splat("pairs", PAIR_BYTES), batch.per_splat("more pairs", PAIR_BYTES)
        for number in range(self._passes):
            shared: dict[str, Resource] = {
                "digit": DIGIT(shift=number * DIGIT_BITS, is_last=number == self._passes - 1),
                "depths": batch.depths,
                "visible": batch.visible,
                "source": source,
                "table": counts.table,
            }
            batch.dispatch("sort", "sort.count_digits", groups, constants, **shared, unsorted=self.report)
            counts.scan(batch.visible)
            shared |= {"starts": counts.starts, "destination": destination, "order": batch.order}
            batch.dispatch("sort", "sort.scatter", groups, constants, **shared)
            batch.pause_if_long()
            source, destination = destination, source

    def _on_host(self, batch: Batch, variant: Variant) -> None:
        def sort_view(view: int, depths: np.ndarray) -> int:
            with batch.space.measure("sort"):
                order = _visible_in_order(depths, variant)
            if len(order):
                batch.space.write(batch.order.part(view * depths.nbytes, order.nbytes), order)
            return len(order)

        with batch.space.read(batch.depths) as (data,):
            depths = data.view(np.float32).reshape(batch.views, -1)[:, : batch.scene.count]
            counts = list(_threads.map(sort_view, range(batch.views), depths))
        batch.space.write(batch.visible, np.array(counts, np.uint32))


def _visible_in_order(depths: np.ndarray, variant: Variant) -> np.ndarray:
    """A culled splat's depth is infinite, so it sorts last. Leaving those out pays if there are many."""
    seen = depths < np.inf
    if (count := np.count_nonzero(seen)) > 0.8 * len(depths):
        return SORTS[variant](depth_keys(depths))[:count]
    rows = np.flatnonzero(seen)
    return rows.take(SORTS[variant](depth_keys(depths.take(rows)))).astype(np.uint32)
