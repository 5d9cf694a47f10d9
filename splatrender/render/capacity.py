"""How much room to record a batch with, and whether that was enough."""

from typing import NamedTuple

import numpy as np

from splatrender.render.batch import ALIGNMENT, Capacity, Pass
from splatrender.render.layouts import SLAB, pieces, round_up
from splatrender.render.slabs import END
from splatrender.render.stages import quads, rasterize, sort

RAYS_COST = 2  # alpha along a ray takes about this many times the arithmetic
# Beside its record, a survivor has a key, a box, and a pair in one scratch buffer.
SLOT_BYTES = 16
MAX_SLOTS = 1 << 24  # SLOT_BITS in common.wgsl
SLOT_STEP = 1 << 16  # so that the files of a timeline share their buffers


class Load(NamedTuple):
    """What one slab needs, in the view that needs most."""

    survivors: int
    nearest: int
    furthest: int
    visible: int
    entries: int
    longest: int  # of its lists
    area: int  # of all views
    key_bits: int  # that the sort must cover


def loads_of(capacity: Capacity, slabs: np.ndarray, areas: np.ndarray) -> list[Load]:
    """From the bytes of `Batch.reports`."""
    words = slabs.view(np.uint32).reshape(capacity.slabs, -1, SLAB.size // 4)
    found = words[:, : capacity.views, : SLAB.word_of("longest") + 1].tolist()
    loads = []
    for views, area in zip(found, areas.view(np.uint32)[:: ALIGNMENT // 4].tolist(), strict=True):
        survivors, inverted_nearest, *others = map(max, zip(*views, strict=True))
        key_bits = max(0, *(furthest - (END - inverted) for _, inverted, furthest, *_ in views)).bit_length()
        loads.append(Load._make([survivors, END - inverted_nearest, *others, area, key_bits]))
    return loads


def most(work: Pass, views: int, slabs: int) -> Capacity:
    """What the device allows one submission. It is never less than one splat that covers every view."""
    tuning, region = work.tuning, work.region
    entries = min(
        min(tuning.list_entries, tuning.binding_bytes // 4) // views, rasterize.most_entries(work, views)
    )
    cost = (
        work.layers
        * (RAYS_COST if work.rays else 1)
        * (quads.SLOWDOWN if work.settings.rasterizer == "quads" else 1)
    )
    return Capacity(
        views,
        slabs,
        slots=min(work.most_slots // views, MAX_SLOTS),
        entries=max(entries, region.cell_count),
        area=max(tuning.blended_pixels // (cost * region.cell_side**2), views * region.cell_count),
        sort_passes=sort.ALL_PASSES,
    )


def excess(work: Pass, capacity: Capacity, load: Load) -> float:
    """How many times too small the capacity is for the load. Up to 1, it fits."""
    return max(
        load.survivors / capacity.slots,
        load.entries / capacity.entries,
        load.area / capacity.area,
        load.longest / rasterize.longest_list(work),
        load.key_bits / (capacity.sort_passes * sort.DIGIT_BITS) if work.settings.variant == "gpu" else 0,
    )


class Estimate:
    """A batch is recorded with the room that earlier ones needed, so that it waits for no count."""

    def __init__(self, batches: bool) -> None:
        self._batches = batches  # whether views may share one
        self._slots = 0
        self._entries = 1 << 21
        self._sort_passes = sort.USUAL_PASSES
        self._views = 1 << 10  # how many should fit one submission, going by the last batch

    def expect(self, work: Pass, survivors: int) -> None:
        if survivors > self._slots or not self._slots:
            self._slots = round_up(max(min(survivors * 5 // 4, work.rows), 1), SLOT_STEP)
            self._entries = max(self._entries, 2 * self._slots)

    def capacity(self, work: Pass, views: int, slabs: int) -> Capacity:
        """For as many of `views` as suit the device. They are spread evenly over their batches."""
        tuning = work.tuning
        records = self._slots * max(work.record_bytes, work.value_bytes)
        memory = self._slots * (work.record_bytes + work.value_bytes + SLOT_BYTES) + work.rows // 2
        memory += max(8 * self._slots, 4 * self._entries)  # the other one
        memory += self._entries * work.layers + work.canvas_bytes * 3 // 2
        largest = max(records, work.canvas_bytes, 4 * self._entries, work.rows)
        room = min(
            self._views, tuning.max_views, tuning.batch_bytes // memory, tuning.binding_bytes // largest
        )
        batches = pieces(views, max(room, 1)) if self._batches else views
        limit = most(work, pieces(views, batches), slabs)
        return limit._replace(
            slots=min(self._slots, limit.slots),
            entries=min(self._entries, limit.entries),
            sort_passes=self._sort_passes,
        )

    def learn(self, work: Pass, capacity: Capacity, loads: list[Load]) -> None:
        limit = most(work, capacity.views, capacity.slabs)
        fullness = 0.01
        for load in loads:
            self.expect(work, load.survivors)
            if load.entries > self._entries:
                self._entries = load.entries * 3 // 2
            if load.key_bits > sort.USUAL_PASSES * sort.DIGIT_BITS:
                self._sort_passes = sort.ALL_PASSES
            fullness = max(fullness, excess(work, limit, load._replace(key_bits=0, longest=0)))
            if load.longest > rasterize.longest_list(work):
                fullness = capacity.views
            if excess(work, capacity, load) > 1:
                break  # the later slabs were culled against the wrong pixels
        self._views = max(int(0.8 * capacity.views / fullness), 1)
