"""Values worked on paper. The float64 renderer has to reach them too."""

from dataclasses import replace
from functools import partial
from importlib.resources import files
from math import cos, exp, pi, sin, sqrt

import numpy as np
import pytest
import reference
from pictures import assert_close, axis_camera, cloud, draw, moving, splats, tilted_camera
from pytest import approx

import splatrender
from splatrender.cameras import read_cameras

MIDDLE = (32, 32)
A_QUARTER_LEVEL = 1e-3


@pytest.fixture(params=["reference", "tiles", "quads"])
def paint(request):
    if request.param == "reference":
        return reference.render
    return partial(draw, rasterizer=request.param, depth=True)


def near(value):
    return approx(value, abs=A_QUARTER_LEVEL)


@pytest.mark.parametrize(("view", "colour"), [(0, (0.6, 0, 0.2)), (1, (0.3, 0, 0.5))])
def test_two_films_in_both_orders(paint, view, colour):
    scenes = files("splatrender.scenes")
    camera = read_cameras(scenes / "two_films.json").shots[view].camera
    assert paint(splatrender.load(scenes / "two_films.ply"), camera).pixels[255, 255] == near(colour)


def test_weights_and_remaining_transmittance_add_up_to_one(paint):
    # Red splats put the sum of the weights in one channel; a green background puts what is left in another.
    scene = replace(cloud(), colours=np.tile(np.float32([1, 0, 0]), (300, 1)))
    weights, remaining, _ = paint(scene, tilted_camera(), background=(0, 1, 0)).pixels.T
    assert weights.min() == 0 and weights.max() > 0.99
    assert weights + remaining == near(1)


def test_one_gaussians_falloff(paint):
    # 0.25 units at a distance of 4 and a focal length of 64 are 4 pixels; the low-pass adds 0.3 to 4 squared.
    red = paint(splats((0, 0, 4), scales=0.25, opacities=0.8), axis_camera()).pixels[..., 0]
    for right, down in (0, 0), (1, 0), (0, -4), (-3, 4), (8, 0), (13, 0):
        assert red[32 + down, 32 + right] == near(0.8 * exp(-(right**2 + down**2) / (2 * 16.3)))
    assert red[32, 32 + 13] > 0  # past three standard deviations, but not yet under 1/255
    assert red[32, 32 + 14] == 0


def test_alpha_is_capped_but_colour_is_not(paint):
    scene = splats([(0, 0, 4), (1, 0, 4)], opacities=[1, 0.25], colours=[(1, 1, 1), (3, 8, -1)])
    pixels = paint(scene, axis_camera(), background=(0, 0, 1)).pixels
    assert pixels[MIDDLE] == near((0.99, 0.99, 1))
    assert pixels[32, 48] == near((0.75, 1, 0.75))


def test_antialias_keeps_a_small_splats_light(paint):
    # The splat's own variance is 0.1 square pixels, and 0.4 with the low-pass.
    scene = splats((0, 0, 4), scales=sqrt(0.1) / 16, opacities=0.8, antialias=True)
    assert paint(scene, axis_camera()).pixels[MIDDLE] == near([0.8 * 0.1 / 0.4] * 3)


@pytest.mark.parametrize(("time", "fade"), [(0.5, 1), (0.25, exp(-1)), (0.75, exp(-1)), (0, exp(-4))])
def test_fade_over_time(paint, time, fade):
    scene = moving(splats((0, 0, 4), opacities=0.8), peak_times=0.5, lifetimes=0.25)
    assert paint(scene, axis_camera(), time).pixels[MIDDLE] == near([0.8 * fade] * 3)


def test_cubic_motion_and_spin(paint):
    # After half a unit of time: x = 1/2 + 2/8, y = -2/4, and the quaternion is (2, 0, 0, 2), a quarter turn.
    needle = splats((0, 0, 4), scales=(0.25, 0, 0), rotations=(2, 0, 0, 0))
    scene = moving(needle, peak_times=0.25, paths=[(1, 0, 0), (0, -2, 0), (2, 0, 0)], spins=(0, 0, 0, 4))
    red = paint(scene, axis_camera(), 0.75).pixels[..., 0]
    assert (red[24, 44], red[28, 44], red[24, 48]) == near((0.8, 0.8 * exp(-16 / (2 * 16.3)), 0))


