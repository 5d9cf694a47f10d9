"""Frames that overflow lists, outlast loops or exhaust float32, against the float64 renderer."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from pictures import (
    assert_close,
    assert_matches_reference,
    axis_camera,
    cloud,
    draw,
    moving,
    splats,
    tilted_camera,
)

BLUE = (0.0, 0.25, 1.0)


@pytest.fixture(scope="module")
def crowded_tile():
    """Half a million faint splats on one tile's left side. Only the farthest thousand reach its right."""
    rng, count = np.random.default_rng(0), 500_000
    depths = np.linspace(2, 4, count)
    pixels = rng.uniform((-4, -4), (-1, 4), (count, 2))
    pixels[-1000:, 0] += 5
    means = np.column_stack([pixels * depths[:, None] / 64, depths])
    scene = splats(rng.permutation(means), 0.01, rng.uniform(0.004, 0.02, count), rng.random((count, 3)))
    camera = axis_camera((8, 8))
    return scene, camera, reference.render(scene, camera).pixels


def test_half_a_million_faint_splats_on_one_tile(rasterizer, crowded_tile):
    scene, camera, expected = crowded_tile
    assert expected[:, -1].min() > 0.02
    assert_close(draw(scene, camera, rasterizer=rasterizer).pixels, expected)


def one_busy_pixel(decoder):
    """Splats that all fall on one pixel, but for a few throughout the order that fall beside it."""
    scene, camera = cloud(40_000, decoder=decoder), axis_camera((4, 4))
    depths = np.linspace(2, 4, len(scene))
    offsets = np.where(np.arange(len(scene)) % 200 == 199, -0.5, -1.5) * depths / 64
    placed = splats(np.column_stack([offsets, offsets, depths]), scales=0, opacities=0.01)
    return replace(moving(placed), colours=scene.colours, decoder=scene.decoder), camera


@pytest.mark.parametrize("decoder", [None, "sandwichnoactss"])
def test_no_splat_is_lost_from_a_long_list(decoder):
    # Neighbouring pixels stay clear, so no early stop shortens the loop that lavapipe would cut silently.
    assert_matches_reference(*one_busy_pixel(decoder), depth=bool(decoder), rasterizer="tiles")


def veils(opacity):
    scene = cloud(10_000, radius=0.3)
    return replace(scene, scales=scene.scales * 50 + 5, opacities=scene.opacities * opacity)


def test_ten_thousand_splats_that_each_cover_the_screen(rasterizer):
    scene = veils(0.005)  # most are near the alpha cut, so that a pixel takes thousands to fill
    assert_matches_reference(scene, tilted_camera(size=(48, 32)), rasterizer=rasterizer)


def test_ten_thousand_splats_that_each_cover_a_large_screen():
    scene, camera = veils(0.5), tilted_camera(size=(1280, 720))
    # Pixel 20 + 40 i of the large picture has the same ray as pixel i of this one.
    focal, principal = np.divide(camera.focal, 40), (np.array(camera.principal) - 0.5) / 40
    coarse = replace(camera, size=(32, 18), focal=tuple(focal), principal=tuple(principal))
    expected = reference.render(replace(scene, low_pass=0.3 / 40**2), coarse).pixels
    assert_close(draw(scene, camera, rasterizer="tiles").pixels[20::40, 20::40], expected)


def test_a_camera_inside_splats(rasterizer):
    means = [(0, 0, 0), (0, 0, 0.005), (0.001, 0, 0.011), (0.3, 0.1, 0.02), (0, 0.1, 0.3), (0.2, 0, 3)]
    colours = np.random.default_rng(0).random((6, 3))
    scene = splats(means, (2, 0.3, 1), 0.4, colours, rotations=(4, 1, -1, 2))
    assert_matches_reference(scene, axis_camera(), rasterizer=rasterizer)


@pytest.mark.parametrize("length", [1, 30, 1000])
def test_needles(rasterizer, length):
    scene = cloud(40)
    scene.scales[:] = length, 1e-6, 1e-6
    assert_matches_reference(scene, tilted_camera(), rasterizer=rasterizer)


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_coordinates_near_a_million(rasterizer, precision, dynamic):
    scene, camera, origin = cloud(dynamic=dynamic), tilted_camera(), np.array([1.2e6, -0.9e6, 1e6 + 0.3])
    scene = replace(scene, means=(scene.means + origin).astype(precision))
    camera = replace(camera, position=camera.position + origin)
    assert_matches_reference(scene, camera, 0.5, rasterizer=rasterizer)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_scene_in_very_small_or_very_large_units(unit):
    scene, camera = cloud(radius=unit, size=0.08 * unit), tilted_camera()
    assert_matches_reference(scene, replace(camera, position=camera.position * unit, near=0.01 * unit))


NOTHING = {
    "no-splats": splats([]),
    "behind": splats([(0, 0, -1), (0, 0, 0)]),
    "beside": splats((50, 0, 2)),
    "too-faint": splats((0, 0, 2), opacities=0.0039),
}


@pytest.mark.parametrize("variant", ["gpu", "radix8"])
@pytest.mark.parametrize("scene", NOTHING.values(), ids=NOTHING)
def test_no_visible_splat_leaves_the_background(rasterizer, variant, scene):
    frame = draw(scene, axis_camera(), background=BLUE, depth=True, variant=variant, rasterizer=rasterizer)
    assert frame.pixels.shape == (65, 65, 3)
    assert (frame.pixels == BLUE).all()
    assert (frame.depth == 0).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (20_000, 1)], ids=str)
def test_thin_pictures(rasterizer, size):
    camera = tilted_camera(size=size, focal=(size[0], size[1]))
    assert_matches_reference(cloud(100), camera, rasterizer=rasterizer)
