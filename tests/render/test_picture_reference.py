"""Both rasterizers against the float64 renderer, feature by feature."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import reference
from pictures import (
    ARIA_LENS,
    assert_close,
    assert_matches_reference,
    axis_camera,
    cloud,
    draw,
    lens_camera,
    premultiplied,
    splats,
    tilted_camera,
)

from splatrender.model.scene import DecoderForm
from splatrender.settings import Projection

every_lens = pytest.mark.parametrize("projection", get_args(Projection))


@pytest.mark.parametrize("degree", range(4))
def test_spherical_harmonics(rasterizer, degree):
    assert_matches_reference(cloud(seed=degree, sh_degree=degree), tilted_camera(), rasterizer=rasterizer)


@pytest.mark.parametrize("time", [0, 0.37, 0.98])
def test_motion(rasterizer, time):
    assert_matches_reference(cloud(dynamic=True), tilted_camera(), time, rasterizer=rasterizer)


def test_harmonics_are_seen_from_where_a_splat_has_moved_to(rasterizer):
    scene = replace(cloud(dynamic=True, sh_degree=1), clamp_colours=True)
    assert_matches_reference(scene, tilted_camera(), 0.9, rasterizer=rasterizer)


@pytest.mark.parametrize(("antialias", "low_pass"), [(True, 0.3), (True, 0.1), (False, 0.1), (False, 0.0)])
def test_low_pass_and_antialias(rasterizer, antialias, low_pass):
    scene = replace(cloud(size=0.04), antialias=antialias, low_pass=low_pass)
    assert_matches_reference(scene, tilted_camera(), rasterizer=rasterizer)


def test_zero_scales_and_odd_quaternions(rasterizer):
    scene = cloud()
    scene.scales[0::3, 0] = scene.scales[0::5, 1] = scene.scales[0::2, 2] = 0
    scene.rotations[0::4] = 0
    scene.rotations[1::4] *= 1e-6
    scene.rotations[2::4] *= 1e6
    assert_matches_reference(scene, tilted_camera(), rasterizer=rasterizer)


def test_background_colour(rasterizer):
    assert_matches_reference(cloud(), tilted_camera(), background=(0.2, 0.5, 1), rasterizer=rasterizer)


def test_transparent_background_has_straight_alpha(rasterizer):
    actual = draw(cloud(), tilted_camera(), background=None, rasterizer=rasterizer).pixels
    expected = reference.render(cloud(), tilted_camera(), background=None).pixels
    assert_close(premultiplied(actual), premultiplied(expected))


@pytest.mark.parametrize(("pixel_format", "levels"), [("uint8", 255), ("uint16", 65535)])
def test_integer_pixels_are_the_float_ones_rounded(pixel_format, levels):
    pixels = draw(cloud(), tilted_camera(), pixel_format=pixel_format).pixels
    assert pixels.dtype == pixel_format
    assert np.abs(pixels - draw(cloud(), tilted_camera()).pixels.astype(float) * levels).max() < 0.51


@pytest.mark.parametrize("form", get_args(DecoderForm))
def test_stg_full(rasterizer, form):
    assert_matches_reference(cloud(decoder=form), tilted_camera(), 0.3, rasterizer=rasterizer)


@pytest.mark.parametrize("background", [(0.1, 0.2, 0.3), None], ids=["colour", "transparent"])
@pytest.mark.parametrize("form", get_args(DecoderForm))
def test_stg_full_on_another_background(form, background):
    assert_matches_reference(cloud(decoder=form), tilted_camera(), 0.3, background=background)


@every_lens
def test_stg_full_takes_its_rays_from_the_lens(projection):
    assert_matches_reference(cloud(decoder="sandwich"), lens_camera(projection), 0.3)


@every_lens
def test_lenses_and_their_depth(rasterizer, projection):
    scene, camera = cloud(size=0.05, sh_degree=1), lens_camera(projection)
    frame = draw(scene, camera, depth=True, rasterizer=rasterizer)
    expected = reference.render(scene, camera)
    assert_close(frame.pixels, expected.pixels)
    # Depth is as uncertain as its pixel is faint.
    trust = expected.weight / expected.depth.max()
    assert_close(frame.depth * trust, expected.depth * trust)
    assert np.mean((frame.depth == 0) != (expected.weight == 0)) < 0.001


@every_lens
def test_off_centre_principal_point(rasterizer, projection):
    camera = replace(
        lens_camera(projection), principal=(23.25, 33.5 if projection == "equirectangular" else 48)
    )
    assert_matches_reference(cloud(size=0.05, sh_degree=1), camera, rasterizer=rasterizer)


@every_lens
def test_near_plane(projection):
    camera = lens_camera(projection)
    camera = replace(camera, near=np.linalg.norm(camera.position) + 0.3)
    assert_matches_reference(cloud(size=0.05, sh_degree=1), camera)


def test_large_splats_beside_the_view_have_a_clamped_jacobian(rasterizer):
    means = [(3, 0, 2), (-3, 0.5, 2.1), (0, 4, 2.2), (0.5, -3, 2.3)]
    scene = splats(means, scales=(0.8, 0.8, 1.5), colours=[(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)])
    assert_matches_reference(scene, replace(axis_camera(), principal=(20, 40)), rasterizer=rasterizer)


DISTORTIONS = {
    "barrel": ("perspective", {"radial": (-0.2,)}),
    "opencv": ("perspective", {"radial": (0.2, -0.1), "tangential": (0.03, -0.02)}),
    "rational": ("perspective", {"radial": (0.3, 0.2, -0.3, 0.1, -0.2, 0.5), "tangential": (-0.01, 0.02)}),
    "fisheye": ("fisheye", {"radial": (0.03, -0.004, 0.0005, 0.00002)}),
    "aria": ("fisheye", ARIA_LENS),
}


@pytest.mark.parametrize(("projection", "terms"), DISTORTIONS.values(), ids=DISTORTIONS)
def test_distortion(rasterizer, projection, terms):
    camera = replace(lens_camera(projection), **terms)
    assert_matches_reference(cloud(radius=0.9, size=0.05), camera, rasterizer=rasterizer)


def test_panorama_at_its_poles_and_edge(rasterizer):
    means = [(0.01, -2, 0.02), (0.2, 2.1, -0.1), (0, 0.3, -2.2), (0.1, -0.9, -1.9), (-0.05, 1, -2.3)]
    scene = splats(means, scales=(0.5, 0.15, 0.25), rotations=(3, 1, 2, -1), colours=(1, 0.6, 0.3))
    camera = axis_camera((128, 64), 64 / np.pi, projection="equirectangular")
    assert_matches_reference(scene, camera, rasterizer=rasterizer)


def test_fisheye_on_its_axis_and_behind_itself(rasterizer):
    angles = np.array([0, 1e-6, 1e-3, np.pi / 2, 2.5, 2.95, 3.05, np.pi])
    means = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)]) * np.arange(2, 10)[:, None]
    scene = splats(means, scales=(0.4, 0.2, 0.3), opacities=0.5)
    assert_matches_reference(scene, axis_camera(focal=10, projection="fisheye"), rasterizer=rasterizer)
