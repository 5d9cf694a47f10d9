"""The rasterizer that uses the graphics pipeline."""

import wgpu

from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Resource
from splatrender.render.layouts import SPAN, word
from splatrender.render.stages.gather import Slab

SLOWDOWN = 32  # hardware blends float32 slowly, so a submission gets this many times fewer pixels
OVER = {
    "color": {"src_factor": "one", "dst_factor": "one-minus-src-alpha"},
    "alpha": {"src_factor": "zero", "dst_factor": "one-minus-src-alpha"},
}


def draw_quads(batch: Batch, slab: Slab, resumes: bool) -> None:
    """Draw the slab over what is further away."""
    for layer in range(batch.layers):
        target = _target(batch, layer)
        batch.draw(
            "rasterize",
            "quads.quads",
            6 * slab.count,
            {"format": target.texture.format, "blend": OVER},
            {
                "view": target,
                "clear_value": (0, 0, 0, 1),
                "load_op": "load" if resumes else "clear",
                "store_op": "store",
            },
            span=SPAN(first=slab.first, count=slab.count),
            layer=word(layer),
            order=slab.order,
            records=slab.records,
        )


def copy_to_canvas(batch: Batch) -> None:
    width, height = batch.region.canvas
    for layer in range(batch.layers):
        resources: dict[str, Resource] = {
            "layer": word(layer),
            "drawn": _target(batch, layer),
            "canvas": batch.canvas,
        }
        batch.dispatch("rasterize", "quads.copy_to_canvas", (width // 32, height // 8), {}, **resources)


def _target(batch: Batch, layer: int) -> wgpu.GPUTextureView:
    form = "rgba32float" if batch.gpu.float32_blending else "rgba16float"
    return batch.space.target(f"layer {layer}", batch.region.canvas, form)
