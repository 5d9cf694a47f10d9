"""What must not change a picture by a single bit."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import reference
from pictures import assert_close, assert_same, axis_camera, cloud, draw, lens_camera, splats, tilted_camera

import splatrender
from splatrender import Sampling, Shot
from splatrender.render.device.adapters import open_gpu
from splatrender.render.stages.numpy_sorts import SORTS
from splatrender.settings import Projection

VARIANTS = ["gpu", *SORTS]


def tied(count):
    """Overlapping splats at only three depths in front of `axis_camera`, and at one behind it."""
    scene = cloud(count, size=0.1)
    scene.means[:, 2] = np.random.default_rng(1).choice([-1, 2, np.nextafter(np.float32(2), 3), 3], count)
    return scene


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_breaks_ties_by_row(rasterizer, variant):
    scene, camera = tied(1500), axis_camera()
    actual = draw(scene, camera, variant=variant, rasterizer=rasterizer).pixels
    assert_same(actual, draw(scene, camera, variant="comparison", rasterizer=rasterizer).pixels)
    assert_close(actual, reference.render(scene, camera).pixels)


@pytest.mark.parametrize("count", [1, 255, 256, 257, 1023, 1025, 4096, 4097, 70_000, 300_000])
def test_the_gpu_sorts_any_number_of_splats(count):
    scene = cloud(count, size=0.3 / np.sqrt(count))
    frames = [draw(scene, tilted_camera(size=(160, 120)), variant=variant) for variant in ("gpu", "packed")]
    assert frames[0].pixels.any()
    assert_same(frames[0].pixels, frames[1].pixels)


def test_every_variant_gives_the_same_blur_and_depth():
    scene, sampling = cloud(dynamic=True), Sampling(6, aperture=0.2)
    first, *others = (
        draw(scene, tilted_camera(), 0.4, variant=variant, sampling=sampling, depth=True)
        for variant in VARIANTS
    )
    for frame in others:
        assert_same(frame.pixels, first.pixels)
        assert_same(frame.depth, first.depth)


def assert_same_alone_and_in_a_batch(shots, **settings):
    gpu = open_gpu().tuned(max_views=16)
    with splatrender.Renderer(
        cloud(dynamic=True), pixel_format="float32", device=gpu, **settings
    ) as renderer:
        batch = list(renderer.render_many(shots))
        for shot, frame in zip(shots[::-1], batch[::-1], strict=True):
            assert_same(frame.pixels, renderer.render(shot.camera, shot.time).pixels)
    assert len({frame.pixels.tobytes() for frame in batch}) == len(shots)


@pytest.mark.parametrize("variant", ["gpu", "radix8"])
def test_a_frame_is_the_same_alone_or_in_a_batch(rasterizer, variant):
    eyes = [(3 * np.sin(turn), -1, 3 * np.cos(turn)) for turn in range(37)]
    shots = [Shot(tilted_camera(eye), index / 37) for index, eye in enumerate(eyes)]
    shots[5] = Shot(replace(shots[5].camera, near=100))  # sees nothing
    assert_same_alone_and_in_a_batch(shots, variant=variant, rasterizer=rasterizer)


def test_a_batch_may_mix_sizes_and_lenses():
    sizes = [(40, 30), (150, 70), (40, 30), (7, 90)]
    views = [lens_camera(projection, size) for projection in get_args(Projection) for size in sizes]
    assert_same_alone_and_in_a_batch([Shot(view, index / 16) for index, view in enumerate(views)])


def test_splats_behind_the_camera_change_nothing(rasterizer):
    scene = cloud(900, size=0.3)
    scene.means[:, 2] += np.tile([-1.1, 3, -5], 300)
    front = splats(
        *(
            values[1::3]
            for values in (scene.means, scene.scales, scene.opacities, scene.colours, scene.rotations)
        )
    )
    whole, part = (draw(each, axis_camera(), rasterizer=rasterizer).pixels for each in (scene, front))
    assert part.any()
    assert_same(whole, part)


def test_asking_for_depth_leaves_the_colours(rasterizer):
    plain, deep = (
        draw(cloud(), tilted_camera(), depth=depth, rasterizer=rasterizer) for depth in (False, True)
    )
    assert plain.depth is None
    assert_same(deep.pixels, plain.pixels)
