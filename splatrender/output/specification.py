"""What the user asked to be written, checked before any work is done."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

from splatrender.errors import UsageError
from splatrender.output import files, kinds
from splatrender.output.target import Layer, Target
from splatrender.settings import Channel, PixelFormat, Settings

DEPTH_MODES: dict[str, Channel] = {"expected": "depth", "median": "median_depth"}
PASSES = ("depth", "normals", "mattes")  # each is a field of an Output, an option, and a channel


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
    normals: Path | None = None
    mattes: Path | None = None
    depth_mode: str | None = None  # one of DEPTH_MODES
    start_frame: int = 0  # the first frame's number, in the names of files and in a job's `frame_range`

    def __post_init__(self) -> None:
        if self.depth_mode and (self.depth_mode not in DEPTH_MODES or not self.depth):
            raise UsageError(f"`depth_mode` is {' or '.join(DEPTH_MODES)}, and needs `depth` to name a file")
        if not 0 <= self.start_frame < 10**9:
            raise UsageError(f"`start_frame` runs from 0 to 999,999,999, not {self.start_frame}")
        for path in (*self._layers.values(), *self.others):
            files.check_writable(path)
        files.check_distinct([*(target.path for target in self.targets), *self.others])

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """One for each file, the colour's first. Passes that name the same EXR are its layers.

        Video options go to the first video, and to others of its format. `bit_depth` goes wherever it fits.
        """
        by_file: dict[str, tuple[Layer, ...]] = {}
        for layer, path in self._layers.items():
            key = files.place(path) if path.suffix.lower() == ".exr" else layer
            by_file[key] = (*by_file.get(key, ()), layer)
        suffixes = [path.suffix.lower() for path in self._layers.values()]
        video = next((suffix for suffix in suffixes if suffix in kinds.CONTAINERS), suffixes[0])
        targets = []
        for layers in by_file.values():
            path, transparent = self._layers[layers[0]], self.transparent and "colour" in layers
            encoding = (self.codec, self.crf, self.preset) if path.suffix.lower() == video else ()
            targets.append(Target(path, layers, transparent, self.start_frame, None, *encoding))
        # Where it fits nowhere, the colour gets it, and refuses it.
        taking = [target for target in targets if self.bit_depth in target.bit_depths] or targets[:1]
        return tuple(replace(each, bit_depth=self.bit_depth) if each in taking else each for each in targets)

    def completed(self, settings: Settings) -> Settings:
        """With the pixel format and the channels that these files need."""
        channels = tuple(layer for layer in self._layers if layer != "colour")
        return replace(settings, pixel_format=self.pixel_format, channels=channels)

    @property
    def pixel_format(self) -> PixelFormat:
        """The form in which the renderer should deliver the colour."""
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

    @property
    def _layers(self) -> dict[Layer, Path]:
        depth = DEPTH_MODES[self.depth_mode or "expected"]
        passes = {cast(Layer, depth if name == "depth" else name): getattr(self, name) for name in PASSES}
        return {"colour": self.path, **{layer: path for layer, path in passes.items() if path}}

    def _import_encoders(self) -> None:
        with suppress(ImportError):  # the job runs into it again, and reports it
            for target in self.targets:
                target.encoder()
