"""What the user asked to be written, checked before any work is done."""

from dataclasses import dataclass
from pathlib import Path

from splatrender.settings import PixelFormat


@dataclass(frozen=True)
class Output:
    """The output options. Making one refuses whatever cannot work, so make it before loading the scene."""

    path: Path
    depth: Path | None = None
    transparent: bool = False
    bit_depth: int | None = None  # 8 or 16; None, here and below, is the format's default
    codec: str | None = None  # one of CODECS
    crf: int | None = None
    preset: str | None = None  # one of PRESETS
    others: tuple[Path, ...] = ()  # small files that the caller writes after the job; checked with the rest

    @property
    def pixel_format(self) -> PixelFormat:
        """What the renderer should deliver."""
        raise NotImplementedError

    @property
    def one_size(self) -> bool:
        """Whether all frames must have the same size."""
        raise NotImplementedError

    @property
    def even(self) -> bool:
        """Whether width and height must be even."""
        raise NotImplementedError

    def check_count(self, frames: int) -> None:
        """Refuse several frames for the name of one image. A job checks this too, but after loading."""
        raise NotImplementedError

    def warm_up(self) -> None:
        """Start importing the encoders in the background, so that they are ready when frames are."""
        raise NotImplementedError
