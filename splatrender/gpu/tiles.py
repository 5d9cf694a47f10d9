"""The compute rasterizer."""

from splatrender.gpu.bin import Bins
from splatrender.gpu.layouts import STRETCH

# A CPU pays dearly for each value that a lane loads, so there a lane does more with it.
ON_A_GPU = {"PATCH_SIDE": 2, "STRIPS": 4}
ON_A_CPU = {"PATCH_SIDE": 4, "STRIPS": 4}


def blend_tiles(bins: Bins, first: int, resumes: bool) -> None:
    """Blend every list from entry `first` on, as far as one submission may go."""
    batch = bins.batch
    batch.dispatch(
        "rasterize",
        "tiles.tiles",
        (*batch.region.tiles, batch.views),
        ON_A_CPU if batch.gpu.software else ON_A_GPU,
        stretch=STRETCH(first=first, count=batch.gpu.loop_entries, resumes=resumes),
        room=bins.room,
        starts=bins.counts.starts,
        lists=bins.lists,
        records=bins.slab.records,
        canvas=batch.canvas,
        total_area=bins.total_area,
    )
