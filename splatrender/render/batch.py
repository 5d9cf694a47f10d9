"""What every stage records its commands into: one region of the image, seen from several views at once."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from splatrender.model import sampling
from splatrender.model.scene import Scene
from splatrender.render.channels import Layout
from splatrender.render.device.commands import Commands, Dispatch, Resource, Slice, Texture
from splatrender.render.device.shaders import Constants, variant
from splatrender.render.device.tuning import Tuning
from splatrender.render.layouts import BATCH, PLACEMENT, SLAB, STEP, VIEW, pieces, round_up
from splatrender.render.packed_views import Lens
from splatrender.render.regions import CANVAS_PIXEL_BYTES, MAX_CELLS_ACROSS, Region
from splatrender.render.upload import BLOCK_ROWS, DECODERS, Upload
from splatrender.settings import Settings
from splatrender.timings import Timings

ALIGNMENT = 256  # of a binding's start
VISIT_COST = 32  # a stage's work on one splat, in blended pixels


@dataclass(frozen=True, eq=False)
class Pass:
    """One region of some frames, and the channels that are blended there."""

    tuning: Tuning
    settings: Settings
    uploads: tuple[Upload, ...]  # one for each instance
    lens: Lens
    holdout: bool
    layout: Layout
    region: Region
    keeps_rows: bool = False

    @property
    def scene(self) -> Scene:
        """The first, whose kernel, colour space and decoder the others share."""
        return self.uploads[0].scene

    @cached_property
    def rows(self) -> int:
        return sum(len(upload.scene) for upload in self.uploads)

    @cached_property
    def blocks(self) -> int:
        return sum(pieces(part.rows, BLOCK_ROWS) for upload in self.uploads for part in upload.parts)

    @cached_property
    def layers(self) -> int:
        return len(self.layout.sources)

    @cached_property
    def samples(self) -> int:
        return sampling.count(self.settings.sampling)

    @cached_property
    def rays(self) -> bool:
        """Whether alpha is found along each pixel's ray, which takes a longer record."""
        return self.scene.kernel != "3dgs" or self.lens.projection == "equirectangular"

    @cached_property
    def record_bytes(self) -> int:
        return 80 if self.rays else 32  # RECORD_VECTORS in record.wgsl

    @cached_property
    def value_bytes(self) -> int:
        return 16 * self.layout.stored_layers

    @cached_property
    def most_slots(self) -> int:
        """How many survivors the slabs of one batch can have."""
        return self.tuning.binding_bytes // max(self.record_bytes, self.value_bytes)

    @cached_property
    def canvas_bytes(self) -> int:
        return self.layers * self.region.canvas_pixels * CANVAS_PIXEL_BYTES


class Capacity(NamedTuple):
    """What a batch has room for. Commands are recorded for these numbers, not for what a frame needs."""

    views: int
    slabs: int
    slots: int  # survivors of the cull, in one view's slab
    entries: int  # in the lists of one view's slab
    area: int  # in cells, of the boxes in one slab of all views
    sort_passes: int


class Host(NamedTuple):
    """For work that stages do on the CPU."""

    threads: Executor
    timings: Timings


