"""The third stage: a list, nearest first, of the splats that reach each cell.

The lists are counted first, and written only if they fit.
"""

from splatrender.render.batch import Batch
from splatrender.render.device.commands import Resource, Slice
from splatrender.render.layouts import pieces, round_up
from splatrender.render.stages.scan import Counts

# Splats to a workgroup: few, to fill a GPU and to suit lavapipe's loops, or all that bin.wgsl allows.
SMALL_BLOCK, LARGE_BLOCK, MANY_SPLATS = 2048, 31 * 256, 1 << 21
CELLS_STEP = 2048  # workgroup memory is sized for the cells, as it limits how many workgroups run at once


def count_lists(batch: Batch) -> None:
    _dispatch(batch, "bin.count_entries", boxes=batch.boxes, total_area=batch.area)
    _counts(batch).scan("entries", "longest")


def write_lists(batch: Batch) -> None:
    _dispatch(batch, "bin.write_entries", starts=list_starts(batch), lists=lists(batch))


def lists(batch: Batch) -> Slice:
    return batch.buffer("lists", 4 * batch.views * batch.capacity.entries)


def list_starts(batch: Batch) -> Slice:
    return _counts(batch).starts


def _counts(batch: Batch) -> Counts:
    slots = batch.capacity.slots
    large = batch.work.tuning.large_bin_blocks and batch.views * slots >= 4 * MANY_SPLATS
    return Counts(batch, "bin", pieces(slots, LARGE_BLOCK if large else SMALL_BLOCK), batch.region.cell_count)


def _dispatch(batch: Batch, name: str, **resources: Resource) -> None:
    counts = _counts(batch)
    batch.dispatch(
        "bin",
        name,
        (counts.blocks, batch.views),
        {"MAX_CELLS": round_up(batch.region.cell_count, CELLS_STEP)},
        slabs=batch.slabs,
        order=batch.order,
        sorted_boxes=batch.per_slot("sorted boxes", 4),
        table=counts.table,
        **resources,
    )
