"""antimatter15's `.splatv`: a quantised STG Lite model, as the texture that its viewer uploads."""

from math import ceil

import numpy as np

from splatrender.formats.fields import parse_json
from splatrender.formats.reader import Options, Rows, cut_off, damaged, fractions
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import check_count, check_size
from splatrender.limits import MAX_JSON_BYTES
from splatrender.model.scene import Clip, Motion, Scene

MAGIC = b"Kg\0\0"
_RECORD = np.dtype(
    [
        ("mean", "<f4", 3),
        ("rotation", "<f2", 4),
        ("scale", "<f2", 4),  # the last is padding
        ("rgba", "u1", 4),
        ("path", "<f2", 10),  # the last is padding
        ("spin", "<f2", 4),
        ("peak_time", "<f2"),
        ("lifetime", "<f2"),
    ]
)
_TEXTURE_ROW_BYTES = 1024 * _RECORD.itemsize


def read(file: SceneFile, options: Options) -> Rows:
    start, size = _payload(file)
    present = min(size, file.size - start)
    # The size is that of whole texture rows, and some converters leave out the last row's padding.
    if present % _RECORD.itemsize or size - present >= _TEXTURE_ROW_BYTES:
        raise cut_off(f"{file.size:,} of {start + size:,} bytes")
    tail_start = max(0, present - _TEXTURE_ROW_BYTES)
    tail = file.read(start + tail_start, present - tail_start).rstrip(b"\0")  # padding is records of zeros
    count = ceil((tail_start + len(tail)) / _RECORD.itemsize)
    check_count(count)

    def decode(rows: slice) -> Scene:
        block = file.records(start, _RECORD, rows)
        rgba = fractions(block["rgba"])
        return Scene(
            means=block["mean"],
            scales=np.abs(block["scale"][:, :3]),
            rotations=block["rotation"],
            opacities=rgba[:, 3],
            colours=rgba[:, :3],
            motion=Motion(
                peak_times=block["peak_time"],
                lifetimes=np.abs(block["lifetime"]),
                paths=block["path"][:, :9].reshape(-1, 3, 3),
                spins=block["spin"],
            ),
            clamp_colours=False,
            clip=Clip(options.duration or Clip().frames),
            format=".splatv",
        )

    return Rows(count, decode)


def _payload(file: SceneFile) -> tuple[int, int]:
    """Where the splats start, and how many bytes the header gives them."""
    length = int.from_bytes(file.head[4:8], "little")
    check_size("its header", length, MAX_JSON_BYTES)
    parts, start = parse_json(file.read(8, length)), 8 + length
    for part in parts if isinstance(parts, list) else []:
        size = part.get("size") if isinstance(part, dict) else None
        if not isinstance(size, int) or size < 0 or start > file.size:
            break
        if part.get("type") == "splat":
            return start, size
        start += size
    raise damaged("its header lists no splats")
