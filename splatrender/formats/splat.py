"""antimatter15's `.splat`: 32 bytes a splat, and no header."""

import numpy as np

from splatrender.formats.reader import Options, Rows, cut_off, fractions
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import check_count
from splatrender.model.scene import Scene

_RECORD = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("rotation", "u1", 4)])


def read(file: SceneFile, options: Options) -> Rows:
    count, extra = divmod(file.size, _RECORD.itemsize)
    if extra:
        raise cut_off(f"{file.size:,} bytes are not a whole number of {_RECORD.itemsize}-byte splats")
    check_count(count)

    def decode(rows: slice) -> Scene:
        block = file.records(0, _RECORD, rows)
        rgba = fractions(block["rgba"])
        return Scene(
            means=block["mean"],
            scales=np.abs(block["scale"]),
            rotations=block["rotation"].astype(np.float32) / 128 - 1,
            opacities=rgba[:, 3],
            colours=rgba[:, :3],
            format=".splat",
        )

    return Rows(count, decode)