def test_a_half_transparent_splat_four_units_away_has_depth_four(paint):
    depth = paint(splats((0, 0, 4), opacities=0.5), axis_camera()).depth
    assert (depth[MIDDLE], depth[32, 35], depth[0, 0]) == approx((4, 4, 0), rel=1e-5)


def test_depth_is_weighted_as_colour_is(paint):
    depth = paint(splats([(0, 0, 8), (0, 0, 2)], opacities=0.5), axis_camera()).depth
    assert depth[MIDDLE] == near((0.5 * 2 + 0.25 * 8) / 0.75)


LANDINGS = {  # lens, focal length, point, its pixel's offset from the middle, depth
    "perspective": ({}, 64, (1, -0.5, 4), (16, -8), 4),
    "radial": ({"radial": (0.4,)}, 40, (2, 0, 4), (40 * 0.5 * 1.1, 0), 4),
    "tangential": ({"tangential": (0.1, 0.2)}, 40, (2, 0, 4), (40 * (0.5 + 0.2 * 0.75), 40 * 0.1 * 0.25), 4),
    "orthographic": ({"projection": "orthographic"}, 10, (2, -1, 7), (20, -10), 7),
    "fisheye": ({"projection": "fisheye"}, 40 / pi, (3, 4, 0), (12, 16), 5),
    "fisheye-behind": ({"projection": "fisheye"}, 40 / pi, (0, -3, -3), (0, -30), sqrt(18)),
    "fisheye-radial": ({"projection": "fisheye", "radial": (1 / pi**2,)}, 40 / pi, (5, 0, 0), (25, 0), 5),
    "fisheye-prism": (
        {"projection": "fisheye", "tangential": (0.05, 0.1), "prism": (0.1, 0.1, -0.2, -0.1)},
        20,
        (5 * sin(1), 0, 5 * cos(1)),
        (20 * (1 + 0.3 + 0.2), 20 * (0.05 - 0.3)),
        5,
    ),
    "panorama": ({"projection": "equirectangular"}, 32 / pi, (-3, -sqrt(18), -3), (-24, -8), 6),
}


@pytest.mark.parametrize(("lens", "focal", "point", "offset", "depth"), LANDINGS.values(), ids=LANDINGS)
def test_where_a_point_lands(paint, lens, focal, point, offset, depth):
    size = (63, 31) if lens.get("projection") == "equirectangular" else (65, 65)
    picture = paint(splats(point, scales=0.01, opacities=0.8), axis_camera(size, focal, **lens))
    pixel = size[1] // 2 + round(offset[1]), size[0] // 2 + round(offset[0])
    assert picture.pixels[pixel] == near([0.8] * 3)  # only a splat's very centre has its whole opacity
    assert picture.depth[pixel] == approx(depth, rel=1e-5)


def test_a_panorama_has_no_seam(paint):
    # Turning the camera about its vertical only slides the picture sideways, whatever lies across its edge.
    camera = axis_camera((128, 64), 64 / pi, projection="equirectangular")
    turned = replace(camera, world_from_camera=np.diag([-1.0, 1, -1]))
    assert_close(paint(cloud(), turned).pixels, np.roll(paint(cloud(), camera).pixels, 64, axis=1))


@pytest.mark.parametrize(("y", "row"), [(-2, 0), (2, -1)])
def test_a_round_splat_at_a_pole_is_an_even_band(paint, y, row):
    # The outermost row is half a pixel from the pole, and the splat's variance is 4 + 0.3 square pixels.
    camera = axis_camera((128, 64), 64 / pi, projection="equirectangular")
    red = paint(splats((0, y, 0), scales=pi / 16), camera).pixels[..., 0]
    assert red[row] == near(0.8 * exp(-0.25 / (2 * 4.3)))
    assert red[32].max() == 0
