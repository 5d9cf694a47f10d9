"""The compute rasterizer."""

from splatrender.gpu.batch import Batch
from splatrender.gpu.bin import Bins
from splatrender.gpu.layouts import SHEET
from splatrender.gpu.regions import CANVAS_PIXEL_BYTES, TILE_SIDE
from splatrender.gpu.workspace import Resource

# A CPU pays dearly for each value that a lane loads, so there a lane does more with it.
ON_A_GPU = {"PATCH_SIDE": 2, "STRIPS": 2}
ON_A_CPU = {"PATCH_SIDE": 4, "STRIPS": 4}
MAX_SEGMENTS = 2048  # merging this many in every layer stays within lavapipe's loop limit


def most_entries(batch: Batch) -> int:
    """How long one view's lists may be in all, given that every segment may need a spare cell."""
    spares = min(batch.gpu.binding_bytes // (batch.views * _spare_bytes(batch)), MAX_SEGMENTS)
    return (spares + 1) * batch.gpu.loop_entries - 1


def blend_tiles(bins: Bins, resumes: bool) -> None:
    batch, region = bins.batch, bins.batch.region
    spares = bins.entries // batch.gpu.loop_entries
    constants = {**(ON_A_CPU if batch.gpu.software else ON_A_GPU), "SEGMENT": batch.gpu.loop_entries}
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
        ((region.cell_side // TILE_SIDE) ** 2, spares + region.cell_count, batch.views),
        constants,
        **shared,
        sheet=SHEET(resumes=resumes),
        lists=bins.lists,
        records=bins.slab.records,
    )
    batch.dispatch("rasterize", "merge.merge", (*region.tiles, batch.views), constants, **shared)


def _spare_bytes(batch: Batch) -> int:
    return batch.region.cell_side**2 * batch.layers * CANVAS_PIXEL_BYTES
