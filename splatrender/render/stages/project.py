"""The first stage: every splat becomes a record, a depth and a box, for each view."""

from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Slice
from splatrender.render.layouts import SPAN, pieces
from splatrender.render.upload import Part


def fits_one_binding(batch: Batch) -> bool:
    return batch.views * batch.scene.count * batch.record_bytes <= batch.gpu.binding_bytes


def share(batch: Batch, buffer: Slice, part: Part, size: int) -> Slice:
    """Of a buffer with `size` bytes a splat, the stretch that holds the part's rows in every view."""
    return buffer.part(part.first * size, ((batch.views - 1) * batch.scene.count + part.count) * size)


def records_of(batch: Batch, part: Part) -> Slice:
    if fits_one_binding(batch):
        return share(batch, batch.per_splat("records", batch.record_bytes), part, batch.record_bytes)
    return batch.space.buffer(f"records from {part.first}", part.count * batch.record_bytes)


def project(batch: Batch) -> None:
    batch.space.wait_for(batch.scene.filled)
    for part in batch.scene.parts:
        batch.dispatch(
            "project",
            "project.project",
            (batch.views, pieces(part.count, 256)),
            {},
            span=SPAN(count=part.count),
            **part.buffers,
            records=records_of(batch, part),
            depths=share(batch, batch.depths, part, 4),
            boxes=share(batch, batch.boxes, part, 4),
        )
        batch.pause_if_long()
