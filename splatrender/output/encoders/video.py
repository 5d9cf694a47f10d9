"""Video through PyAV: sRGB colour in BT.709's matrix, and tagged as such."""

import os
import threading
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from splatrender.output import kinds
from splatrender.output.encoders import spherical
from splatrender.output.encoders.animation import Animation
from splatrender.output.target import Target
from splatrender.parallel import CORES

_MUXERS = {".mp4": "mp4", ".mov": "mov", ".webm": "webm", ".mkv": "matroska"}
_RGB_FORMATS = {(1, 3): "rgb24", (1, 4): "rgba", (2, 3): "rgb48le", (2, 4): "rgba64le"}  # by bytes, channels
_PRORES_422_HQ, _PRORES_4444 = "3", "4"
_PRORES_TAGS = slice(22, 24)  # where a frame's header has its primaries and transfer
# FFmpeg's numbers, which older versions of PyAV have no names for.
_BT709_PRIMARIES, _SRGB_TRANSFER = 1, 13
_AREA_AND_ACCURATE_ROUNDING = 0x20 | 0x40000
# x264 gives its look-ahead few threads by default, and on many cores the encoding threads then wait for it.
_X264_THREADS = f"lookahead-threads={min(max(CORES * 3 // 4, 1), 12)}"
# Rendered frames move smoothly and have no noise or flicker, so more reference frames, weighted prediction, a
# wider search and a longer look-ahead gain little. This is `medium`'s quality and size in 2/3 of its time.
X264_DEFAULT = f"{_X264_THREADS}:ref=1:weightp=0:me=dia:rc-lookahead=20:sync-lookahead=20"
# The other encoders' speeds, in the order of kinds.PRESETS. From 5 up, VP9 gains only in its realtime mode.
_VP9_SPEEDS, _VP9_REALTIME = (8, 8, 7, 7, 6, 5, 3, 1, 0), 5
_AV1_SPEEDS = (13, 12, 11, 10, 9, 8, 6, 4, 2)


class Encoder(Animation):
    def __init__(
        self, draft: Path, target: Target, size: tuple[int, int], fps: float, panorama: bool
    ) -> None:
        os.environ.setdefault("SVT_LOG", "0")  # the AV1 encoder has no other way to be quiet
        name, self.pixel_format, options = _codec(target)
        self.kind = target.kind
        muxer = _MUXERS[target.suffix]
        streamed = muxer in ("mp4", "mov") and target.kind is not kinds.PRORES
        flags = {"movflags": "+faststart"} if streamed else {}
        self.draft, self.panorama, self.matroska = draft, panorama, muxer in ("matroska", "webm")
        if panorama and self.matroska:
            flags = {"write_crc32": "0"}  # the track is edited afterwards
        # Without bitexact, Matroska gives each file a random identifier.
        self.container = av.open(str(draft), "w", muxer, container_options={"fflags": "+bitexact", **flags})
        self.stream = cast(av.VideoStream, self.container.add_stream(name, kinds.exact_rate(fps), options))
        if panorama:
            self.stream.metadata.update(spherical.track_metadata(self.matroska))
        codec = self.stream.codec_context
        codec.width, codec.height = size
        codec.pix_fmt = self.pixel_format
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = _BT709_PRIMARIES, _SRGB_TRANSFER
        codec.thread_type = "FRAME"  # PyAV's default, slices, is slower and compresses worse
        codec.thread_count = 0  # as many as the encoder can use
        if target.kind is kinds.H265 and muxer != "matroska":
            codec.codec_tag = "hvc1"  # Apple's players refuse the default tag
        self.container.start_encoding()
        self.local = threading.local()

    def prepare(self, pixels: np.ndarray, number: int) -> av.VideoFrame:
        pixels = np.ascontiguousarray(pixels)
        if pixels.ndim == 3:
            frame = self._converted(pixels)
        elif len(pixels) % 6:  # without a copy, PyAV 15 mistakes a height that 4 does not divide
            frame = av.VideoFrame.from_ndarray(pixels, "yuv420p")
        else:
            frame = av.VideoFrame.from_numpy_buffer(pixels, "yuv420p")
        frame.colorspace, frame.color_range = Colorspace.ITU709, ColorRange.MPEG
        frame.pts = number
        return frame

    def append(self, prepared: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(prepared):
            if self.kind is kinds.PRORES:  # each frame has tags too, and FFmpeg will not write sRGB there
                memoryview(packet)[_PRORES_TAGS] = bytes([_BT709_PRIMARIES, _SRGB_TRANSFER])
            self.container.mux(packet)

    def finish(self) -> None:
        self.append(None)
        self.close()
        if self.panorama:
            spherical.mark_video(self.draft, self.matroska)

    def close(self) -> None:
        self.container.close()

    def _converted(self, pixels: np.ndarray) -> av.VideoFrame:
        reformatter = vars(self.local).setdefault("reformatter", VideoReformatter())
        return reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(pixels, _RGB_FORMATS[pixels.itemsize, pixels.shape[2]]),
            format=self.pixel_format,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=_AREA_AND_ACCURATE_ROUNDING,
        )


def _codec(target: Target) -> tuple[str, str, dict[str, str]]:
    """FFmpeg's name for the encoder, its pixel format, and its options."""
    kind = target.kind
    if kind is kinds.PRORES:
        pixel_format, profile = (
            ("yuva444p10le", _PRORES_4444) if target.transparent else ("yuv422p10le", _PRORES_422_HQ)
        )
        return "prores_aw", pixel_format, {"profile": profile, "vendor": "apl0"}
    preset = target.preset or "medium"
    speed = kinds.PRESETS.index(preset)
    crf = kind.crf if target.crf is None else target.crf
    if kind is kinds.AV1:
        crf = crf or 1  # FFmpeg takes 0 to mean its default
    mode = "realtime" if _VP9_SPEEDS[speed] >= _VP9_REALTIME else "good"
    name, options = {
        kinds.H264: (
            "libx264",
            {"preset": preset, "x264-params": _X264_THREADS if target.preset else X264_DEFAULT},
        ),
        kinds.H265: ("libx265", {"preset": preset, "x265-params": "log-level=none"}),
        kinds.VP9: ("libvpx-vp9", {"cpu-used": str(_VP9_SPEEDS[speed]), "deadline": mode, "row-mt": "1"}),
        kinds.AV1: ("libsvtav1", {"preset": str(_AV1_SPEEDS[speed])}),
    }[kind]
    options |= {"crf": str(crf), "chroma_sample_location": "center"}
    return name, "yuva420p" if target.transparent else "yuv420p", options
