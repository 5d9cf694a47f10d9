"""The sorted splats in slabs of depth, each of which fits one binding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Slice
from splatrender.render.layouts import SPAN, pieces
from splatrender.render.stages.project import fits_one_binding, records_of, share


@dataclass(frozen=True)
class Slab:
    """Places `first` to `first + count` of `order`, whose elements index `records` and `boxes`."""

    order: Slice
    records: Slice
    boxes: Slice
    first: int
    count: int

    def split(self, ways: int) -> list["Slab"]:
        step = pieces(self.count, ways)
        return [
            replace(self, first=self.first + start, count=min(step, self.count - start))
            for start in range(0, self.count, step)
        ]


def whole(batch: Batch, count: int) -> Slab:
    return Slab(batch.order, batch.per_splat("records", batch.record_bytes), batch.boxes, 0, count)


def slabs(batch: Batch, visible: int, direction: int) -> Iterator[Slab]:
    """At least one: nearest first, or last if `direction` is -1. Each takes the place of the one before."""
    if not visible:
        yield _room_for(batch, 0)
        return
    if fits_one_binding(batch):
        yield whole(batch, visible)
        return
    most = batch.scene.parts[0].count
    for first in range(0, visible, most)[::direction]:
        slab = _room_for(batch, min(most, visible - first))
        for part in batch.scene.parts:
            batch.dispatch(
                "sort",
                "gather.gather",
                (pieces(slab.count, 256),),
                {},
                part=SPAN(first=part.first, count=part.count),
                order=batch.order.part(4 * first, 4 * slab.count),
                records=records_of(batch, part),
                boxes=share(batch, batch.boxes, part, 4),
                slab_order=slab.order,
                slab_records=slab.records,
                slab_boxes=slab.boxes,
            )
        yield slab


def _room_for(batch: Batch, count: int) -> Slab:
    order = batch.space.buffer("slab order", 4 * count)
    records = batch.space.buffer("slab records", batch.record_bytes * max(count, 1))
    return Slab(order, records, batch.space.buffer("slab boxes", 4 * count), 0, count)
