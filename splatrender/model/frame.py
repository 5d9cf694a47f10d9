"""A finished picture."""

from dataclasses import dataclass
from os import PathLike

import numpy as np

from splatrender.errors import UsageError


@dataclass(frozen=True, eq=False)
class Frame:
    """Display-encoded (sRGB) pixels, with straight alpha where the background is transparent.

    `pixels` is (height, width, 3 or 4) of uint8, uint16 or float32 from 0 to 1. In the `yuv420` format it
    is (height * 3 / 2, width) uint8 instead: the Y, U and V planes of limited-range BT.709, back to back.
    """

    pixels: np.ndarray
    depth: np.ndarray | None = None  # (height, width) float32 in scene units; 0 where nothing was drawn
    coverage: np.ndarray | None = None  # (height, width) float32: the `alpha` channel, with any background
    normals: np.ndarray | None = None  # (height, width, 3) float32 unit vectors in world axes, or 0
    mattes: dict[str, np.ndarray] | None = None  # by scene: (height, width) float32, its share of each pixel
    features: np.ndarray | None = None  # (height, width, F) float32 weighted sums
    labels: np.ndarray | None = None  # (height, width) int32; -1 where nothing was drawn

    @property
    def rgb(self) -> np.ndarray:
        if self.pixels.ndim != 3:
            raise UsageError("a yuv420 frame has no RGB; choose another `pixel_format`")
        return self.pixels[:, :, :3]

    @property
    def alpha(self) -> np.ndarray | None:
        """In the type of `pixels`. It needs a transparent background, or the channel `alpha`."""
        if self.pixels.shape[2:] == (4,):
            return self.pixels[:, :, 3]
        if self.coverage is None or self.pixels.dtype.kind == "f":
            return self.coverage
        return np.rint(self.coverage.clip(0, 1) * np.iinfo(self.pixels.dtype).max).astype(self.pixels.dtype)

    def save(self, path: str | PathLike[str], bit_depth: int | None = None) -> None:
        """Write the picture in the format that the extension names."""
        from splatrender.output.images import save_image

        save_image(self, path, bit_depth)

    def _repr_png_(self) -> bytes:
        """What Jupyter shows."""
        from splatrender.output.images import png_bytes

        return png_bytes(self)
