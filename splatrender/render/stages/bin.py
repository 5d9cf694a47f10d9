"""The third stage: a list, nearest first, of the splats that reach each cell."""

from typing import NamedTuple

import numpy as np

from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Resource
from splatrender.render.layouts import ROOM, SPAN, pieces
from splatrender.render.stages.gather import Slab
from splatrender.render.stages.scan import Counts

# Splats to a workgroup: few, to fill a GPU and to suit lavapipe's loops, or all that bin.wgsl allows.
SMALL_BLOCK, LARGE_BLOCK, MANY_SPLATS = 2048, 31 * 256, 1 << 21


class Load(NamedTuple):
    """How much work a slab is, or may be."""

    entries: int  # in the lists of one view
    pixels: int  # in the boxes of all views


def load_of(batch: Batch, totals: np.ndarray, total_area: np.ndarray) -> Load:
    """What the bytes read from `Bins.reports` say."""
    return Load(
        int(totals.view(np.uint32).max()), total_area.view(np.uint32).item() * batch.region.cell_side**2
    )


class Bins:
    """Counting comes first, so that the lists are written only if they fit."""

    def __init__(self, batch: Batch, slab: Slab) -> None:
        self.batch, self.slab = batch, slab
        block = SMALL_BLOCK if batch.gpu.software or slab.count < MANY_SPLATS else LARGE_BLOCK
        self.counts = Counts(batch, "bin", max(pieces(slab.count, block), 1), batch.region.cell_count)
        self.total_area = batch.space.buffer("total area", 4)
        totals = batch.space.buffer("entries", 4 * batch.views)
        self.reports = (totals, self.total_area)
        batch.space.clear(self.total_area)
        self._dispatch("bin.count_entries", total_area=self.total_area)
        self.counts.scan(totals)

    def write(self, allowed: Load) -> None:
        """Write the lists. Nothing is blended if the slab's load is more than `allowed`."""
        self.entries = allowed.entries
        self.room = ROOM(entries=allowed.entries, area=allowed.pixels // self.batch.region.cell_side**2)
        self.lists = self.batch.space.buffer("lists", 4 * self.batch.views * allowed.entries)
        self._dispatch("bin.write_entries", starts=self.counts.starts, room=self.room, lists=self.lists)

    def _dispatch(self, name: str, **resources: Resource) -> None:
        self.batch.dispatch(
            "bin",
            name,
            (self.counts.blocks, self.batch.views),
            {},
            span=SPAN(first=self.slab.first, count=self.slab.count),
            visible=self.batch.visible,
            order=self.slab.order,
            boxes=self.slab.boxes,
            table=self.counts.table,
            **resources,
        )
