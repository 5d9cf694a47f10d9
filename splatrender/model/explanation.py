"""Why a pixel has its colour."""

from dataclasses import dataclass

import numpy as np

from splatrender.settings import Colour


@dataclass(frozen=True, eq=False)
class Explanation:
    """The splats that reach one pixel, front to back, with the alphas that the shaders gave them."""

    rows: np.ndarray  # in the file
    depths: np.ndarray
    opacities: np.ndarray  # at the shot's time
    alphas: np.ndarray
    colours: np.ndarray
    background: Colour | None

    @property
    def transmittances(self) -> np.ndarray:
        """The light that gets as far as each splat and, last, as far as the background."""
        return np.cumprod([1, *(1 - self.alphas)])

    @property
    def weights(self) -> np.ndarray:
        return self.alphas * self.transmittances[:-1]

    def front_to_back(self) -> np.ndarray:
        return self.weights @ self.colours + self.transmittances[-1] * np.array(self.background or (0, 0, 0))

    def back_to_front(self) -> np.ndarray:
        behind = np.array(self.background or (0, 0, 0), float)
        for alpha, colour in zip(self.alphas[::-1], self.colours[::-1], strict=True):
            behind = alpha * colour + (1 - alpha) * behind
        return behind
