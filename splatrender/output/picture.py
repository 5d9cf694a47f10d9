"""What an encoder is given."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from splatrender.model.frame import Frame
from splatrender.output import preview
from splatrender.output.encoders.bands import converted
from splatrender.output.target import Target


@dataclass(frozen=True)
class Picture:
    """One frame on its way into one file."""

    frame: Frame
    target: Target
    pool: Executor  # for work on bands of rows
    depth_range: tuple[float, float] | None = None

    def pixels(self) -> np.ndarray:
        if not self.target.is_depth:
            return self.frame.pixels
        assert self.frame.depth is not None
        if self.target.is_preview and self.depth_range:
            return converted(self.pool, partial(preview.coloured, *self.depth_range), self.frame.depth)
        return self.frame.depth
