"""The rasterizer that uses the graphics pipeline."""

from splatrender.render.batch import Batch
from splatrender.render.device.commands import Texture
from splatrender.render.layouts import word

SLOWDOWN = 32  # hardware blends float32 slowly, so a submission gets this many times fewer pixels


def draw_quads(batch: Batch, visible: int, resumes: bool) -> None:
    """Draw the slab over what is further away."""
    for layer in range(batch.work.layers):
        batch.draw(
            "quads.quads",
            6 * visible,
            _target(batch, layer),
            not resumes,
            **batch.blended,
            slabs=batch.slabs,
            layer=word(layer),
            order=batch.order,
        )


def copy_to_canvas(batch: Batch) -> None:
    for layer in range(batch.work.layers):
        batch.dispatch(
            "rasterize",
            "quads.copy_to_canvas",
            batch.region.groups(32, 8),
            {},
            layer=word(layer),
            drawn=_target(batch, layer),
            canvas=batch.canvas,
        )


def _target(batch: Batch, layer: int) -> Texture:
    form = "rgba32float" if batch.work.tuning.float32_blending else "rgba16float"
    return Texture(f"layer {layer}", batch.region.canvas, form)
