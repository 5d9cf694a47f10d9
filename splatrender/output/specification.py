"""What the user asked to be written, checked before any work is done."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from splatrender.output import files, kinds
from splatrender.output.target import Target
from splatrender.settings import PixelFormat


@dataclass(frozen=True)
class Output:
    """The output options. Making one refuses whatever cannot work, so make it before loading the scene."""

    path: Path
    depth: Path | None = None
    transparent: bool = False
    bit_depth: int | None = None  # 8, 16 or 32; None, here and below, is the format's default
    codec: str | None = None  # one of CODECS
    crf: int | None = None
    preset: str | None = None  # one of PRESETS
    others: tuple[Path, ...] = ()  # small files that the caller writes after the job; checked with the rest

    def __post_init__(self) -> None:
        for path in filter(None, (self.path, self.depth, *self.others)):
            files.check_writable(path)
        files.check_distinct([*(target.path for target in self.targets), *self.others])

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """The colour, then the depth. Video options go to the first video, and to one of the same format."""
        paths = [self.path, self.depth] if self.depth else [self.path]
        suffixes = [path.suffix.lower() for path in paths]
        video = next((suffix for suffix in suffixes if suffix in kinds.CONTAINERS), suffixes[0])
        encodings = [(self.codec, self.crf, self.preset) if suffix == video else () for suffix in suffixes]
        colour = Target(self.path, False, self.transparent, self.bit_depth, *encodings[0])
        return (colour, Target(self.depth, True, False, None, *encodings[1])) if self.depth else (colour,)

    @property
    def pixel_format(self) -> PixelFormat:
        """What the renderer should deliver."""
        colour = self.targets[0]
        if colour.kind.module == "video" and colour.bits == 8 and not self.transparent:
            return "yuv420"
        return colour.kind.pixel_formats[colour.bits]

    @property
    def one_size(self) -> bool:
        """Whether all frames must have the same size."""
        return not all(target.is_sequence for target in self.targets)

    @property
    def even(self) -> bool:
        """Whether width and height must be even."""
        return any(target.kind.even for target in self.targets)

    def warm_up(self) -> None:
        """Start importing the encoders in the background, so that they are ready when frames are."""
        threading.Thread(target=self._import_encoders, name="warm-up").start()

    def _import_encoders(self) -> None:
        with suppress(ImportError):  # the job runs into it again, and reports it
            for target in self.targets:
                target.encoder()
