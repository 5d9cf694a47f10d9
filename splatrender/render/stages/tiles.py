"""The compute rasterizer."""

from math import gcd

from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Resource
from splatrender.render.layouts import word
from splatrender.render.regions import CANVAS_PIXEL_BYTES, TILE_SIDE
from splatrender.render.stages.bin import Bins

ON_A_GPU = {"PATCH_SIDE": 2, "STRIPS": 2, "JOB_STRIDE": 1}
# A CPU pays dearly for each value that a lane loads, so there a lane does more with it. Each core is given
# one run of workgroups, so a prime stride spreads the image's busy part over them all.
ON_A_CPU = {"PATCH_SIDE": 4, "STRIPS": 4, "JOB_STRIDE": 251}
SEGMENT = 1 << 14  # entries in one workgroup; lavapipe silently ends a lane's loops after 65,535 turns in all


def most_entries(batch: Batch) -> int:
    """How long one view's lists may be in all, given that every segment may need a spare cell."""
    spares = batch.gpu.binding_bytes // (batch.views * _spare_bytes(batch))
    return (spares + 1) * SEGMENT - 1


def blend_tiles(bins: Bins, resumes: bool) -> None:
    batch, region = bins.batch, bins.batch.region
    spares = bins.entries // SEGMENT
    constants = {**(ON_A_CPU if batch.gpu.software else ON_A_GPU), "SEGMENT": SEGMENT}
    jobs = spares + region.cell_count
    jobs += gcd(jobs, constants["JOB_STRIDE"]) > 1  # or the stride would miss some; the extra one is idle
    shared: dict[str, Resource] = {
        "room": bins.room,
        "starts": bins.counts.starts,
        "total_area": bins.total_area,
        "canvas": batch.canvas,
        "spares": batch.space.buffer("spares", max(batch.views * spares * _spare_bytes(batch), 16)),
    }
    batch.dispatch(
        "rasterize",
        "tiles.tiles",
        ((region.cell_side // TILE_SIDE) ** 2, jobs, batch.views),
        constants,
        **shared,
        resumes=word(resumes),
        lists=bins.lists,
        records=bins.slab.records,
    )
    batch.dispatch("rasterize", "merge.merge", (*region.tiles, batch.views), constants, **shared)


def _spare_bytes(batch: Batch) -> int:
    return batch.region.cell_side**2 * batch.layers * CANVAS_PIXEL_BYTES
