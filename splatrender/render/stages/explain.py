"""Ask the shaders what each splat does to one pixel."""

import numpy as np

from splatrender.render.batch import Batch
from splatrender.render.layouts import PROBE, pieces
from splatrender.render.stages.project import project, records_of, share


def probe(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The splats with any alpha at the region's first pixel, nearest first: their indices and `PROBE`s."""
    project(batch)
    indices, found = [np.zeros(0, int)], [PROBE.array(0)]
    for part in batch.scene.parts:
        probes = batch.space.buffer("probes", part.count * PROBE.size)
        batch.dispatch(
            "rasterize",
            "explain.explain",
            (pieces(part.count, 256),),
            {},
            depths=share(batch, batch.depths, part, 4),
            records=records_of(batch, part),
            probes=probes,
        )
        with batch.space.read(probes) as (data,):
            hits = np.flatnonzero(data.view(PROBE.dtype)["alpha"])
            indices.append(part.first + hits)
            found.append(data.view(PROBE.dtype)[hits])
    order = np.argsort(np.concatenate(found)["depth"], kind="stable")
    return np.concatenate(indices)[order], np.concatenate(found)[order]
