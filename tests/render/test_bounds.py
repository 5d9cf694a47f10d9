"""The bounds that save work, of a block of splats and of one splat in a tile, cut nothing that shows."""

from dataclasses import replace

import numpy as np
import pytest
from pictures import assert_same, cloud, draw, lens_camera, tilted_camera

from splatrender import Placement, Sampling, Stage
from splatrender.render import upload
from splatrender.render.device import adapters, shaders
from splatrender.render.upload import BLOCK_ROWS


def clumps(seed, count=40):
    """Each block of rows is a small clump of specks, with a few splats that reach far from it."""
    rng, scene = np.random.default_rng(seed), cloud(count * BLOCK_ROWS, seed=seed, radius=0.1, size=0.002)
    scene.means[:] += rng.uniform(-2, 2, (count, 3)).repeat(BLOCK_ROWS, axis=0)
    scene.scales[:: BLOCK_ROWS // 2] *= rng.uniform(1, 100, (2 * count, 1))
    return scene


def with_blocks(monkeypatch, **fields):
    blocks_of = upload._blocks

    def changed(spheres):
        blocks = blocks_of(spheres)
        for field, value in fields.items():
            blocks[field] = value
        return blocks

    monkeypatch.setattr(upload, "_blocks", changed)


def cameras(seed):
    rng = np.random.default_rng(seed)
    for _ in range(6):
        lens = {"focal": tuple(rng.uniform(30, 200, 2)), "principal": tuple(rng.uniform(-20, 120, 2))}
        yield tilted_camera(rng.uniform(-1.5, 1.5, 3), focus=1.0, **lens)


@pytest.mark.parametrize(
    ("kernel", "pose", "sampling"),
    [
        ("3dgs", {}, Sampling()),
        ("3dgs", {"rotation": (20, 40, 0), "scale": 2.5}, Sampling(2, aperture=1.0)),
        ("3dgut", {}, Sampling()),
    ],
)
def test_skipping_blocks_changes_no_bit(monkeypatch, both_shapes, kernel, pose, sampling):
    scene = Stage([Placement(replace(clumps(1), kernel=kernel), **pose)])

    def pictures():
        return np.vstack([draw(scene, camera, sampling=sampling).pixels for camera in cameras(2)])

    skipping = pictures()
    with_blocks(monkeypatch, spread=1e9)
    assert skipping.any()
    assert_same(skipping, pictures())


def test_a_block_out_of_view_is_not_read(monkeypatch):
    scene, camera = cloud(), tilted_camera()
    with_blocks(monkeypatch, centre=2 * camera.position, spread=0.1)
    assert not draw(scene, camera).pixels.any()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_one_broken_splat_does_not_hide_its_block(value):
    scene = cloud()
    expected = draw(scene[1:], tilted_camera()).pixels
    scene.means[0] = value
    assert_same(draw(scene, tilted_camera()).pixels, expected)


@pytest.mark.parametrize(
    ("projection", "size", "patch_rows"),
    [
        ("perspective", (300, 200), 1),
        ("perspective", (300, 200), 2),
        ("perspective", (300, 200), 4),
        ("equirectangular", (600, 300), 1),
        ("equirectangular", (600, 300), 4),
        ("equirectangular", (24, 12), 1),
    ],
)
def test_patches_that_a_splat_misses_are_rightly_skipped(monkeypatch, projection, size, patch_rows):
    scene, camera = cloud(1500, size=0.03), lens_camera(projection, size)
    scene.scales[::10] *= 8
    scene.opacities[:] *= 0.2  # so that no patch stops early
    gpu = adapters.open_gpu().tuned(patch_rows=patch_rows)
    skipping = draw(scene, camera, device=gpu).pixels

    source, call = shaders.source, "splats_reaching(lane, reached)"
    assert call in source("rasterize")
    everywhere = "splats_reaching(lane, select(0u, ~0u, lane < count))"
    monkeypatch.setattr(shaders, "source", lambda *name: source(*name).replace(call, everywhere))
    assert_same(skipping, draw(scene, camera, device=replace(gpu, pipelines={})).pixels)
