"""The fourth stage: blend each tile's list into the canvas, in a compute shader."""

from math import prod

from splatrender.render.batch import Batch, Pass
from splatrender.render.channels import Source
from splatrender.render.device.commands import Resource
from splatrender.render.layouts import round_up
from splatrender.render.regions import CANVAS_PIXEL_BYTES
from splatrender.render.stages import bin, resolve

SEGMENT = 1 << 14  # entries of a list that one workgroup blends
JOB_RUN = 8  # neighbouring cells, which a CPU keeps on one core


def longest_list(work: Pass) -> int:
    """The median depth cannot be put together from segments, so its lists must each be one."""
    return work.tuning.longest_list if Source.MEDIAN_DEPTH in work.layout.sources else 1 << 31


def most_entries(work: Pass, views: int) -> int:
    """How long one view's lists may be in all, given that every segment may need a spare cell."""
    spares = work.tuning.binding_bytes // (views * _spare_bytes(work))
    return (spares + 1) * _segment(work) - 1


def rasterize(batch: Batch, finishes: bool = False) -> None:
    """With `finishes`, the frames' pixels are written too, and need no resolving."""
    work, region = batch.work, batch.region
    spares = batch.capacity.entries // _segment(work)
    constants = {
        **resolve.constants(work),
        "FINISHES": finishes,
        "SEGMENT": _segment(work),
        # It pays where a turn is long, unless the second round's records crowd out other workgroups.
        "CATCHES_UP": region.patch_rows > 1 and not work.rays and not work.value_bytes,
        "JOB_RUN": JOB_RUN,
    }
    jobs = round_up(spares + region.cell_count, JOB_RUN)
    shared: dict[str, Resource] = {
        "slabs": batch.slabs,
        "starts": bin.list_starts(batch),
        "step": batch.step,
        "open": batch.open,
        "output": resolve.pixels(batch),
        "total_area": batch.area,
        "canvas": batch.canvas,
        "spares": batch.buffer("spares", batch.views * spares * _spare_bytes(work)),
    }
    batch.dispatch(
        "rasterize",
        "rasterize.rasterize",
        (region.cell_side**2 // prod(region.tile), jobs, batch.views),
        constants,
        **shared,
        **batch.blended,
        lists=bin.lists(batch),
    )
    if spares:
        squares = (region.cell_side // 16) ** 2
        batch.dispatch("rasterize", "merge.merge", (squares, spares, batch.views), constants, **shared)


def _segment(work: Pass) -> int:
    """In a larger cell, a tile blends a smaller share of the entries, so a segment may be longer."""
    if Source.MEDIAN_DEPTH in work.layout.sources:
        return work.tuning.longest_list
    return min(SEGMENT * max(work.region.cell_side // 32, 1), work.tuning.longest_list)


def _spare_bytes(work: Pass) -> int:
    return work.region.cell_side**2 * work.layers * CANVAS_PIXEL_BYTES
