"""One file or one image sequence, and whether it can hold what is asked of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal

from splatrender.errors import UsageError
from splatrender.output import kinds, names
from splatrender.settings import Channel

Layer = Literal["colour"] | Channel

_FASTEST_FPS = 240
_FASTEST_GIF_FPS = 50  # browsers slow anything faster down to 10


@dataclass(frozen=True)
class Target:
    """Where the colour or a pass goes. Making one refuses options that its format does not take."""

    path: Path = field(compare=False)  # what is in the files does not depend on it
    layers: tuple[Layer, ...] = ("colour",)  # only an EXR holds several
    transparent: bool = False
    start_frame: int = 0
    bit_depth: int | None = None
    codec: str | None = None
    crf: int | None = None
    preset: str | None = None

    def __post_init__(self) -> None:
        self._check_name()
        self._check_encoding()
        kind = self.kind
        if self.transparent and (not kind.alpha or self.suffix == ".mp4"):
            instead = (
                ".png, .webp or .exr" if kind.holds == "picture" else ".mov (ProRes), .webm (VP9) or .webp"
            )
            raise self._refusal(f"{kind.label} in {self.suffix} cannot be transparent; use {instead}")
        if self.bit_depth not in (None, *self.bit_depths):
            raise self._refusal(
                f"{kind.label} does not take `bit_depth` {self.bit_depth}; "
                ".png takes 8 or 16, .exr 16 or 32, and .mov (ProRes) 16"
            )

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def kind(self) -> kinds.Kind:
        return kinds.IMAGES.get(self.suffix) or kinds.VIDEOS[self.codec or kinds.CONTAINERS[self.suffix][0]]

    @property
    def bit_depths(self) -> tuple[int, ...]:
        """Those that can be asked for. Of a pass, only a PNG has a choice."""
        return tuple(self.kind.pixel_formats) if "colour" in self.layers or self.kind is kinds.PNG else ()

    @property
    def bits(self) -> int:
        return self.bit_depth or next(iter(self.kind.pixel_formats))

    @property
    def is_sequence(self) -> bool:
        return bool(names.FIELD.search(self.path.name))

    @property
    def is_depth_preview(self) -> bool:
        return self.layers[0] in ("depth", "median_depth") and not (self.kind.numbers or self.bit_depth == 16)

    def is_animation(self, frames: int) -> bool:
        """Whether that many frames would go into one moving picture."""
        holds = self.kind.holds
        return holds == "animation" or (holds == "either" and frames > 1 and not self.is_sequence)

    def encoder(self) -> ModuleType:
        """The module with `write`, for pictures, or `Encoder`, for moving ones."""
        return import_module(f"splatrender.output.encoders.{self.kind.module}")

    def paths(self, view_names: Sequence[str]) -> list[Path]:
        """The file that each frame goes into."""
        if not self.is_sequence:
            return [self.path] * len(view_names)
        folder = self.path.parent
        return [folder / name for name in names.file_names(self.path.name, view_names, self.start_frame)]

    def check_frames(self, sizes: set[tuple[int, int]], frames: int, fps: float) -> None:
        if frames > 1 and not self.is_sequence and not self.is_animation(frames):
            numbered = self.path.with_name(f"{self.path.stem}_%04d{self.path.suffix}")
            video = self.path.with_suffix(".mov" if self.transparent else ".mp4")
            raise self._refusal(f"{frames:,} frames do not fit in one image; use {numbered} or {video}")
        kind = self.kind
        if len(sizes) > 1 and not self.is_sequence:
            raise self._refusal("the views differ in size; give `size`, or use a sequence such as %04d.png")
        fastest = _FASTEST_GIF_FPS if kind is kinds.GIF else _FASTEST_FPS
        if self.is_animation(frames) and not 0.01 <= fps <= fastest:
            raise self._refusal(f"{kind.label} plays 0.01 to {fastest} frames a second; choose another `fps`")
        for width, height in sizes:
            if kind.even and (width % 2 or height % 2):
                even = f"{width + width % 2}x{height + height % 2}"
                raise self._refusal(f"{kind.label} needs an even width and height; use `size` {even}")
            if min(width, height) < kind.smallest or width > kind.largest[0] or height > kind.largest[1]:
                span = "{0}x{0} to {1}x{2}".format(kind.smallest, *kind.largest)
                raise self._refusal(
                    f"{kind.label} holds {span} pixels, not {width}x{height}; use another `size`, or .png"
                )

    def _check_name(self) -> None:
        is_pass = "colour" not in self.layers
        known = [suffix for suffix in (*kinds.IMAGES, *kinds.CONTAINERS) if is_pass or suffix != ".npy"]
        if self.suffix not in known:
            raise self._refusal(f"the name picks the format, so end it in one of {', '.join(known)}")
        if names.FIELD.search(str(self.path.parent)) and not self.path.parent.is_dir():
            raise self._refusal("%04d, #### and {name} belong in the file's own name, as in frames/%04d.png")

    def _check_encoding(self) -> None:
        if self.codec not in (None, *kinds.CODECS):
            raise self._refusal(f"unknown codec {self.codec!r}; use one of {', '.join(kinds.CODECS)}")
        if self.codec and self.codec not in kinds.CONTAINERS.get(self.suffix, ()):
            fitting = " or ".join(
                suffix for suffix, codecs in kinds.CONTAINERS.items() if self.codec in codecs
            )
            raise self._refusal(f"`codec` {self.codec} does not go into {self.suffix}; use {fitting}")
        kind = self.kind
        if self.is_sequence and kind.holds == "animation":
            raise self._refusal(f"{kind.label} holds all frames in one file; drop the pattern, or use .png")
        if kind.crf is None and (self.crf is not None or self.preset):
            raise self._refusal(f"{kind.label} takes no `crf` or `preset`; drop them, or use .mp4 or .webm")
        if self.crf is not None and not 0 <= self.crf <= kind.max_crf:
            raise self._refusal(
                f"`crf` runs from 0 (best) to {kind.max_crf} for {kind.label}, not {self.crf}"
            )
        if self.preset not in (None, *kinds.PRESETS):
            raise self._refusal(f"unknown preset {self.preset!r}; use one of {', '.join(kinds.PRESETS)}")

    def _refusal(self, reason: str) -> UsageError:
        return UsageError(f"{self.path}: {reason}")
