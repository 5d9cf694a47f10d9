"""How much may be asked of a device at once, and the shapes of work that suit it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tuning:
    """The defaults suit a discrete GPU. Tests vary the fields, so that small scenes take every path."""

    binding_bytes: int = 1 << 31
    float32_blending: bool = True
    max_views: int = 16  # in one batch
    batch_bytes: int = 3200 << 20  # working memory that several views in one batch may take
    list_entries: int = 1 << 27  # in all the lists of a slab; a cursor in bin.wgsl has 27 bits
    # Summed over the splats of one submission. At 16 instructions a pixel, this is about a second on a slow
    # card, and Windows resets a GPU after two.
    blended_pixels: int = 1 << 35
    longest_list: int = 1 << 22  # that one workgroup may blend
    slab_splats: int = 1 << 19  # from this many in view, a place is drawn in several slabs
    patch_rows: int = 1  # a lane blends this many rows of four pixels, or twice as many in a large image
    job_stride: int = 1  # from one workgroup's job to the next's; see `job_of` in common.wgsl
    block_lanes: int = 256  # that cull and project a block of splats together
    bins_by_lane: bool = False
    host_sort: bool = False  # whether NumPy sorts faster than the device
    uniform_buffers: bool = True
    bounds_checks: bool = True  # whether shaders must keep to their buffers, as the driver does not see to it


DISCRETE = Tuning()
INTEGRATED = replace(DISCRETE, batch_bytes=384 << 20, list_entries=1 << 25, blended_pixels=1 << 32)
SOFTWARE = replace(
    INTEGRATED,
    max_views=1,
    longest_list=1 << 14,  # lavapipe silently ends a lane's loops after 65,535 turns in all
    patch_rows=4,  # a CPU pays dearly for each value that a lane loads, so a lane does more with it
    block_lanes=8,  # one vector, as a CPU runs a workgroup's vectors in turn, even those with nothing to do
    bins_by_lane=True,
    job_stride=251,
    host_sort=True,
    uniform_buffers=False,  # Mesa 22 crashes in some shaders while it specialises them for their uniforms
)
