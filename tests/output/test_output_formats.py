"""Each kind of file, decoded again by another program."""

import os
import zlib

import numpy as np
import pytest
from PIL import Image, ImageSequence
from writing import approach, bar_centres, card, decode, exr_channels, probe, write

from splatrender.output import PRESETS
from splatrender.output.encoders import bands, png

VPX = ("-c:v", "libvpx-vp9")  # FFmpeg's own VP9 decoder ignores alpha


def noise(size, channels=3, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(
        0, np.iinfo(dtype).max + 1, (size[1], size[0], channels), dtype
    )


def write_picture(path, pixels, **options):
    shots = approach(1, pixels.shape[1::-1])
    write(path, shots, draw=lambda *_: pixels, transparent=pixels.shape[2] == 4, **options)


def cards(count, channels=4):
    return np.stack([card((96, 64), number, channels) for number in range(count)])


def pillow_frames(path):
    with Image.open(path) as file:
        frames = [
            (np.array(frame.convert("RGBA")), frame.info["duration"])
            for frame in ImageSequence.Iterator(file)
        ]
        assert file.info["loop"] == 0
    return np.stack([pixels for pixels, _ in frames]), [duration for _, duration in frames]


@pytest.fixture
def thin_bands(monkeypatch):
    monkeypatch.setattr(bands, "_BAND_BYTES", 500)


@pytest.mark.parametrize("size", [(1, 1), (1, 700), (333, 1), (67, 131)])
@pytest.mark.parametrize("channels", [3, 4])
def test_png_is_exact_across_bands(tmp_path, thin_bands, size, channels):
    pixels = noise(size, channels)
    write_picture(tmp_path / "a.PNG", pixels)
    with Image.open(tmp_path / "a.PNG") as file:
        assert np.array_equal(file, pixels) and file.info["srgb"] == 0
    # Pillow stops reading at the last row, so zlib checks the stream's end and its checksum.
    chunks = (tmp_path / "a.PNG").read_bytes()[:-12].split(b"IDAT")
    stream = b"".join(chunk[:-8] for chunk in chunks[1:-1]) + chunks[-1][:-4]
    assert len(zlib.decompress(stream)) == pixels.size + size[1]


@pytest.mark.parametrize(("channels", "pixel_format"), [(3, "rgb48le"), (4, "rgba64le")])
def test_png_keeps_16_bits(tmp_path, thin_bands, channels, pixel_format):
    pixels = noise((37, 21), channels, np.uint16)
    write_picture(tmp_path / "a.png", pixels, bit_depth=16)
    assert np.array_equal(decode(tmp_path / "a.png", (37, 21), pixel_format)[0], pixels)


def test_deflate_does_not_depend_on_memory_addresses():
    data = np.frombuffer(b"\2" + bytes(600) + bytes(range(200)) * 3, np.uint8)
    results, spacers = set(), []
    for _ in range(20_000):
        results.add(png._deflated(data))
        spacers.append(png.zlib.compressobj(0))  # takes the address that the last one had
    assert [zlib.decompressobj(-15).decompress(result) for result in results] == [data.tobytes()]


def test_jpeg_keeps_colours(tmp_path):
    write(tmp_path / "a.jpg")
    assert (
        np.abs(bar_centres(decode(tmp_path / "a.jpg", pixel_format="rgb24")) - bar_centres(cards(1, 3))).max()
        <= 2
    )


@pytest.mark.parametrize(("channels", "pixel_format"), [(3, "rgb24"), (4, "rgba")])
def test_webp_picture_is_lossless(tmp_path, channels, pixel_format):
    pixels = noise((37, 21), channels)
    write_picture(tmp_path / "a.webp", pixels)
    assert np.array_equal(decode(tmp_path / "a.webp", (37, 21), pixel_format)[0], pixels)


def test_exr_is_linear_and_premultiplied(tmp_path):
    write_picture(tmp_path / "a.exr", np.array([[(0.5, 1.0, 0.02, 0.5)]], np.float32))
    channels = exr_channels(tmp_path / "a.exr")
    assert channels["R"].dtype == np.float16
    worked_by_hand = {"R": 0.21404 / 2, "G": 1 / 2, "B": 0.02 / 12.92 / 2, "A": 0.5}
    assert {name: float(plane[0, 0]) for name, plane in channels.items()} == pytest.approx(
        worked_by_hand, 1e-3
    )


@pytest.mark.parametrize("smooth", [True, False])
def test_exr_of_32_bits_across_bands(tmp_path, thin_bands, smooth):
    linear = np.random.default_rng(0).uniform(0.01, 1, (45, 1 if smooth else 31, 3)) * np.ones((1, 31, 1))
    write_picture(tmp_path / "a.exr", (1.055 * linear ** (1 / 2.4) - 0.055).astype(np.float32), bit_depth=32)
    channels = exr_channels(tmp_path / "a.exr")
    assert sorted(channels) == ["B", "G", "R"]
    np.testing.assert_allclose(np.dstack([channels[name] for name in "RGB"]), linear, rtol=1e-5)


def test_depth_as_numbers(tmp_path):
    write(tmp_path / "%d.png", 2, depth=tmp_path / "%d.exr")
    write(tmp_path / "%d.png", 2, depth=tmp_path / "%d.NPY")
    for depth in exr_channels(tmp_path / "1.exr")["Z"], np.load(tmp_path / "1.NPY"):
        assert (depth.dtype, depth.shape) == (np.float32, (64, 96))
        assert (depth[0] == 0).all() and (depth[1:] == 5).all()


def test_depth_preview_has_one_range_for_the_sequence_and_its_parts(tmp_path):
    write(tmp_path / "%d.png", 12, depth=tmp_path / "all/%d.png")
    write(tmp_path / "%d.png", 12, depth=tmp_path / "part/%d.png", frame_range=(5, 6))
    assert (tmp_path / "part/5.png").read_bytes() == (tmp_path / "all/5.png").read_bytes()
    previews = np.stack([np.array(Image.open(tmp_path / f"all/{number}.png")) for number in range(12)])
    assert not previews[:, 0].any()
    assert (np.diff(previews[:, 9, 9] @ (0.2126, 0.7152, 0.0722)) < 0).all()

    write(tmp_path / "%d.png", 12, depth=tmp_path / "depth.mp4", crf=10)
    video = decode(tmp_path / "depth.mp4", pixel_format="rgb24")
    assert np.abs(bar_centres(video) - bar_centres(previews)).max() <= 3


@pytest.mark.parametrize(
    ("name", "codec", "codec_name", "pixel_format"),
    [
        ("a.mp4", None, "h264", "yuv420p"),
        ("a.MP4", "h265", "hevc", "yuv420p"),
        ("a.mp4", "av1", "av1", "yuv420p"),
        ("a.mp4", "vp9", "vp9", "yuv420p"),
        ("a.webm", None, "vp9", "yuv420p"),
        ("a.webm", "av1", "av1", "yuv420p"),
        ("a.mov", None, "prores", "yuv422p10le"),
        ("a.mov", "h264", "h264", "yuv420p"),
        ("a: é.mkv" if os.name == "posix" else "é.mkv", None, "h264", "yuv420p"),
    ],
)
def test_video_is_tagged_and_keeps_its_colours(tmp_path, capfd, name, codec, codec_name, pixel_format):
    write(tmp_path / name, 7, codec=codec, fps=29.97)
    assert capfd.readouterr() == ("", "")
    stream = probe(tmp_path / name)
    assert (stream["codec_name"], stream["pix_fmt"], stream["color_range"]) == (
        codec_name,
        pixel_format,
        "tv",
    )
    tags = [stream[key] for key in ("color_space", "color_primaries", "color_transfer")]
    assert tags == ["bt709", "bt709", "iec61966-2-1"] and "side_data_list" not in stream
    assert stream["r_frame_rate"] == "30000/1001"
    frames = decode(tmp_path / name, pixel_format="rgb24")
    assert len(frames) == 7
    assert np.abs(bar_centres(frames) - bar_centres(cards(7, 3))).max() <= 3


def test_mp4_starts_fast_and_has_the_stated_defaults(tmp_path):
    write(tmp_path / "a.mp4", 30)
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    assert all(
        setting in data for setting in (b" crf=18.0 ", b" subme=7 ", b" ref=1 ", b" sliced_threads=0 ")
    )
    stream = probe(tmp_path / "a.mp4")
    assert (stream["chroma_location"], float(stream["duration"]), stream["profile"]) == ("center", 1, "High")


@pytest.mark.parametrize("codec", ["h264", "h265", "vp9", "av1"])
def test_crf_and_preset_reach_the_encoder(tmp_path, codec):
    def encoded(**options):
        write(tmp_path / "a.mkv", 2, draw=lambda size, *_: noise(size) // 4, codec=codec, **options)
        return (tmp_path / "a.mkv").read_bytes()

    fast = encoded(crf=10, preset=PRESETS[0])
    assert fast == encoded(crf=10, preset=PRESETS[0]) != encoded(crf=10, preset="slow")
    assert len(encoded(crf=0, preset=PRESETS[0])) > len(fast) > len(encoded(crf=45, preset=PRESETS[0]))


@pytest.mark.parametrize(("name", "decoder"), [("a.mov", ()), ("a.webm", VPX), ("a.mkv", VPX)])
def test_transparent_video(tmp_path, name, decoder):
    write(tmp_path / name, 4, transparent=True, codec="vp9" if decoder else None)
    frames = decode(tmp_path / name, decoder=decoder)
    assert len(frames) == 4
    assert np.abs(bar_centres(frames) - bar_centres(cards(4))).max() <= 3
    assert name != "a.mov" or probe(tmp_path / name)["profile"] == "4444"


@pytest.mark.parametrize(
    ("codec", "size"),
    [("h264", (2, 2)), ("h265", (16, 16)), ("vp9", (2, 2)), ("av1", (64, 64)), ("prores", (2, 2))],
)
def test_smallest_video(tmp_path, codec, size):
    write(tmp_path / "a.mkv", approach(2, size), codec=codec)
    assert len(decode(tmp_path / "a.mkv", size)) == 2


def test_gif_loops_in_time_with_true_colours(tmp_path):
    write(tmp_path / "a.gif", 6)
    assert np.array_equal(decode(tmp_path / "a.gif", pixel_format="rgb24"), cards(6, 3))
    assert pillow_frames(tmp_path / "a.gif")[1] == [30, 40, 30, 30, 40, 30]


def test_gif_has_no_bands_and_a_flat_background(tmp_path):
    y, x = np.mgrid[:128, :128]
    pixels = np.dstack([2 * x, 2 * y, 255 - x - y]).astype(np.uint8)
    pixels[:32] = 131, 60, 157
    write_picture(tmp_path / "a.gif", pixels)
    error = decode(tmp_path / "a.gif", (128, 128), "rgb24")[0] - pixels.astype(float)
    assert not error[:32].any()
    assert np.sqrt(np.mean(error.reshape(32, 4, 32, 4, 3).mean((1, 3)) ** 2)) < 1.5


@pytest.mark.parametrize("transparent", [False, True])
def test_animated_webp(tmp_path, transparent):
    write(tmp_path / "a.webp", 6, transparent=transparent)
    frames, durations = pillow_frames(tmp_path / "a.webp")
    assert durations == [33, 34, 33, 33, 34, 33]
    expected = cards(6)
    assert (frames[..., 3] == (expected[..., 3] if transparent else 255)).all()
    seen = bar_centres(frames)[..., 3] > 0
    assert np.abs(bar_centres(frames) - bar_centres(expected))[seen, :3].max() <= 3
