"""What the encoders of moving pictures have in common."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np


class Animation(ABC):
    """An open video, GIF or WebP. Each module has its own `Encoder(draft, target, size, fps, panorama)`."""

    @abstractmethod
    def prepare(self, pixels: np.ndarray, number: int) -> Any:
        """The work on a frame that needs no other frame. Called on many threads at once."""

    @abstractmethod
    def append(self, prepared: Any) -> None:
        """Add the next frame. Called in order."""

    @abstractmethod
    def finish(self) -> None:
        """Write what follows the last frame."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the file, finished or not. May be called twice."""


class Flipbook(Animation):
    """Frames that are each encoded alone and then put back to back, so that none is kept in memory."""

    def __init__(self, draft: Path, header: bytes, fps: float) -> None:
        self.fps = fps
        self.file = draft.open("wb")
        self.file.write(header)

    def duration(self, number: int, ticks_per_second: int) -> int:
        """How many whole ticks a frame lasts, such that rounding does not add up."""
        ticks = ticks_per_second / self.fps
        return round((number + 1) * ticks) - round(number * ticks)

    def append(self, prepared: bytes) -> None:
        self.file.write(prepared)

    def close(self) -> None:
        self.file.close()
