"""Motion blur, depth of field and supersampling, against lengths and levels worked on paper."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from pictures import assert_close, axis_camera, cloud, draw, moving, splats, tilted_camera
from pytest import approx
from reference import encoded, linear

import splatrender
from splatrender import Sampling, Shot

DOT = splats((0, 0, 4), scales=0.04, opacities=0.9)  # 16 pixels to the unit in `axis_camera`


def exposed(scene, shot, sampling, **settings):
    with splatrender.Renderer(scene, pixel_format="float32", sampling=sampling, **settings) as renderer:
        (frame,) = renderer.render_many([shot])
    return frame


def moments(frame):
    """A frame's total light, that light's centre (x, y), and its variance along x and y."""
    light = linear(frame.pixels[..., 0]).ravel()
    places = reference.pixel_centres(axis_camera())
    centre = np.average(places, axis=0, weights=light)
    return light.sum(), centre, np.average((places - centre) ** 2, axis=0, weights=light)


def blur_of(frame):
    """How far a blur has moved DOT and how much variance it has added. It must add and lose no light."""
    (light, centre, variance), (sharp_light, sharp_centre, sharp_variance) = map(
        moments, (frame, draw(DOT, axis_camera()))
    )
    assert light == approx(sharp_light, rel=0.06)  # the sharp dot is itself sampled at only a few pixels
    return centre - sharp_centre, variance - sharp_variance


SLID = replace(axis_camera(), position=np.array([-3.0, 0, 0]))
STREAKS = {
    "scene": (moving(DOT, paths=[(6, 0, 0), (0, 0, 0), (0, 0, 0)]), Shot(axis_camera(), 0.5)),
    "camera": (DOT, Shot(SLID)),
}


@pytest.mark.parametrize(("scene", "following"), STREAKS.values(), ids=STREAKS)
def test_streak_length(rasterizer, scene, following):
    # 3 units a frame for half a frame are 24 pixels. An even streak of length L has variance L^2 / 12.
    shot = Shot(axis_camera(), 0, following)
    shift, variance = blur_of(exposed(scene, shot, Sampling(64, shutter=0.5), rasterizer=rasterizer))
    assert shift == approx((12, 0), abs=0.1)
    assert np.sqrt(12 * variance[0]) == approx(24, abs=0.2)
    assert variance[1] == approx(0, abs=0.05)


@pytest.mark.parametrize(("focus", "diameter"), [(2, 32), (8, 16)])
def test_blur_circle_diameter(rasterizer, focus, diameter):
    # focal * aperture * |1/focus - 1/depth|. An even disc of diameter D has variance D^2 / 16 each way.
    sampling = Sampling(64, aperture=2, focus=focus)
    shift, variance = blur_of(exposed(DOT, Shot(axis_camera()), sampling, rasterizer=rasterizer))
    assert shift == approx((0, 0), abs=0.1)
    assert 4 * np.sqrt(variance.mean()) == approx(diameter, rel=0.02)
    assert variance[0] == approx(variance[1], rel=0.1)


def test_the_cameras_own_focus_stays_sharp():
    film = splats((0.5, 0.25, 4), scales=(0.1, 0.2, 0))
    blurred = draw(film, axis_camera(focus=4), sampling=Sampling(16, aperture=0.5))
    assert_close(blurred.pixels, reference.render(film, axis_camera()).pixels)


def flash(**settings):
    """The middle pixel of two samples, at times 0.25 and 0.75, of a white splat that shows in only one."""
    scene = moving(splats((0, 0, 4), opacities=1), peak_times=0.25, lifetimes=0.01)
    return exposed(scene, Shot(axis_camera(), 0, Shot(axis_camera(), 1)), Sampling(2, shutter=1), **settings)


def test_blur_is_averaged_in_linear_light(rasterizer):
    # 0.99 is 0.9774 in linear light, and half of that is encoded as 0.7279. A plain mean would be 0.495.
    assert flash(rasterizer=rasterizer).pixels[32, 32] == approx([0.7279] * 3, abs=1e-3)


def test_blur_thins_alpha_but_neither_colour_nor_depth():
    frame = flash(background=None, depth=True)
    assert frame.pixels[32, 32] == approx((1, 1, 1, 0.495), abs=1e-3)
    assert frame.depth[32, 32] == approx(4, rel=1e-5)


def test_supersampling_keeps_a_small_splats_size():
    # Drawn three times as large and shrunk, a point would keep only a ninth of its low-pass of 0.3.
    point = splats((0, 0, 4), scales=0, opacities=0.5, colours=0.08)  # too dark for the sRGB curve to bend
    light, centre, variance = moments(draw(point, axis_camera(), sampling=Sampling(supersample=3)))
    assert linear(0.04) * 2 * np.pi * 0.3 == approx(light, rel=0.02)
    assert centre == approx((32.5, 32.5), abs=0.01)
    assert variance == approx([0.3 + 2 / 27] * 2, abs=0.02)


@pytest.mark.parametrize("antialias", [False, True])
def test_supersampling_is_the_mean_of_the_picture_across_each_pixel(rasterizer, antialias):
    scene, camera = replace(cloud(size=0.04), antialias=antialias), tilted_camera()
    shifts = [(x, y) for x in (-0.25, 0.25) for y in (-0.25, 0.25)]
    views = [replace(camera, principal=tuple(np.add(camera.principal, shift))) for shift in shifts]
    expected = encoded(np.mean([linear(reference.render(scene, view).pixels) for view in views], axis=0))
    assert_close(
        draw(scene, camera, sampling=Sampling(supersample=2), rasterizer=rasterizer).pixels, expected
    )
