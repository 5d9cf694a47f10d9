"""2DGS and 3DGUT: by hand, against the float64 renderer, and against gsplat's pictures of a real capture."""

from dataclasses import replace
from math import exp
from typing import get_args

import imageio.v3 as iio
import numpy as np
import pytest
import reference
from pictures import (
    ARIA_LENS,
    assert_close,
    assert_matches_reference,
    assert_same,
    axis_camera,
    cloud,
    draw,
    lens_camera,
    splats,
)
from pytest import approx

from splatrender import Renderer, load
from splatrender.cameras import read_cameras
from splatrender.render.device.adapters import open_gpu
from splatrender.settings import Projection

ray_kernels = pytest.mark.parametrize("kernel", ["2dgs", "3dgut"])
painters = pytest.mark.parametrize("paint", [draw, reference.render], ids=["tiles", "reference"])


@painters
def test_a_ray_meets_a_tilted_disc(paint):
    # The disc's first axis runs along (1, 0, 1). The ray (1/8, 0, 1) meets it at x = 4/7, and (-1/8, 0, 1)
    # at x = -4/9; those are sqrt(2) x deviations from its centre.
    disc = splats((0, 0, 4), (1, 1, 0), rotations=(1, 0, -np.tan(np.pi / 8), 0), kernel="2dgs")
    red = paint(disc, axis_camera()).pixels[..., 0]
    assert (red[32, 40], red[32, 24]) == approx((0.8 * exp(-16 / 49), 0.8 * exp(-16 / 81)), abs=1e-3)


@painters
@pytest.mark.parametrize("scales", [(0, 0, 0), (0, 1e-3, 5)])
def test_a_tiny_disc_shows_as_its_screen_filter(paint, scales):
    red = paint(splats((0, 0, 4), scales, kernel="2dgs"), axis_camera()).pixels[..., 0]
    assert red[32, 32:36] == approx((0.8, 0.8 * exp(-1), 0.8 * exp(-4), 0), abs=1e-3)


@painters
def test_a_ray_passes_a_ball(paint):
    # The ray (3/4, 0, 1) passes the centre at 4 * 3/5, which is two deviations.
    red = paint(splats((0, 0, 4), 1.2, kernel="3dgut"), axis_camera(focal=32.0)).pixels[..., 0]
    assert red[32, 32 + 24] == approx(0.8 * exp(-2), abs=1e-3)


@ray_kernels
@pytest.mark.parametrize("projection", get_args(Projection))
def test_every_lens_and_its_depth(kernel, projection):
    scene, camera = replace(cloud(sh_degree=1), kernel=kernel), lens_camera(projection)
    frame, expected = draw(scene, camera, depth=True), reference.render(scene, camera)
    assert_close(frame.pixels, expected.pixels)
    trust = expected.weight / expected.depth.max()
    assert_close(frame.depth * trust, expected.depth * trust)


@ray_kernels
def test_a_distorted_lens_and_motion(rasterizer, kernel):
    camera = replace(lens_camera("perspective"), radial=(-0.2, 0.05), tangential=(0.02, -0.01))
    assert_matches_reference(replace(cloud(dynamic=True), kernel=kernel), camera, 0.4, rasterizer=rasterizer)


@ray_kernels
def test_a_distorted_fisheye(kernel):
    camera = replace(lens_camera("fisheye"), **ARIA_LENS)
    assert_matches_reference(replace(cloud(), kernel=kernel), camera)


@ray_kernels
@pytest.mark.parametrize("unit", [1e-5, 1, 1e5])
def test_large_splats_around_the_eye_in_any_unit(kernel, unit):
    scene = replace(cloud(150, radius=unit, size=0.25 * unit, seed=3), kernel=kernel)
    scene = replace(scene, opacities=scene.opacities / 4)
    assert_matches_reference(scene, axis_camera(focal=30.0, near=0.01 * unit))


@ray_kernels
def test_variants_splits_and_explanations_agree(kernel):
    scene, camera = replace(cloud(3000, size=0.03), kernel=kernel), lens_camera("perspective")
    pixels = draw(scene, camera, variant="radix8").pixels
    assert_same(
        draw(scene, camera, variant="gpu", device=open_gpu().tuned(binding_bytes=1 << 16)).pixels, pixels
    )
    with Renderer(scene) as renderer:
        assert renderer.explain(camera, (50, 33)).front_to_back().clip(0, 1) == approx(
            pixels[33, 50], abs=2e-4
        )


@pytest.mark.parametrize(
    ("kernel", "cameras", "decibels"),
    [("3dgs", "transforms", 65), ("2dgs", "transforms", 55), ("3dgut", "transforms_distorted", 55)],
)
def test_the_fox_against_gsplat(shared, kernel, cameras, decibels):
    fox = shared / "data/fox"
    views = [replace(shot.camera, near=0.2) for shot in read_cameras(fox / f"{cameras}.json").shots[::8]]
    with Renderer(replace(load(fox / kernel / "point_cloud.ply"), kernel=kernel)) as renderer:
        for view, frame in zip(views, renderer.render_many(views), strict=True):
            expected = iio.imread((fox / kernel / view.name).with_suffix(".png"))
            assert_close(frame.rgb, expected, decibels, worst=1)
