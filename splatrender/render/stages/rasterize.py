"""The fourth stage: blend each tile's list into the canvas, in a compute shader."""

from math import gcd

from splatrender.render.batch import Batch, Pass
from splatrender.render.channels import Source
from splatrender.render.device.commands import Resource
from splatrender.render.regions import CANVAS_PIXEL_BYTES, MAX_CELLS_ACROSS, TILE_SIDE
from splatrender.render.stages import bin, resolve

SEGMENT = 1 << 14  # entries of a list that one workgroup blends
STRIPS = 4


def longest_list(work: Pass) -> int:
    """The median depth cannot be put together from segments, so its lists must each be one."""
    return work.tuning.longest_list if Source.MEDIAN_DEPTH in work.layout.sources else 1 << 31


def most_entries(work: Pass, views: int) -> int:
    """How long one view's lists may be in all, given that every segment may need a spare cell."""
    spares = work.tuning.binding_bytes // (views * _spare_bytes(work))
    return (spares + 1) * _segment(work) - 1


def rasterize(batch: Batch, finishes: bool = False) -> None:
    """A tile that `finishes` writes its own pixels."""
    work, region = batch.work, batch.region
    spares = batch.capacity.entries // _segment(work)
    large = max(work.lens.size) > MAX_CELLS_ACROSS * TILE_SIDE
    constants = {
        **resolve.constants(work),
        "FINISHES": finishes,
        "SEGMENT": _segment(work),
        "STRIPS": STRIPS,
        "PATCH_ROWS": min(work.tuning.patch_rows * (2 if large else 1), 4),
        "JOB_STRIDE": work.tuning.job_stride,
    }
    jobs = spares + region.cell_count
    jobs += gcd(jobs, work.tuning.job_stride) > 1  # or the stride would miss some; the extra one is idle
    shared: dict[str, Resource] = {
        "slabs": batch.slabs,
        "starts": bin.list_starts(batch),
        "total_area": batch.area,
        "canvas": batch.canvas,
        "spares": batch.buffer("spares", batch.views * spares * _spare_bytes(work)),
    }
    batch.dispatch(
        "rasterize",
        "rasterize.rasterize",
        ((region.cell_side // TILE_SIDE) ** 2, jobs, batch.views),
        constants,
        **shared,
        **batch.blended,
        ranges=batch.ranges,
        lists=bin.lists(batch),
        open=batch.open,
        output=resolve.pixels(batch),
    )
    batch.dispatch("rasterize", "merge.merge", (*region.tiles, batch.views), constants, **shared)


def _segment(work: Pass) -> int:
    return longest_list(work) if Source.MEDIAN_DEPTH in work.layout.sources else SEGMENT


def _spare_bytes(work: Pass) -> int:
    return work.region.cell_side**2 * work.layers * CANVAS_PIXEL_BYTES
