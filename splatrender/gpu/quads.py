"""The rasterizer that uses the graphics pipeline."""

from splatrender.gpu.batch import Batch
from splatrender.gpu.gather import Slab
from splatrender.gpu.layouts import SHEET, SPAN

SLOWDOWN = 8  # hardware blending goes through memory for every pixel, so a submission gets fewer of them
OVER = {
    "color": {"src_factor": "one", "dst_factor": "one-minus-src-alpha"},
    "alpha": {"src_factor": "zero", "dst_factor": "one-minus-src-alpha"},
}


def draw_quads(batch: Batch, slab: Slab, resumes: bool) -> None:
    form = "rgba32float" if batch.gpu.float32_blending else "rgba16float"
    drawn = batch.space.target(batch.region.canvas, form)
    width, height = batch.region.canvas
    for layer in range(batch.layers):
        sheet = SHEET(layer=layer, resumes=resumes)
        batch.draw(
            "rasterize",
            "quads.quads",
            6 * slab.count,
            {"format": form, "blend": OVER},
            {"view": drawn, "clear_value": (0, 0, 0, 1), "load_op": "clear", "store_op": "store"},
            span=SPAN(first=slab.first, count=slab.count),
            sheet=sheet,
            order=slab.order,
            records=slab.records,
        )
        groups = (width // 32, height // 8)
        batch.dispatch(
            "rasterize", "quads.lay_behind", groups, {}, sheet=sheet, drawn=drawn, canvas=batch.canvas
        )
