"""Culling, by the frustum and behind opaque pixels, saves work and changes no bit of a picture."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from pictures import assert_matches_reference, assert_same, axis_camera, cloud, draw, lens_camera, splats

from splatrender import Renderer
from splatrender.render import pipeline
from splatrender.render.device.adapters import open_gpu
from splatrender.render.slabs import Range


def place(count=6000):
    """A cloud all round the origin, and an opaque wall, with a gap, in front of most of it."""
    scene = cloud(count, radius=4, size=0.04)
    wall = np.random.default_rng(1).uniform((-0.8, -0.8, 0.9), (0.3, 0.8, 1), (count // 20, 3))
    scene.means[::20], scene.scales[::20], scene.opacities[::20] = wall, 0.12, 1
    return scene


@pytest.fixture
def loads(monkeypatch):
    """What each slab that is drawn turns out to need."""
    found, loads_of = [], pipeline.loads_of
    monkeypatch.setattr(pipeline, "loads_of", lambda *reports: found.extend(new := loads_of(*reports)) or new)
    return found


@pytest.mark.parametrize("variant", ["gpu", "packed"])
def test_hidden_splats_are_never_sorted_and_no_pixel_changes(both_shapes, loads, variant):
    scene, camera = place(), axis_camera((200, 150), 150.0)
    whole = draw(scene, camera, variant=variant, depth=True)
    culled = draw(scene, camera, variant=variant, depth=True, device=open_gpu().tuned(slab_splats=1))
    assert_same(culled.pixels, whole.pixels)
    assert_same(culled.depth, whole.depth)
    everything, *slabs = (load.visible for load in loads)
    assert len(slabs) > 1 and sum(slabs) < 0.8 * everything
    assert loads[0].survivors < len(scene) / 3


@pytest.mark.parametrize("projection", ["orthographic", "fisheye", "equirectangular"])
def test_slabs_under_every_lens(projection):
    scene, camera = place(), lens_camera(projection)
    assert_same(
        draw(scene, camera, device=open_gpu().tuned(slab_splats=1)).pixels, draw(scene, camera).pixels
    )


def test_views_with_one_slab_and_with_several_share_a_batch():
    scene, inside = place(), axis_camera((200, 150), 150.0)
    cameras = [replace(inside, position=np.array([0, 0, z])) for z in (0, -20, 0.5, 30)]
    with Renderer(
        scene, pixel_format="float32", device=open_gpu().tuned(slab_splats=1, max_views=16)
    ) as renderer:
        for frame, camera in zip(renderer.render_many(cameras), cameras, strict=True):
            assert_same(frame.pixels, draw(scene, camera).pixels)


def test_the_order_has_the_hidden_splats_too():
    scene, camera = place(), axis_camera()
    with Renderer(scene) as whole, Renderer(scene, device=open_gpu().tuned(slab_splats=1)) as sliced:
        assert sliced.order(camera).tolist() == whole.order(camera).tolist()


def test_more_tied_splats_than_a_binding_holds_are_split_by_row():
    scene = cloud(9000, size=0.02)
    scene.means[:, 2] = 2
    gpu = open_gpu().tuned(binding_bytes=1 << 16)
    assert_same(
        draw(scene, axis_camera(focal=40.0), device=gpu).pixels, draw(scene, axis_camera(focal=40.0)).pixels
    )


def test_a_split_range_is_covered_once():
    random = np.random.default_rng(0)
    for nearest, span, ways in random.integers((1, 1, 2), (1 << 30, 40, 50), (200, 3)).tolist():
        pieces = Range().split(nearest, nearest + span, 100, ways)
        assert (pieces[0].near, pieces[-1].far) == (nearest, nearest + span + 1) and len(pieces) > 1
        assert all(first.near < first.far == second.near for first, second in pairwise(pieces))


@pytest.mark.parametrize("k1", [1e-7, -0.05, -0.3, 0.3])
def test_large_splats_around_a_distorted_view(k1):
    scene, camera = cloud(400, radius=2, size=0.2), axis_camera((96, 54), 70.0)
    scene = replace(scene, opacities=scene.opacities / 3)
    assert_matches_reference(scene, replace(camera, radial=(k1,)))


@pytest.mark.parametrize("projection", ["perspective", "fisheye"])
@pytest.mark.parametrize(
    "term", [{"radial": (1e-7,)}, {"radial": (0, 0, 0, -1e-9)}, {"tangential": (0, 1e-7)}], ids=str
)
def test_a_faint_distortion_is_a_faint_change(projection, term):
    scene, camera = cloud(400, radius=2, size=0.2), axis_camera((96, 54), 70.0, projection=projection)
    scene = replace(scene, opacities=scene.opacities / 3)
    assert abs(draw(scene, replace(camera, **term)).pixels - draw(scene, camera).pixels).max() < 0.005


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("field", ["means", "scales", "rotations", "opacities", "colours"])
def test_a_splat_that_has_become_nan_is_not_drawn(field, precision):
    scene = splats([(0, 0, 4), (0.05, 0, 3), (9, 9, 9)])
    scene = replace(scene, means=scene.means.astype(precision))
    expected = draw(scene[[0, 2]], axis_camera()).pixels
    getattr(scene, field)[1] = np.nan
    assert_same(draw(scene, axis_camera()).pixels, expected)
