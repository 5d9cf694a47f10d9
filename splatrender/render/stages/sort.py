"""The second stage: each view's visible splats in order of depth, sorted on the device or by NumPy."""

from functools import partial

import numpy as np

from splatrender.render.batch import Batch, Host
from splatrender.render.device.commands import Resource, Slice
from splatrender.render.layouts import DIGIT, SLAB, pieces
from splatrender.render.stages.numpy_sorts import SORTS
from splatrender.render.stages.scan import Counts

DIGIT_BITS = 9
# Three digits span a slab whose furthest splat is up to 65,536 times as far as its nearest.
USUAL_PASSES, ALL_PASSES = 3, 4
SORT_BLOCK = 4096
CULLED = 0xFFFFFFFF


def sort(batch: Batch) -> None:
    variant = batch.work.settings.variant
    if variant == "gpu":
        _on_device(batch)
    else:
        batch.submit(
            batch.slabs, batch.keys, then=partial(_on_host, variant, batch.host, batch.slabs, batch.order)
        )


def _on_device(batch: Batch) -> None:
    constants = {"DIGIT_BITS": DIGIT_BITS, "SORT_BLOCK": SORT_BLOCK}
    counts = Counts(batch, "sort", pieces(batch.capacity.slots, SORT_BLOCK), 1 << DIGIT_BITS)
    groups = (counts.blocks, batch.views)
    source, destination = (batch.scratch(which, 8 * batch.views * batch.capacity.slots) for which in (0, 1))
    for number in range(batch.capacity.sort_passes):
        # The order replaces the keys, and no dispatch may both read and write a buffer.
        keys, order = (source, batch.order) if number else (batch.keys, destination)
        shared: dict[str, Resource] = {
            "digit": DIGIT(number=number, passes=batch.capacity.sort_passes),
            "slabs": batch.slabs,
            "keys": keys,
            "source": source,
            "table": counts.table,
        }
        batch.dispatch("sort", "sort.count_digits", groups, constants, **shared)
        counts.scan("visible")
        shared |= {"starts": counts.starts, "destination": destination, "order": order}
        batch.dispatch("sort", "sort.scatter", groups, constants, **shared)
        batch.visit(batch.capacity.slots)
        source, destination = destination, source


def _on_host(
    variant: str, host: Host, slabs: Slice, order: Slice, slab_bytes: np.ndarray, key_bytes: np.ndarray
) -> list[tuple[Slice, np.ndarray]]:
    found = slab_bytes.copy().view(SLAB.dtype)
    keys = key_bytes.view(np.uint32).reshape(len(found), -1)

    def sort_view(keys: np.ndarray, survivors: int) -> np.ndarray:
        with host.timings.measure("sort"):
            return _visible_in_order(keys[: survivors if survivors <= len(keys) else 0], variant)

    orders = list(host.threads.map(sort_view, keys, found["survivors"]))
    found["visible"] = list(map(len, orders))
    places = (order.part(view * keys[0].nbytes, each.nbytes) for view, each in enumerate(orders))
    return [
        (slabs, found.view(np.uint8)),
        *((at, each) for at, each in zip(places, orders, strict=True) if at.size),
    ]


def _visible_in_order(keys: np.ndarray, variant: str) -> np.ndarray:
    """A culled splat sorts last. Leaving those out first pays if there are many."""
    seen = keys != CULLED
    if (count := np.count_nonzero(seen)) > 0.8 * len(keys):
        return SORTS[variant](keys)[:count]
    slots = np.flatnonzero(seen)
    return slots.take(SORTS[variant](keys.take(slots))).astype(np.uint32)