class Batch:
    """The buffers that stages hand to one another. Each holds the first view's elements, then the next's."""

    def __init__(self, work: Pass, capacity: Capacity, host: Host) -> None:
        self.work, self.capacity, self.host = work, capacity, host
        self.views, self.region, self.commands = capacity.views, work.region, Commands()
        self.buffer = self.commands.buffer
        self.slab = 0  # the one that is being recorded
        self.resumes = False  # whether nearer ones have been blended
        self._starts_stride = round_up(4 * self.views * (work.blocks + 1), ALIGNMENT)
        self._visits = 0
        background = work.settings.background or (0, 0, 0)
        self._constants: dict[str, int | bool] = {
            **work.lens.constants,
            **work.layout.constants,
            **DECODERS,
            "DECODER": DECODERS[work.scene.decoder.form.upper() if work.scene.decoder else "NO_DECODER"],
            "LINEAR": bool(work.scene.linear),
            "RAYS": work.rays,
            "ANTIALIAS": False,  # only project.wgsl uses it, and there it is each scene's own
            "HOLDOUT": work.holdout,
            "AVERAGED": work.samples > 1,
            "MAX_VIEWS": work.tuning.max_views,
            "MAX_CELLS_ACROSS": MAX_CELLS_ACROSS,
            "BLOCK_LANES": work.tuning.block_lanes,
            "JOB_STRIDE": work.tuning.job_stride,
            "PATCH_ROWS": self.region.patch_rows,
        }
        self._description = BATCH(
            image=work.lens.size,
            corner=self.region.corner,
            region=self.region.size,
            canvas=self.region.canvas,
            cells=self.region.cells,
            log2_cell_side=self.region.cell_side.bit_length() - 1,
            views=self.views,
            background=background,
            samples=work.samples,
            blocks=work.blocks,
            slabs=capacity.slabs,
            starts_stride=self._starts_stride // 4,
            slabs_stride=slabs_stride(work.tuning) // SLAB.size,
            slots=capacity.slots,
            entries=capacity.entries,
            area=capacity.area,
        )
        stride = arguments_stride(work.tuning)
        self._arguments = self.buffer("arguments", stride * (1 + len(work.uploads)))
        self.all_block_starts = self.buffer("block starts", capacity.slabs * self._starts_stride)
        self.reports = (
            self.buffer("slabs", capacity.slabs * slabs_stride(work.tuning)),
            self.buffer("areas", capacity.slabs * ALIGNMENT),
        )
        self.keys = self.order = self.per_slot("keys, then order", 4)
        self.boxes = self.per_slot("boxes", 4)
        self.records = self.per_slot("records", work.record_bytes)
        self.values = self.per_slot("values", work.value_bytes)
        self.canvas = self.buffer("canvas", self.views * work.canvas_bytes)
        self.open = self.buffer("open", 4 * self.views * self.region.canvas_pixels // prod(self.region.tile))
        self.holdouts = self.buffer("holdouts", work.holdout * 4 * self.views * self.region.canvas_pixels)

    @property
    def slabs(self) -> Slice:
        """What the stages find in each view's current slab."""
        return self.reports[0].part(self.slab * slabs_stride(self.work.tuning), self.views * SLAB.size)

    @property
    def area(self) -> Slice:
        return self.reports[1].part(self.slab * ALIGNMENT, 4)

    @property
    def block_starts(self) -> Slice:
        return self.all_block_starts.part(self.slab * self._starts_stride, self._starts_stride)

    @property
    def step(self) -> bytes:
        return STEP(slab=self.slab, resumes=self.resumes, is_last=self.slab == self.capacity.slabs - 1)

    @property
    def blended(self) -> dict[str, Resource]:
        """The bindings of records.wgsl."""
        return {"records": self.records, "values": self.values, "holdouts": self.holdouts}

    def placements(self, instance: int) -> Slice:
        return self._argument(1 + instance, PLACEMENT.size)

    def per_slot(self, name: str, size: int) -> Slice:
        return self.buffer(name, self.views * max(self.capacity.slots, 3) * size)

    def scratch(self, which: int, size: int) -> Slice:
        """One of two buffers that the sort works in, and that binning then takes over."""
        return self.buffer(f"scratch {which}", size)

    def next_slab(self) -> None:
        """Each has a submission of its own, for Windows' watchdog."""
        self.submit()
        self.slab, self.resumes = self.slab + 1, True

    def visit(self, splats: int) -> None:
        """Count a pass over this many splats in each view, and end the submission if it has grown long."""
        self._visits += self.views * splats
        if self._visits * VISIT_COST > self.work.tuning.blended_pixels:
            self.submit()

    def submit(
        self, *reads: Slice, then: Callable[..., list[tuple[Slice, np.ndarray]]] | None = None
    ) -> None:
        self._visits = 0
        self.commands.submit(*reads, then=then)

    def dispatch(
        self, stage: str, name: str, groups: tuple[int, ...], constants: Constants, /, **resources: Resource
    ) -> None:
        """Run the entry point `name`, with `resources` bound by their names in its WGSL file."""
        resources |= self._shared
        shader = variant(name, self.work.scene.kernel, {**self._constants, **constants}, resources)
        self.commands.add(Dispatch(stage, shader, groups, resources))

    def draw(self, name: str, vertices: int, target: Texture, clears: bool, /, **resources: Resource) -> None:
        resources |= self._shared
        shader = variant(name, self.work.scene.kernel, self._constants, resources, target.format)
        self.commands.add(Dispatch("rasterize", shader, (vertices,), resources, target, clears))

    @property
    def _shared(self) -> dict[str, Resource]:
        return {"batch": self._description, "views": self._argument(0, VIEW.size)}

    def _argument(self, index: int, size: int) -> Slice:
        tuning = self.work.tuning
        return self._arguments.part(index * arguments_stride(tuning), tuning.max_views * size)


def arguments_stride(tuning: Tuning) -> int:
    """The buffer "arguments" has a stretch for the views, and one for each instance's placements."""
    return round_up(tuning.max_views * VIEW.size, ALIGNMENT)


def slabs_stride(tuning: Tuning) -> int:
    return round_up(tuning.max_views * SLAB.size, ALIGNMENT)
