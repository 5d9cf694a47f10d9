"""Depth, normals and mattes as files, single images from the library, and panoramas."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import OpenEXR
import pytest
from PIL import Image
from writing import approach, card, decode, exr_channels, listing, probe, write

from splatrender import Camera, Frame, Shot, SplatError


def test_depth_of_16_bits_is_thousandths(tmp_path):
    far, notes = Shot(Camera.look_at((0, 0, -65.6), (0, 0, 0), size=(96, 64))), []
    options = {"depth": tmp_path / "d%d.png", "bit_depth": 16, "depth_mode": "median", "notes": notes}
    write(tmp_path / "%d.jpg", [*approach(1), far], **options)
    with Image.open(tmp_path / "d0.png") as file:
        assert file.mode == "I;16" and "srgb" not in file.info
        assert np.array(file)[:2, 0].tolist() == [0, 5000]
    assert not np.array(Image.open(tmp_path / "d1.png")).any()
    assert len(notes) == 1 and "over 65.535" in notes[0]


def test_passes_that_name_one_exr_are_its_layers(tmp_path):
    path = tmp_path / "a.exr"
    write(path, depth=path, normals=tmp_path / "x/../a.exr", mattes=path, transparent=True)
    channels = exr_channels(path)
    assert listing(tmp_path) == ["a.exr"] and {channels.pop(name).dtype.name for name in "RGBA"} == {
        "float16"
    }
    assert {name: plane[9, 9] for name, plane in channels.items()} == pytest.approx(
        {
            "Z": 4,
            "normal.X": 0.6,
            "normal.Y": 0,
            "normal.Z": -0.8,
            "matte_room.A": 0.25,
            "matte_a_vase__.A": 0.75,
        }
    )
    write(tmp_path / "a.png", depth=path, normals=path)
    assert sorted(exr_channels(path)) == ["Z", "normal.X", "normal.Y", "normal.Z"]


def test_normals_and_mattes_as_numbers_and_as_colours(tmp_path):
    write(tmp_path / "a.png", normals=tmp_path / "n.npy", mattes=tmp_path / "m.npy")
    assert np.load(tmp_path / "n.npy")[9, 9] == pytest.approx([0.6, 0, -0.8])
    assert np.load(tmp_path / "m.npy")[9, 9].tolist() == [0.25, 0.75]
    write(tmp_path / "a.png", normals=tmp_path / "n.png", mattes=tmp_path / "m.mp4")
    assert np.array(Image.open(tmp_path / "n.png"))[:2, 0].tolist() == [[0, 0, 0], [204, 128, 25]]
    assert np.abs(decode(tmp_path / "m.mp4", pixel_format="rgb24")[0, 9, 9] - [64, 191, 0]).max() <= 3


@pytest.mark.parametrize(
    ("projection", "ndc"), [("perspective", (0.5625, 0.25)), ("orthographic", (0.75, -0.5))]
)
def test_the_camera_is_in_the_header(tmp_path, projection, ndc):
    """From (5, 0, 0) toward the origin with +Z up, +Y is to the right. The point is 4 on, 1 right, 2 up."""
    camera = Camera.look_at((5, 0, 0), (0, 0, 0), up=(0, 0, 1), size=(128, 64), fov_y_degrees=90)
    write(tmp_path / "a.exr", [Shot(replace(camera, projection=projection))])
    header = OpenEXR.File(str(tmp_path / "a.exr"), header_only=True).header()
    assert (1, 1, 2, 1) @ header["worldToCamera"] == pytest.approx([1, 2, 4, 1])
    x, y, _, w = (1, 1, 2, 1) @ header["worldToNDC"]
    assert (x / w, y / w) == pytest.approx(ndc) and header["cameraProjection"] == projection


@pytest.mark.parametrize("suffix", ["png", "JPG", "webp", "gif"])
@pytest.mark.parametrize(("dtype", "scale"), [("uint8", 1), ("uint16", 257), ("float32", 1 / 255)])
def test_a_frame_saves_itself(tmp_path, suffix, dtype, scale):
    pixels = card((96, 64), 0)
    Frame(pixels.astype(dtype) * scale).save(f"{tmp_path}/new/a.{suffix}")
    saved = np.array(Image.open(tmp_path / f"new/a.{suffix}").convert("RGB"), int)
    assert np.abs(saved - pixels).max() <= 2 * (suffix == "JPG")


def test_a_saved_exr_has_the_frames_passes(tmp_path):
    frame = Frame(np.full((2, 3, 4), 255, np.uint8), depth=np.full((2, 3), 7, np.float32))
    frame.save(tmp_path / "a.exr")
    found = {name: plane[0, 0] for name, plane in exr_channels(tmp_path / "a.exr").items()}
    assert found == {"R": 1, "G": 1, "B": 1, "A": 1, "Z": 7}
    frame.save(tmp_path / "a.png")
    assert frame._repr_png_() == (tmp_path / "a.png").read_bytes()
    for name in "a.jpg", "a.txt", "%d.png":
        with pytest.raises(SplatError):
            frame.save(tmp_path / name)


def panoramas(count):
    return [Shot(Camera.look_at((0, 0, -4), (0, 0, 0), size=(128, 64), projection="equirectangular"))] * count


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", None),
        ("a.mp4", "h265"),
        ("a.mp4", "av1"),
        ("a.mov", None),
        ("a.mov", "h264"),
        ("a.webm", None),
        ("a.mkv", None),
    ],
)
def test_an_equirectangular_video_is_spherical(tmp_path, name, codec):
    write(tmp_path / name, panoramas(3), codec=codec)
    stream = probe(tmp_path / name)
    assert "equirectangular" in [data.get("projection") for data in stream["side_data_list"]]
    assert not {"title", "name"} & stream["tags"].keys() and len(decode(tmp_path / name, (128, 64))) == 3
    data = (tmp_path / name).read_bytes()
    assert b"<GSpherical:Spherical>true" in data and (b"sv3d" in data) == name.endswith(("mp4", "mov"))


def test_an_equirectangular_jpeg_is_a_photo_sphere(tmp_path):
    write(tmp_path / "a.jpg", panoramas(1))
    description = ElementTree.fromstring(Image.open(tmp_path / "a.jpg").info["xmp"])[0][0]
    facts = {
        fact.tag.removeprefix("{http://ns.google.com/photos/1.0/panorama/}"): fact.text
        for fact in description
    }
    assert (facts["ProjectionType"], facts["FullPanoWidthPixels"]) == ("equirectangular", "128")
    write(tmp_path / "a.jpg")
    assert "xmp" not in Image.open(tmp_path / "a.jpg").info
