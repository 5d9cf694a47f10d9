"""Ask the shaders what each splat does to one pixel."""

from splatrender.render.batch import Batch
from splatrender.render.device.commands import Slice
from splatrender.render.layouts import PROBE, pieces


def probe(batch: Batch) -> Slice:
    """A `PROBE` for each place in the order, at the region's first pixel."""
    probes = batch.per_slot("probes", PROBE.size)
    groups = (pieces(batch.capacity.slots, 256),)
    inputs = batch.blended | {"order": batch.order, "slabs": batch.slabs}
    batch.dispatch("rasterize", "explain.explain", groups, {}, **inputs, probes=probes)
    return probes
