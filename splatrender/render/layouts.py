"""Every struct that Python and WGSL share, written once: each gives a NumPy dtype and a WGSL declaration."""

from typing import Any

import numpy as np

# WGSL type: NumPy format, alignment. A matrix is stored by columns, each padded to four numbers.
_TYPES = {
    "f32": ("<f4", 4),
    "u32": ("<u4", 4),
    "vec2f": ("(2,)<f4", 8),
    "vec2u": ("(2,)<u4", 8),
    "vec3f": ("(3,)<f4", 16),
    "vec4f": ("(4,)<f4", 16),
    "mat3x3f": ("(3,4)<f4", 16),
}
STRUCTS: dict[str, "Struct"] = {}


def round_up(count: int, step: int) -> int:
    return pieces(count, step) * step


def pieces(count: int, step: int) -> int:
    """How many pieces of `step` it takes to hold `count`."""
    return -(-count // step)


class Struct:
    def __init__(self, name: str, /, **fields: str) -> None:
        formats, alignments = zip(*(_TYPES[kind] for kind in fields.values()), strict=True)
        offsets, end = [], 0
        for form, alignment in zip(formats, alignments, strict=True):
            offsets.append(round_up(end, alignment))
            end = offsets[-1] + np.dtype(form).itemsize
        self.size = round_up(end, max(alignments))
        self.dtype = np.dtype(
            {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": self.size}
        )
        self.wgsl = f"struct {name} {{ {', '.join(f'{field}: {kind}' for field, kind in fields.items())} }}"
        STRUCTS[name] = self

    def array(self, length: int, /, **columns: Any) -> np.ndarray:
        rows = np.zeros(length, self.dtype)
        for field, values in columns.items():
            rows[field] = values
        return rows

    def __call__(self, **values: Any) -> bytes:
        return self.array(1, **values).tobytes()


def word(value: int) -> bytes:
    """An argument that is one `u32`."""
    return value.to_bytes(4, "little")


# The scene. Means are measured from the uploaded scene's origin.
# Whole vectors load fastest: `place` is the mean and the opacity, and the last two have a spare element.
SPLAT = Struct("StoredSplat", place="vec4f", rotation="vec4f", scale="vec4f", colour="vec4f")
MOTION = Struct(
    "Motion",
    velocity="vec3f",
    peak_time="f32",
    acceleration="vec3f",
    fade_rate="f32",
    jerk="vec3f",
    spin="vec4f",
)
FEATURES = Struct("Features", steady="vec3f", timed="vec3f")
NEURON = Struct("Neuron", steady="vec3f", timed="vec3f", position="vec3f", ray="vec3f", output="vec3f")

# What is drawn together: one region of the image, from several views.
BATCH = Struct(
    "Batch",
    image="vec2f",  # the whole image's size
    corner="vec2f",  # the region's first pixel
    region="vec2u",  # its size
    canvas="vec2u",  # that, rounded up to whole tiles
    cells="vec2u",
    log2_cell_side="u32",
    views="u32",
    layers="u32",
    splats="u32",
    low_pass="f32",
)
VIEW = Struct(
    "View",
    world_from_camera="mat3x3f",
    eye="vec3f",  # from the scene's origin
    time="f32",
    eye_remainder="vec3f",  # what float32 lost of that
    near="f32",
    position="vec3f",  # in the file's coordinates
    inverse_focus="f32",
    focal="vec2f",
    principal="vec2f",
    lens_offset="vec2f",
    tangential="vec2f",
    radial="vec4f",
    radial_divisor="vec4f",
    distortion_limit="f32",  # the slope (a fisheye's angle) up to which the distortion's polynomial holds
)

# Arguments of single dispatches.
SPAN = Struct("Span", first="u32", count="u32")
TABLE = Struct("Table", blocks="u32", buckets="u32")
DIGIT = Struct("Digit", shift="u32", is_last="u32")
ROOM = Struct("Room", entries="u32", area="u32")  # of each view's lists, and of all the boxes, in cells
FINISH = Struct("Finish", background="vec3f", samples="u32")  # how many samples the sums hold

# What comes back.
PROBE = Struct("Probe", colour="vec3f", alpha="f32", opacity="f32", depth="f32")
