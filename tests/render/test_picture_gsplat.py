"""Real scenes against gsplat's pictures, which catch a convention that both our renderers got wrong."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import imageio.v3 as iio
import numpy as np
import pytest
import reference
from pictures import assert_close, axis_camera, draw, splats

import splatrender
from splatrender import Shot
from splatrender.cameras import read_cameras
from splatrender.render.device.adapters import open_gpu

TIME_OF_VIEW = {10: 0.1, 50: 0.5, 95: 0.9}
FIELD = pytest.param(
    "field",
    marks=pytest.mark.skipif(
        not os.environ.get("SPLATRENDER_TEST_FIELD"), reason="912 MB; set SPLATRENDER_TEST_FIELD=1 to run it"
    ),
)


@pytest.fixture(scope="module")
def plain_ply(shared, tmp_path_factory):
    """Gives a benchmark scene's PLY by name, written on first use, with its camera file beside it."""
    folder = tmp_path_factory.mktemp("scenes")

    @cache
    def build(name):
        subprocess.run([sys.executable, shared / "tools/make_scenes.py", folder, name], check=True)
        return folder / f"{name}.ply"

    yield build
    for path in folder.iterdir():
        path.unlink()


@pytest.fixture
def check(shared, plain_ply):
    def against_gsplat(scene, name, decibels, views=TIME_OF_VIEW, suffix="", **settings):
        orbit = read_cameras(plain_ply(name).with_suffix(".orbit.json")).shots
        cameras = [replace(orbit[view].camera.resized((640, 360)), near=0.2) for view in views]
        shots = [Shot(camera, TIME_OF_VIEW[view]) for camera, view in zip(cameras, views, strict=True)]
        with splatrender.Renderer(scene, **settings) as renderer:
            for view, frame in zip(views, renderer.render_many(shots), strict=True):
                expected = iio.imread(shared / f"data/expected/{name}_{view:03d}{suffix}.png")
                # No bound on one pixel: splats a rounding error apart in depth may swap.
                assert_close(frame.rgb, expected, decibels, worst=1)

    return against_gsplat


@pytest.mark.parametrize("name", ["skull", "kitchen", "playbot", FIELD])
def test_plain_ply(check, plain_ply, rasterizer, name):
    check(splatrender.load(plain_ply(name)), name, 67, rasterizer=rasterizer)


@pytest.mark.parametrize("name", ["skull", "kitchen", "playbot"])
def test_quads_without_float32_blending(check, plain_ply, name):
    gpu = open_gpu().tuned(float32_blending=False)
    check(splatrender.load(plain_ply(name)), name, 48, rasterizer="quads", device=gpu)


@pytest.mark.parametrize(
    ("name", "path"),
    [("skull", "static/skull_sh3.sog"), ("playbot", "static/playbot"), ("kitchen", "dynamic/kitchen.splatv")],
)
def test_compact_files_opened_directly(check, shared, name, path):
    check(splatrender.load(shared / "data" / path), name, 55)


def test_antialiased(check, plain_ply):
    check(splatrender.load(plain_ply("skull"), antialias=True), "skull", 55, [50], "_antialiased")


@pytest.fixture
def four_splats(shared):
    """The scene, its camera, and gsplat's premultiplied float picture."""
    data = (shared / "data/expected/brush_gsplat_tiny_case.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    arrays = {
        name: np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in json.loads(data[8:start]).items()
    }
    scene = splats(
        arrays["means"],
        np.exp(arrays["scales"]),
        1 / (1 + np.exp(-arrays["opacities"])),
        0.5 + arrays["coeffs"][:, 0] / (2 * np.sqrt(np.pi)),
        arrays["quats"],
        sh=arrays["coeffs"][:, 1:].astype(np.float16),
    )
    camera = replace(axis_camera((123, 82), 61.5), position=np.array([0.123, 0.456, -8]))
    return scene, camera, arrays["out_img"]


def test_four_splats(four_splats, rasterizer):
    scene, camera, expected = four_splats
    assert_close(draw(scene, camera, rasterizer=rasterizer).pixels, expected[..., :3].clip(0, 1), 80)
    assert_close(draw(scene, camera, background=None, rasterizer=rasterizer).alpha, expected[..., 3], 80)


def test_four_splats_in_the_float64_renderer(four_splats):
    scene, camera, expected = four_splats
    picture = reference.render(scene, camera)
    assert_close(np.dstack([picture.pixels, picture.weight]), expected.clip(0, 1), 90)
