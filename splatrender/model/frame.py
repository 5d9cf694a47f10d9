"""A finished picture."""

from dataclasses import dataclass

import numpy as np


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
        return self.pixels[:, :, :3]

    @property
    def alpha(self) -> np.ndarray | None:
        return self.pixels[:, :, 3] if self.pixels.shape[2] == 4 else None
