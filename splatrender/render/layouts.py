"""Every struct that Python and WGSL share, written once: each gives a NumPy dtype and a WGSL declaration."""

from typing import Any

import numpy as np

# WGSL type: NumPy format, alignment. A matrix is stored by columns, each padded to four numbers.
_TYPES = {
    "f32": ("<f4", 4),
    "u32": ("<u4", 4),
    "atomic<u32>": ("<u4", 4),
    "vec2f": ("(2,)<f4", 8),
    "vec2u": ("(2,)<u4", 8),
    "vec4u": ("(4,)<u4", 16),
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
        self.size = round_up(end, 16)  # as an element of a uniform array must be
        self._offsets = dict(zip(fields, offsets, strict=True))
        self.dtype = np.dtype(
            {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": self.size}
        )
        members = ", ".join(f"{field}: {kind}" for field, kind in fields.items())
        self.wgsl = f"struct {name} {{ @align(16) {members} }}"
        STRUCTS[name] = self

    def array(self, length: int, /, **columns: Any) -> np.ndarray:
        rows = np.zeros(length, self.dtype)
        for field, values in columns.items():
            rows[field] = values
        return rows

    def word_of(self, field: str) -> int:
        return self._offsets[field] // 4

    def __call__(self, **values: Any) -> bytes:
        return self.array(1, **values).tobytes()


def word(value: int) -> bytes:
    """An argument that is one `u32`."""
    return value.to_bytes(4, "little")


# The scene, beside each splat's bounding sphere. Whole vectors load fastest, so `scale` ends in the opacity.
SPLAT = Struct("StoredSplat", rotation="vec4f", scale="vec4f", colour="vec4f")
# A block's means lie within `spread` of its centre, and none of its splats reaches further than `reach`.
BLOCK = Struct("Block", centre="vec3f", spread="f32", reach="f32")
MOTION = Struct(
    "Motion",
    velocity="vec3f",
    peak_time="f32",
    acceleration="vec3f",
    fade_rate="f32",
    jerk="vec3f",
    spin="vec4f",
)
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
    background="vec3f",
    samples="u32",  # that are averaged into a frame
    blocks="u32",  # of rows, in all parts
    slabs="u32",
    starts_stride="u32",  # from one slab's starts of blocks to the next's
    slabs_stride="u32",  # and from one slab's `SLAB`s to the next's
    slots="u32",  # how many survivors a view's slab has room for
    entries="u32",  # and how many entries in its lists
    area="u32",  # the most cells that a slab's boxes may cover, in all views
)
VIEW = Struct(
    "View",
    world_from_camera="mat3x3f",
    position="vec3f",
    near="f32",
    focal="vec2f",
    principal="vec2f",
    jacobian_bounds="vec4f",  # the lowest and the highest slopes at which a perspective Jacobian is taken
    lens_offset="vec2f",
    order_tilt="vec2f",
    inverse_focus="f32",
    sample="u32",  # its number among its frame's
    tangential="vec2f",
    radial="vec4f",
    more_radial="vec4f",  # the terms of the gain's divisor, or a fisheye's k5 and k6
    prism="vec4f",
    distortion_limit="f32",  # the slope (a fisheye's angle) up to which the distortion's polynomial holds
    slab_start="u32",  # the sort key at which its first slab starts
    rows="vec2u",  # the first and past-the-last row to draw
    slab_ends="vec4u",  # the key at which each slab ends; the last is repeated
)
# One scene as one view sees it.
PLACEMENT = Struct(
    "Placement",
    camera_from_scene="mat3x3f",
    eye="vec3f",  # from the uploaded scene's origin, rounded to float32
    time="f32",
    shift="vec3f",  # in camera space: what that rounding lost
    opacity="f32",
    scale="f32",
)
# What the stages find in a view's slab: the cull's survivors and their keys, those that show, and their
# lists. It starts as zeros, so the nearest key is found as the greatest with its bits inverted.
_SLAB_FIELDS = ("survivors", "inverted_nearest", "furthest", "visible", "entries", "longest")
SLAB = Struct("Slab", **dict.fromkeys(_SLAB_FIELDS, "u32"))
ATOMIC_SLAB = Struct("AtomicSlab", **dict.fromkeys(_SLAB_FIELDS, "atomic<u32>"))

# Arguments of single dispatches.
PART = Struct("Part", first_row="u32", rows="u32", first_block="u32", instance="u32", low_pass="f32")
STEP = Struct("Step", slab="u32", resumes="u32", is_last="u32")  # `resumes` if nearer slabs came before
SPAN = Struct("Span", first="u32", count="u32")
TABLE = Struct("Table", blocks="u32", buckets="u32", total_word="u32", largest_word="u32")
DIGIT = Struct("Digit", number="u32", passes="u32")

# What comes back.
PROBE = Struct("Probe", colour="vec3f", alpha="f32", opacity="f32", depth="f32")
