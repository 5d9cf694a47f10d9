"""The first two stages: the splats that may show are found, and become records, sort keys and boxes."""

from collections.abc import Iterator
from typing import NamedTuple

from splatrender.render.batch import Batch
from splatrender.render.device.commands import Resource
from splatrender.render.layouts import PART, pieces
from splatrender.render.stages.scan import scan_buckets
from splatrender.render.upload import BLOCK_ROWS


class _Part(NamedTuple):
    rows: int
    blocks: int
    constants: dict[str, int | bool]
    resources: dict[str, Resource]

    def without(self, *unused: str) -> dict[str, Resource]:
        return {name: resource for name, resource in self.resources.items() if name not in unused}


def cull(batch: Batch) -> None:
    """Mark the splats whose bounding spheres may show, and the slab of each."""
    batch.commands.clear(*batch.reports)
    for part in _parts(batch):
        resources = part.without("splats", "harmonics", "attributes")
        resources |= {"slabs": batch.reports[0], "starts": batch.all_block_starts}
        batch.dispatch("cull", "cull.cull", (part.blocks,), part.constants, **resources)
        batch.visit(part.rows)


def project(batch: Batch) -> None:
    """Give each of the current slab's survivors a slot, and fill it."""
    work = batch.work
    scan_buckets(batch, "project", batch.block_starts, work.blocks, "survivors")
    for part in _parts(batch):
        batch.dispatch(
            "project",
            "project.project",
            (batch.views, part.blocks),
            part.constants | {"FLAT": work.scene.kernel == "2dgs", "KEEPS_ROWS": work.keeps_rows},
            **part.without("blocks"),
            step=batch.step,
            slabs=batch.slabs,
            starts=batch.block_starts,
            open=batch.open,
            columns=work.layout.packed_columns,
            records=batch.records,
            values=batch.values,
            keys=batch.keys,
            boxes=batch.boxes,
            row_from_slot=batch.per_slot("rows", 4 * work.keeps_rows),
        )
        batch.visit(min(part.rows, batch.capacity.slots))


def _parts(batch: Batch) -> Iterator[_Part]:
    """Every part of every instance. Their rows are numbered through, which is what breaks ties of depth."""
    first_row = first_block = 0
    for instance, upload in enumerate(batch.work.uploads):
        for _, rows, buffers in upload.parts:
            low_pass, blocks = upload.scene.low_pass, pieces(rows, BLOCK_ROWS)
            resources: dict[str, Resource] = {
                **buffers,
                "part": PART(
                    first_row=first_row,
                    rows=rows,
                    first_block=first_block,
                    instance=instance,
                    low_pass=low_pass,
                ),
                "placements": batch.placements(instance),
                "survivors": batch.buffer("survivors", batch.views * batch.work.blocks * BLOCK_ROWS // 2),
            }
            yield _Part(rows, blocks, upload.constants | {"BLOCK_ROWS": BLOCK_ROWS}, resources)
            first_row, first_block = first_row + rows, first_block + blocks
