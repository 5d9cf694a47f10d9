"""How an image is divided: into regions that are drawn one at a time, cells that have a list, and tiles."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

from splatrender.render.layouts import pieces, round_up

TILE_SIDE = 32
MAX_CELLS_ACROSS = 64
MAX_REGION_SIDE = 4096
CANVAS_PIXEL_BYTES = 16  # in each layer


@dataclass(frozen=True)
class Region:
    corner: tuple[int, int]
    size: tuple[int, int]

    @cached_property
    def cell_side(self) -> int:
        """The least power of two, from a tile's side up, that keeps the cells few enough."""
        return TILE_SIDE << (pieces(max(self.tiles), MAX_CELLS_ACROSS) - 1).bit_length()

    @cached_property
    def canvas(self) -> tuple[int, int]:
        return round_up(self.size[0], TILE_SIDE), round_up(self.size[1], TILE_SIDE)

    @cached_property
    def canvas_pixels(self) -> int:
        return self.canvas[0] * self.canvas[1]

    @cached_property
    def tiles(self) -> tuple[int, int]:
        return pieces(self.size[0], TILE_SIDE), pieces(self.size[1], TILE_SIDE)

    @cached_property
    def cells(self) -> tuple[int, int]:
        return pieces(self.size[0], self.cell_side), pieces(self.size[1], self.cell_side)

    @cached_property
    def cell_count(self) -> int:
        return self.cells[0] * self.cells[1]


@lru_cache(maxsize=8)
def regions(binding_bytes: int, size: tuple[int, int], layers: int) -> list[Region]:
    """As few as fit a binding. They start on tiles of the whole image, so no pixel can tell it was split."""
    most_tiles = binding_bytes // (CANVAS_PIXEL_BYTES * layers * TILE_SIDE**2)
    most_tiles = max(most_tiles, 1)
    across = min(MAX_REGION_SIDE // TILE_SIDE, most_tiles)
    width = _even_share(size[0], across)
    height = _even_share(size[1], min(MAX_REGION_SIDE // TILE_SIDE, most_tiles // (width // TILE_SIDE)))
    return [
        Region((x, y), (min(width, size[0] - x), min(height, size[1] - y)))
        for y, x in product(range(0, size[1], height), range(0, size[0], width))
    ]


def _even_share(pixels: int, most_tiles: int) -> int:
    tiles = pieces(pixels, TILE_SIDE)
    return pieces(tiles, pieces(tiles, most_tiles)) * TILE_SIDE
