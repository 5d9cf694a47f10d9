"""What each file format and codec can hold."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from splatrender.limits import MAX_IMAGE_SIDE
from splatrender.settings import PixelFormat


@dataclass(frozen=True, eq=False)
class Kind:
    """An image format or a video codec."""

    label: str
    module: str  # the one in this package that encodes it
    holds: Literal["picture", "animation", "either"]
    alpha: bool = False
    # What the renderer delivers for each bit depth. The first is the default.
    pixel_formats: dict[int, PixelFormat] = field(default_factory=lambda: {8: "uint8"})
    numbers: bool = False  # whether a pass is stored as floats instead of as colours
    even: bool = False
    smallest: int = 1
    largest: tuple[int, int] = (MAX_IMAGE_SIDE, MAX_IMAGE_SIDE)
    crf: int | None = None  # the default, for a codec that takes `crf` and `preset`
    max_crf: int = 51


PNG = Kind("PNG", "png", "picture", alpha=True, pixel_formats={8: "uint8", 16: "uint16"})
JPEG = Kind("JPEG", "jpeg", "picture", largest=(65500, 65500))
WEBP = Kind("WebP", "webp", "either", alpha=True, largest=(16383, 16383))
EXR = Kind("EXR", "exr", "picture", alpha=True, pixel_formats={16: "float32", 32: "float32"}, numbers=True)
NPY = Kind("NPY", "npy", "picture", numbers=True)
GIF = Kind("GIF", "gif", "animation")

_LARGEST_VIDEO = (16384, 8704)
H264 = Kind("H.264", "video", "animation", even=True, largest=_LARGEST_VIDEO, crf=18)
H265 = Kind("H.265", "video", "animation", even=True, smallest=16, largest=_LARGEST_VIDEO, crf=20)
VP9 = Kind("VP9", "video", "animation", alpha=True, even=True, largest=_LARGEST_VIDEO, crf=24, max_crf=63)
AV1 = Kind("AV1", "video", "animation", even=True, smallest=64, largest=_LARGEST_VIDEO, crf=24, max_crf=63)
PRORES = Kind(
    "ProRes",
    "video",
    "animation",
    alpha=True,
    pixel_formats={16: "uint16"},
    even=True,
    largest=_LARGEST_VIDEO,
)

IMAGES = {".png": PNG, ".jpg": JPEG, ".jpeg": JPEG, ".webp": WEBP, ".exr": EXR, ".npy": NPY, ".gif": GIF}
VIDEOS = {"h264": H264, "h265": H265, "vp9": VP9, "av1": AV1, "prores": PRORES}
CONTAINERS = {  # the first codec is the default
    ".mp4": ("h264", "h265", "vp9", "av1"),
    ".mov": ("prores", "h264", "h265"),
    ".webm": ("vp9", "av1"),
    ".mkv": ("h264", "h265", "vp9", "av1", "prores"),
}
CODECS = tuple(VIDEOS)
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")


def exact_rate(fps: float) -> Fraction:
    """23.976 (or 23.98), 29.97, 59.94 and their doubles are short for NTSC's 24000/1001 and so on."""
    ntsc = (Fraction(1000 * whole, 1001) for whole in (24, 30, 48, 60, 120, 240))
    return next((rate for rate in ntsc if abs(rate - fps) < 0.005), Fraction(fps).limit_denominator(1001))
