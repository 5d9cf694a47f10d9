"""The third stage: a list, nearest first, of the splats that reach each cell.

The lists are counted first, and written only if they fit. On a GPU a workgroup bins a block of splats, and on
a CPU a lane bins a share of the entries.
"""

from splatrender.render.batch import Batch
from splatrender.render.device.commands import Resource, Slice
from splatrender.render.layouts import pieces, round_up
from splatrender.render.stages.scan import Counts, scan_buckets

# Splats to a workgroup: few, to fill a GPU, or all that bin.wgsl allows.
SMALL_BLOCK, LARGE_BLOCK, MANY_SPLATS = 2048, 31 * 256, 1 << 23
CELLS_STEP = 2048  # workgroup memory is sized for the cells, as it limits how many workgroups run at once
RUN = 64  # splats whose entries are numbered together
LANE_RUNS, LANE_ENTRIES = 16, 1 << 14  # the most that fall to a lane, which suits lavapipe's limit on loops


def count_lists(batch: Batch) -> None:
    gathered = {"boxes": batch.boxes, "total_area": batch.area}
    if batch.work.tuning.bins_by_lane:
        _dispatch(batch, "count_runs", pieces(_runs(batch), LANE_RUNS), **gathered)
        scan_buckets(batch, "bin", _run_starts(batch), _runs(batch), "entries")
        _dispatch(batch, "count_entries", starts=list_starts(batch), lists=lists(batch))
        _counts(batch).scan(largest="longest")
    else:
        _dispatch(batch, "count_entries", **gathered)
        _counts(batch).scan("entries", "longest")


def write_lists(batch: Batch) -> None:
    _dispatch(batch, "write_entries", starts=list_starts(batch), lists=lists(batch))


def lists(batch: Batch) -> Slice:
    """queue.wgsl reads four entries at a time."""
    return batch.scratch(0, 4 * round_up(batch.views * batch.capacity.entries, 4))


def list_starts(batch: Batch) -> Slice:
    return _counts(batch).starts


def _runs(batch: Batch) -> int:
    return batch.capacity.slots // RUN + 1


def _run_starts(batch: Batch) -> Slice:
    return batch.buffer("run starts", 4 * batch.views * (_runs(batch) + 1))


def _counts(batch: Batch) -> Counts:
    slots, tuning = batch.capacity.slots, batch.work.tuning
    if tuning.bins_by_lane:
        rows = round_up(pieces(batch.capacity.entries, LANE_ENTRIES), tuning.block_lanes)
    else:
        rows = pieces(slots, LARGE_BLOCK if batch.views * slots >= MANY_SPLATS else SMALL_BLOCK)
    return Counts(batch, "bin", rows, batch.region.cell_count)


def _dispatch(batch: Batch, entry: str, shares: int = 0, /, **resources: Resource) -> None:
    """The work is cut into `shares`, by default one for each row of the table."""
    counts, tuning = _counts(batch), batch.work.tuning
    file, groups = "bin", shares or counts.blocks
    if tuning.bins_by_lane:
        file, groups = "bin_by_lane", pieces(groups, tuning.block_lanes)
        resources["run_starts"] = _run_starts(batch)
    batch.dispatch(
        "bin",
        f"{file}.{entry}",
        (groups, batch.views),
        {"MAX_CELLS": round_up(batch.region.cell_count, CELLS_STEP), "RUN": RUN},
        slabs=batch.slabs,
        order=batch.order,
        sorted_boxes=batch.scratch(1, 4 * batch.views * batch.capacity.slots),
        table=counts.table,
        **resources,
    )
