"""The choices that shape a render. Imports nothing heavy, so that the command line can list them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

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
        channels = (self.channels,) if isinstance(self.channels, str) else tuple(dict.fromkeys(self.channels))
        vars(self).update(channels=channels, background=_background(self.background))
        given: list[tuple[str, str, Any]] = [
            ("variant", self.variant, Variant),
            ("rasterizer", self.rasterizer, Rasterizer),
        ]
        given += [
            ("pixel_format", self.pixel_format, PixelFormat),
            *(("channel", c, Channel) for c in channels),
        ]
        for name, value, kind in given:
            if value not in get_args(kind):
                raise UsageError(f"unknown {name} {value!r}; use one of {', '.join(get_args(kind))}")
        if not isinstance(self.sampling, Sampling):
            raise UsageError(
                f"`sampling` must be a Sampling, such as Sampling(samples=8), not {self.sampling!r}"
            )
        if self.background is None and self.pixel_format == "yuv420":
            raise UsageError("yuv420 has no alpha; give a background, or another pixel_format")
        if "median_depth" in channels and "depth" in channels:
            raise UsageError('a frame has one depth; ask for the channel "depth" or "median_depth", not both')
        if "median_depth" in channels and self.rasterizer == "quads":
            raise UsageError(
                "quads blends back to front, so it cannot find the median depth; use `rasterizer` tiles"
            )

    def chosen_for(self, trained_on: Colour, software: bool) -> Self:
        """With each `auto` replaced: by the scene's own background, and by what is fastest on the adapter."""
        return replace(
            self,
            background=trained_on if isinstance(self.background, str) else self.background,
            variant=("packed" if software else "gpu") if self.variant == "auto" else self.variant,
            rasterizer="tiles" if self.rasterizer == "auto" else self.rasterizer,
        )


def _background(value: Any) -> Background:
    if value is None:
        return None
    if isinstance(value, str) and value == "auto":
        return "auto"
    with suppress(TypeError, ValueError):
        red, green, blue = map(float, () if isinstance(value, str) else value)
        if all(0 <= level <= 1 for level in (red, green, blue)):
            return red, green, blue
    raise UsageError(f"the background must be three numbers from 0 to 1, or None, not {value!r}")
