"""Ranges of depth that are drawn one after another, nearest first.

A slab's splats are culled against the pixels that the nearer ones made opaque. Slabs also cut a frame that
is too much for a device into steps.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from splatrender.model.camera import Camera
from splatrender.render.layouts import pieces
from splatrender.render.upload import SAMPLE_SIZE, Upload

END = 0xFFFFFFFF
MAX_SLABS = 4  # that one cull can deal splats into
SHARES: tuple[float, ...] = (0.35,)  # of the splats in view, at which a place is cut
INSIDE = 0.1  # a camera with this share of the splats behind it stands in a place, where walls hide much
MARGIN = 1.1  # of the image's size, within which a splat's centre counts as in view


class Range(NamedTuple):
    """The splats whose sort keys, the bits of their depths, run from `near` up to `far`."""

    near: int = 0
    far: int = END
    first_row: int = 0
    end_row: int = END

    def split(self, nearest: int, furthest: int, rows: int, ways: int) -> list["Range"]:
        """Smaller ranges, given the keys that were found. Splats that all tie are split by row."""
        if nearest < furthest:
            return [self._replace(near=a, far=b) for a, b in _cut(nearest, furthest + 1, ways)]
        spans = _cut(self.first_row, min(self.end_row, rows), ways)
        return [Range(nearest, furthest + 1, *span) for span in spans]


def _cut(first: int, end: int, ways: int) -> list[tuple[int, int]]:
    return list(pairwise(sorted({first + (end - first) * way // ways for way in range(ways + 1)})))


def plan(
    camera: Camera, placements: np.ndarray, uploads: Sequence[Upload], least: int, most: int
) -> tuple[list[Range], int]:
    """A view's slabs, and about how many splats the fullest will have, judged by a sample of the means.

    A view of fewer than `least` splats has one slab, and a slab should have at most `most`.
    They depend on nothing but the view, so a frame is the same alone or in a batch.
    """
    total = sum(len(upload.scene) for upload in uploads)
    if total < least:
        return [Range()], total
    step = total / SAMPLE_SIZE
    samples = (
        each.sample[:, :: max(round(step * each.sample.shape[1] / (len(each.scene) or 1)), 1)]
        for each in uploads
    )
    x, y, z = np.hstack(
        [
            axes[:, :3].T @ (means - eye[:, None])
            for means, (axes, eye, *_) in zip(samples, placements.tolist(), strict=True)
        ]
    )
    if camera.projection in ("fisheye", "equirectangular"):
        depths = np.sqrt(x * x + y * y + z * z)
    else:
        sides = zip(camera.size, camera.principal, camera.focal, strict=True)
        across, down = (MARGIN * max(centre, size - centre) / focal for size, centre, focal in sides)
        distance = z if camera.projection == "perspective" else 1
        depths = z[(abs(x) < across * distance) & (abs(y) < down * distance) & (z > 0)]
    in_view = total * len(depths) // max(len(z), 1)
    shares = SHARES if np.count_nonzero(z < 0) >= INSIDE * len(z) else ()
    if in_view * (1 - max(shares, default=0)) > most:
        count = min(pieces(in_view, most), MAX_SLABS)
        shares = tuple(slab / count for slab in range(1, count))
    if in_view < least or not shares:
        return [Range()], in_view
    keys = np.sort(depths).astype(np.float32).view(np.uint32)
    cuts = [int(keys[int(share * len(keys))]) for share in shares]
    return [Range(near, far) for near, far in pairwise([0, *cuts, END])], int(in_view * (1 - shares[-1]))
