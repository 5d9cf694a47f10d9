"""How an image is divided: into regions that are drawn one at a time, cells that have a list, and tiles."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

from splatrender.render.device.tuning import Tuning
from splatrender.render.layouts import pieces, round_up

CANVAS_STEP = 32  # regions start on multiples of this, and their canvases are padded to one
MAX_CELLS_ACROSS = 64
MAX_REGION_SIDE = 4096
CANVAS_PIXEL_BYTES = 16  # in each layer
LARGE_IMAGE_SIDE = 2048  # past this, splats are large enough for patches of twice the height


@dataclass(frozen=True)
class Region:
    corner: tuple[int, int]
    size: tuple[int, int]
    patch_rows: int = 1

    @property
    def tile(self) -> tuple[int, int]:
        return 16, 8 * self.patch_rows  # TILE_SIZE in common.wgsl

    @cached_property
    def cell_side(self) -> int:
        """The least power of two that holds a tile and keeps the cells few enough."""
        return max(*self.tile, 1 << (pieces(max(self.size), MAX_CELLS_ACROSS) - 1).bit_length())

    @cached_property
    def canvas(self) -> tuple[int, int]:
        return round_up(self.size[0], CANVAS_STEP), round_up(self.size[1], CANVAS_STEP)

    @cached_property
    def canvas_pixels(self) -> int:
        return self.canvas[0] * self.canvas[1]

    @cached_property
    def cells(self) -> tuple[int, int]:
        return pieces(self.size[0], self.cell_side), pieces(self.size[1], self.cell_side)

    @cached_property
    def cell_count(self) -> int:
        return self.cells[0] * self.cells[1]

    def groups(self, width: int, height: int) -> tuple[int, int]:
        """How many workgroups cover the canvas, if each takes this many pixels."""
        return self.canvas[0] // width, self.canvas[1] // height


@lru_cache(maxsize=8)
def regions(tuning: Tuning, size: tuple[int, int], layers: int) -> list[Region]:
    """As few as fit a binding. They start on tiles of the whole image, so no pixel can tell it was split."""
    patch_rows = min(tuning.patch_rows * (2 if max(size) > LARGE_IMAGE_SIDE else 1), 4)
    most_squares = max(tuning.binding_bytes // (CANVAS_PIXEL_BYTES * layers * CANVAS_STEP**2), 1)
    width = _even_share(size[0], most_squares)
    height = _even_share(size[1], most_squares // (width // CANVAS_STEP))
    return [
        Region((x, y), (min(width, size[0] - x), min(height, size[1] - y)), patch_rows)
        for y, x in product(range(0, size[1], height), range(0, size[0], width))
    ]


def _even_share(pixels: int, most_steps: int) -> int:
    steps = pieces(pixels, CANVAS_STEP)
    return pieces(steps, pieces(steps, min(most_steps, MAX_REGION_SIDE // CANVAS_STEP))) * CANVAS_STEP
