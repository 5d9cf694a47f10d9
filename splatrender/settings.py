"""The choices that shape a render. Imports nothing heavy, so that the command line can list them."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

from splatrender.errors import UsageError

Variant = Literal["auto", "gpu", "radix8", "radix11", "comparison", "packed"]
Rasterizer = Literal["auto", "tiles", "quads"]
Projection = Literal["perspective", "orthographic", "fisheye", "equirectangular"]
Kernel = Literal["3dgs", "2dgs", "3dgut"]
Channel = Literal["depth", "median_depth", "alpha", "normals", "mattes"]
PixelFormat = Literal["uint8", "uint16", "float32", "yuv420"]
DecoderForm = Literal["sandwich", "sandwichnoact", "sandwichnoactss"]
Colour = tuple[float, float, float]
Background = Colour | Literal["auto"] | None  # `auto` is what the scene was trained on; None is transparent

VARIANTS: tuple[Variant, ...] = get_args(Variant)[1:]


@dataclass(frozen=True)
class Sampling:
    """How many pictures are averaged into one frame, and how they differ."""

    samples: int = 1
    shutter: float = 0.0  # the fraction of a frame's interval that the shutter is open, from the frame's time
    aperture: float = 0.0  # the lens's diameter in scene units
    focus: float | None = None  # the distance that stays sharp; by default the camera's own
    supersample: int = 1  # each pixel is sampled on a grid of this many points each way
    smooth_order: bool = False  # whether each picture is sorted along a slightly different direction


@dataclass(frozen=True)
class Settings:
    """A `Renderer`'s keyword arguments, as one value that a job can carry to another machine."""

    variant: Variant = "auto"
    rasterizer: Rasterizer = "auto"
    background: Background = "auto"
    pixel_format: PixelFormat = "uint8"
    channels: tuple[Channel, ...] = ()  # what a frame carries beside its colour
    sampling: Sampling = Sampling()

    def __post_init__(self) -> None:
        for name, kind in ("variant", Variant), ("rasterizer", Rasterizer), ("pixel_format", PixelFormat):
            if getattr(self, name) not in get_args(kind):
                raise UsageError(
                    f"unknown {name} {getattr(self, name)!r}; use one of {', '.join(get_args(kind))}"
                )
        if not _is_background(self.background):
            raise UsageError(
                f"the background must be three numbers from 0 to 1, or None, not {self.background!r}"
            )
        if self.background is None and self.pixel_format == "yuv420":
            raise UsageError("yuv420 has no alpha; give a background, or another pixel_format")

    def chosen_for(self, trained_on: Colour, software: bool) -> Self:
        """With each `auto` replaced: by the scene's own background, and by what is fastest on the adapter."""
        return replace(
            self,
            background=trained_on if isinstance(self.background, str) else self.background,
            variant=("packed" if software else "gpu") if self.variant == "auto" else self.variant,
            rasterizer="tiles" if self.rasterizer == "auto" else self.rasterizer,
        )


def _is_background(value: Background) -> bool:
    if isinstance(value, str):
        return value == "auto"
    return value is None or (len(value) == 3 and all(0 <= level <= 1 for level in value))
