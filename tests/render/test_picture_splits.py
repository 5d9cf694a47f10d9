"""With lowered limits, small frames are split as huge ones are, and must give the unsplit bytes."""

from typing import get_args

import pytest
from pictures import assert_same, cloud, draw, lens_camera

import splatrender
from splatrender import Sampling, Shot
from splatrender.render.device.adapters import open_gpu
from splatrender.settings import Projection

SIZE = (202, 134)
SPLITS = {  # how many splats, and limits that they exceed several times over
    "regions": (300, {"binding_bytes": 1 << 17}),
    "scene-parts": (20_000, {"binding_bytes": 1 << 19}),
    "many-entries": (5000, {"list_entries": 2048}),
    "much-blending": (5000, {"blended_pixels": 1 << 18}),
    "all": (5000, {"binding_bytes": 1 << 17, "list_entries": 2048}),
}
every_split = pytest.mark.parametrize(("count", "limits"), SPLITS.values(), ids=SPLITS)


def assert_unchanged_by(limits, scene, camera, **settings):
    whole = draw(scene, camera, 0.4, **settings)
    split = draw(scene, camera, 0.4, device=open_gpu().tuned(**limits), **settings)
    assert_same(split.pixels, whole.pixels)
    if settings.get("depth"):
        assert_same(split.depth, whole.depth)


def haze(count, **kind):
    """A cloud thin enough that its farthest splats still show."""
    return cloud(count, size=1.5 / count**0.5, **kind)


@every_split
@pytest.mark.parametrize("variant", ["gpu", "radix8"])
def test_each_split(rasterizer, variant, count, limits):
    scene, camera = haze(count, sh_degree=3), lens_camera("perspective", SIZE)
    assert_unchanged_by(limits, scene, camera, pixel_format="uint8", variant=variant, rasterizer=rasterizer)


@every_split
def test_each_split_keeps_every_bit_of_every_channel(count, limits):
    scene, camera = haze(count, decoder="sandwich"), lens_camera("perspective", SIZE)
    assert_unchanged_by(limits, scene, camera, depth=True, background=None, rasterizer="tiles")


def test_ties_across_parts_of_a_scene_are_broken_by_row():
    count, limits = SPLITS["scene-parts"]
    scene = haze(count)
    scene.means[:] = scene.means[:50].tolist() * (count // 50)
    assert_unchanged_by(limits, scene, lens_camera("perspective", SIZE))


@pytest.mark.parametrize("projection", get_args(Projection))
def test_regions_have_no_seams_under_any_lens(rasterizer, projection):
    scene, camera = cloud(sh_degree=1), lens_camera(projection, SIZE)
    assert_unchanged_by(SPLITS["regions"][1], scene, camera, depth=True, rasterizer=rasterizer)


@pytest.mark.parametrize("pixel_format", ["uint16", "yuv420"])
def test_regions_have_no_seams_in_any_pixel_format(pixel_format):
    camera = lens_camera("perspective", SIZE)
    assert_unchanged_by(SPLITS["regions"][1], cloud(), camera, pixel_format=pixel_format)


@pytest.mark.parametrize("split", ["regions", "all"])
def test_a_blur_is_split_too(split):
    count, limits = SPLITS[split]
    sampling = Sampling(4, aperture=0.1, supersample=2)
    assert_unchanged_by(limits, haze(count), lens_camera("perspective", SIZE), sampling=sampling, depth=True)


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(5, aperture=0.1)], ids=["sharp", "blurred"])
@pytest.mark.parametrize("variant", ["gpu", "radix8"])
def test_the_size_of_a_batch_changes_nothing(variant, sampling):
    # The camera closes in, so the later views overflow the lists that were enough for the first.
    camera = lens_camera("perspective", SIZE)
    shots = [
        Shot(camera.unchecked_replace(position=camera.position * 8 * 0.75**step), step / 12)
        for step in range(12)
    ]

    def frames(max_views):
        gpu, scene = open_gpu().tuned(max_views=max_views), cloud(3000, size=0.2, dynamic=True)
        with splatrender.Renderer(scene, device=gpu, variant=variant, sampling=sampling) as renderer:
            return list(renderer.render_many(shots))

    for together, alone in zip(frames(16), frames(1), strict=True):
        assert_same(together.pixels, alone.pixels)
