"""What a frame carries beside its colour, and holdouts: by hand and against the float64 renderer."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from pictures import assert_close, assert_same, axis_camera, cloud, draw, moving, splats, tilted_camera
from pytest import approx

from splatrender import Renderer, Sampling, Shot, SplatError, load
from splatrender.cameras import read_cameras
from splatrender.render.device.adapters import open_gpu
from splatrender.render.stages.rasterize import SEGMENT

MIDDLE = (32, 32)


def films(opacities, **fields):
    """Splats on the axis, 2, 3, 4, ... units away."""
    return splats([(0, 0, 2 + index) for index in range(len(opacities))], opacities=opacities, **fields)


@pytest.mark.parametrize(
    ("opacities", "depth"), [([0.3, 0.2, 0.2, 0.9], 4), ([0.6, 0.9], 2), ([0.2, 0.3], 0)]
)
def test_the_median_depth_is_where_a_pixel_turns_half_opaque(opacities, depth):
    assert draw(films(opacities), axis_camera(), channels=["median_depth"]).depth[MIDDLE] == depth


def test_the_median_depth_of_a_list_of_many_segments():
    count = 3 * SEGMENT
    depths = np.linspace(2, 4, count)
    beside = np.where(np.arange(count) % 200 == 199, 0, 3) * depths / 64
    scene = splats(np.column_stack([beside, 0 * depths, depths]), scales=0, opacities=0.004)
    # 0.996^173 is the first power under a half.
    depth = draw(scene, axis_camera((9, 9)), channels=["median_depth"]).depth
    assert depth[4, 4] == approx(depths[173 * 200 - 1])


def test_a_blurred_median_depth_stays_on_a_surface():
    scene = splats([(0, 0, 2), (0, 0, 8)], [(0.1,), (4,)], 0.95)
    depth = draw(scene, axis_camera(), channels=["median_depth"], sampling=Sampling(supersample=3)).depth
    assert set(np.unique(depth)) == {0, 2, 8}


def test_a_normal_is_the_shortest_axis_facing_the_eye():
    # An eighth of a turn about Y takes X to (1, 0, -1) / sqrt(2), and Z to (1, 0, 1) / sqrt(2).
    scene = splats((0, 0, 4), (0.01, 0.2, 0.3), rotations=(1, 0, np.tan(np.pi / 8), 0))
    normals = [
        draw(replace(scene, kernel=kernel), axis_camera(), channels=["normals"]).normals
        for kernel in ("3dgs", "2dgs")
    ]
    assert normals[0][MIDDLE] == approx(np.array([1, 0, -1]) / np.sqrt(2), abs=1e-5)
    assert normals[1][MIDDLE] == approx(np.array([-1, 0, -1]) / np.sqrt(2), abs=1e-5)
    assert not normals[0][0, 0].any()


def test_features_are_blended_unclamped_and_alpha_comes_with_any_background():
    scene = films([0.5, 0.5], features=np.float32([[1e6, -3], [4, 1e-6]]))
    frame = draw(scene, axis_camera(), background=(1, 1, 1), channels=["alpha"])
    assert frame.features[MIDDLE] == approx((500_001, -1.5), rel=1e-4)
    assert (frame.coverage[MIDDLE], frame.coverage[0, 0]) == approx((0.75, 0), abs=1e-4)


def test_the_label_that_weighs_most_may_be_spread_over_many_splats():
    # Forty labels take 0.01 each and leave 0.67; label 7 takes 0.2 of that; the faint ones have 0.21 in all.
    labels = np.array([*range(100, 140), 7, *[2**31 - 1] * 50])
    found = draw(films([0.01] * 40 + [0.2] + [0.01] * 50, labels=labels), axis_camera()).labels
    assert (found[MIDDLE], found[0, 0], found.dtype) == (2**31 - 1, -1, np.int32)


def test_too_many_labels_are_refused():
    with pytest.raises(SplatError, match="5,000 different labels"):
        draw(replace(cloud(5000), labels=np.arange(5000)), axis_camera())


def with_everything(count=300, width=23):
    random = np.random.default_rng(0)
    labels = random.integers(0, 5, count)
    features = np.hstack([np.eye(5)[labels], random.normal(size=(count, width - 5))]).astype(np.float32)
    return replace(cloud(count), features=features, labels=labels)


def test_every_channel_at_once(rasterizer):
    scene, camera = with_everything(), tilted_camera()
    depth = "depth" if rasterizer == "quads" else "median_depth"
    frame = draw(scene, camera, channels=[depth, "normals", "mattes", "alpha"], rasterizer=rasterizer)
    expected = reference.render(scene, camera)
    assert_same(frame.pixels, draw(cloud(), camera, rasterizer=rasterizer).pixels)
    assert_close(frame.features / 4, expected.features / 4)
    assert_close(frame.coverage, expected.weight)
    assert_close(frame.mattes["scene"], expected.weight)
    assert_close(frame.normals * reference.lengths(expected.normals), expected.normals)
    assert (
        np.mean(frame.labels != np.where(expected.weight > 0, expected.features[..., :5].argmax(axis=2), -1))
        < 1e-3
    )
    assert np.mean(abs(frame.depth - getattr(expected, depth)) > 1e-2) < 1e-3


def test_channels_are_the_same_in_regions_and_steps():
    scene, camera, asked = with_everything(2000), tilted_camera(), {"channels": ["median_depth", "normals"]}
    whole = draw(scene, camera, **asked)
    split = draw(scene, camera, device=open_gpu().tuned(binding_bytes=1 << 17), **asked)
    for field in ("pixels", "depth", "normals", "features", "labels"):
        assert np.array_equal(getattr(split, field), getattr(whole, field)), field


def test_channels_are_averaged_over_a_blur():
    scene = moving(films([0.8], features=np.float32([[10]])), peak_times=0.25, lifetimes=0.01)
    with Renderer(scene, channels=["alpha"], sampling=Sampling(2, shutter=1)) as renderer:
        frame = renderer.render(Shot(axis_camera(), 0, Shot(axis_camera(), 1)))
    assert (frame.features[MIDDLE][0], frame.coverage[MIDDLE]) == approx((4, 0.4), abs=1e-3)


def held_out(scene, camera, holdouts, **settings):
    with Renderer(scene, pixel_format="float32", **settings) as renderer:
        return list(renderer.render_many(Shot(camera, holdout=holdout) for holdout in holdouts))


def test_a_holdout_hides_what_is_behind_it():
    holdouts = [np.full((65, 65), depth, np.float32) for depth in (1, 2.5, 9, 0, np.inf)]
    frames = held_out(films([0.5, 0.5]), axis_camera(), holdouts, background=None)
    assert [frame.alpha[MIDDLE] for frame in frames] == approx([0, 0.5, 0.75, 0.75, 0.75], abs=1e-4)


def test_a_holdout_differs_from_pixel_to_pixel(rasterizer):
    holdouts = np.random.default_rng(0).uniform(2, 4.5, (2, 67, 101)).astype(np.float32)
    gpu = open_gpu().tuned(binding_bytes=1 << 17)
    frames = held_out(cloud(), tilted_camera(), holdouts, rasterizer=rasterizer, device=gpu)
    for frame, holdout in zip(frames, holdouts, strict=True):
        assert_close(frame.pixels, reference.render(cloud(), tilted_camera(), holdout=holdout).pixels)


def test_linear_colours_are_encoded_after_blending():
    scene = films([0.5], linear=True)
    assert draw(scene, axis_camera()).pixels[MIDDLE] == approx([0.7354] * 3, abs=1e-3)
    grey, scene = (0.2, 0.5, 0.7), replace(cloud(), linear=True)
    expected = reference.render(scene, tilted_camera(), background=grey).pixels
    assert_close(draw(scene, tilted_camera(), background=grey).pixels, expected, worst=0.05)


def test_discs_normals_and_depths_beside_gsplats(shared):
    fox = shared / "data/fox"
    theirs = np.load(fox / "2dgs/0012.npz")
    [camera] = (
        shot.camera for shot in read_cameras(fox / "transforms.json").shots if "0012" in shot.camera.name
    )
    scene, camera = replace(load(fox / "2dgs/point_cloud.ply"), kernel="2dgs"), replace(camera, near=0.2)
    mean, median = (draw(scene, camera, channels=[depth, "normals"]) for depth in ("depth", "median_depth"))
    solid = theirs["alpha"].squeeze() > 0.6
    cosines = (mean.normals * reference.unit(theirs["normals"].astype(float))).sum(axis=2)
    assert np.quantile(cosines[solid], 0.01) > 0.999
    for frame, name in (mean, "depth"), (median, "median"):
        assert np.quantile(abs(frame.depth / theirs[name].squeeze() - 1)[solid], 0.99) < 2e-3
