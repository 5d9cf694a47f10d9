from collections import Counter

import numpy as np
import pytest
from filming import pixels, ring

from splatrender import Camera, Renderer, Scene
from splatrender.errors import UsageError
from splatrender.model.checksum import checksum
from splatrender.model.sampling import ORDER_CONE, count, from_flags, samples
from splatrender.model.shot import Shot
from splatrender.settings import Sampling

FIRST, SECOND = ring([0, 90])
SHOT = Shot(FIRST, 0.5, Shot(SECOND, 0.6))


def shifts(found):
    return np.array([sample.camera.principal for sample in found]) - FIRST.principal


def test_one_plain_sample_is_the_shot_itself():
    (sample,) = samples(SHOT, Sampling())
    assert checksum(sample.camera) == checksum(FIRST)
    assert (sample.time, sample.lens_offset) == (0.5, (0, 0))


def test_the_shutter_is_stratified_and_follows_the_orbit():
    found = samples(SHOT, Sampling(4, shutter=0.8))
    assert [sample.time for sample in found] == pytest.approx([0.51, 0.53, 0.55, 0.57])
    for sample, expected in zip(found, ring([9, 27, 45, 63]), strict=True):
        assert np.allclose(sample.camera.position, expected.position)
        assert np.allclose(pixels(sample.camera, (0, 0, 0)), FIRST.principal)


def test_a_wrap_of_the_clip_and_a_change_of_lens_do_not_smear():
    for sample in samples(
        Shot(FIRST, 0.98, Shot(SECOND.unchecked_replace(projection="fisheye"), 0)), Sampling(4, shutter=1)
    ):
        assert sample.time == 0.98
        assert np.allclose(sample.camera.position, FIRST.position)


@pytest.mark.parametrize("total", [16, 64, 333])
def test_the_lens_is_an_even_centred_disc(total):
    found = samples(SHOT, Sampling(total, aperture=0.4))
    offsets = np.array([sample.lens_offset for sample in found])
    assert abs(offsets.mean(axis=0)).max() < 1e-12
    assert np.cov(offsets.T, bias=True) == pytest.approx(np.eye(2) * 0.2**2 / 4)
    assert {sample.focus for sample in found} == {FIRST.focus}
    assert not shifts(found).any()


def test_an_aperture_needs_a_focus():
    shot = Shot(FIRST.unchecked_replace(focus=None))
    assert samples(shot, Sampling(2, aperture=1, focus=7))[0].focus == 7
    with pytest.raises(UsageError, match="focus"):
        samples(shot, Sampling(2, aperture=1))


def test_supersampling_fills_its_grid_evenly():
    sampling = Sampling(5, supersample=2)
    assert count(sampling) == 8
    cells = Counter(map(tuple, shifts(samples(SHOT, sampling))))
    assert cells == {(x, y): 2 for x in (-0.25, 0.25) for y in (-0.25, 0.25)}


def test_samples_alone_spread_over_the_pixel():
    offsets = np.sort(shifts(samples(SHOT, Sampling(4))), axis=0)
    assert offsets.T.tolist() == [[-0.375, -0.125, 0.125, 0.375]] * 2


@pytest.mark.parametrize(("total", "grid"), [(32, 2), (64, 2), (128, 4), (256, 4)])
def test_time_lens_and_pixel_are_decorrelated(total, grid):
    found = samples(SHOT, Sampling(total, 1, 1, supersample=grid))
    columns = np.column_stack([[(sample.time, *sample.lens_offset) for sample in found], shifts(found)])
    assert abs(np.corrcoef(columns.T) - np.eye(5)).max() < 1 / np.sqrt(total)  # what chance would leave


@pytest.mark.parametrize(
    ("flags", "total", "grid"),
    [
        ({}, 1, 1),
        ({"shutter": 0.5}, 32, 1),
        ({"aperture": 0.1}, 64, 1),
        ({"quality": "draft"}, 1, 1),
        ({"quality": "good"}, 4, 2),
        ({"quality": "best", "shutter": 0.5}, 128, 4),
        ({"quality": "best", "shutter": 0.5, "samples": 3}, 3, 1),
        ({"supersample": 3}, 9, 3),
    ],
)
def test_flags_choose_the_counts(flags, total, grid):
    sampling = from_flags(**flags)
    assert (count(sampling), sampling.supersample) == (total, grid)


@pytest.mark.parametrize(
    "flags",
    [{"samples": 0}, {"samples": 5000}, {"supersample": 65}, {"shutter": 180}, {"shutter": np.nan},
     {"aperture": -1}, {"focus": 0}, {"quality": "ultra"}],
)  # fmt: skip
def test_bad_flags_are_refused(flags):
    with pytest.raises(UsageError):
        from_flags(**flags)


def test_a_cameras_own_aperture_wins_and_gets_lens_samples():
    shot = Shot(FIRST.unchecked_replace(aperture=0.4))
    assert count(from_flags([shot])) == 64
    own, given = samples(shot, Sampling(8, aperture=9)), samples(Shot(FIRST), Sampling(8, aperture=0.4))
    assert [sample.lens_offset for sample in own] == [sample.lens_offset for sample in given]


def test_a_smooth_order_varies_nothing_but_the_order():
    found = samples(SHOT, Sampling(smooth_order=True))
    tilts = np.array([sample.order_tilt for sample in found])
    assert len(found) == 16
    assert not shifts(found).any()
    assert abs(tilts.mean(axis=0)).max() < 1e-12
    assert np.cov(tilts.T, bias=True) == pytest.approx(np.eye(2) * np.tan(ORDER_CONE) ** 2 / 4)


@pytest.mark.parametrize(
    ("shots", "flags", "smooth", "total"),
    [
        ([SHOT, SHOT], {"quality": "good"}, True, 16),
        ([SHOT, SHOT], {"quality": "best", "shutter": 0.5}, True, 128),
        ([SHOT, SHOT], {"quality": "good", "smooth_order": False}, False, 4),
        ([SHOT, SHOT], {"quality": "draft"}, False, 1),
        ([Shot(FIRST, 0, Shot(FIRST, 1))] * 2, {"quality": "good"}, False, 4),
        ([SHOT], {"quality": "good"}, False, 4),
        ([SHOT], {"smooth_order": True}, True, 16),
    ],
)
def test_good_and_best_smooth_the_order_of_a_moving_camera(shots, flags, smooth, total):
    sampling = from_flags(shots, **flags)
    assert (sampling.smooth_order, count(sampling)) == (smooth, total)


@pytest.mark.parametrize("roll", [0, 40, 90])
def test_a_smooth_order_turns_a_pop_into_a_fade(roll):
    """Two discs cross, and swap places in the order as the camera turns by a tenth of a degree."""
    turns = [[1, 0, 0.27, 0], [1, 0, -0.27, 0]]
    discs = Scene(
        [[-0.05, 0, 0], [0.05, 0, 0]], [[1, 1, 0.01]] * 2, turns, [0.95] * 2, [[1, 0, 0], [0, 0, 1]]
    )
    up = np.sin(np.radians(roll)), -np.cos(np.radians(roll)), 0
    cameras = [Camera.look_at((x, 0, -4), (0, 0, 0), up=up, size=(8, 8)) for x in np.arange(-3.5, 4) * 0.007]

    def largest_jump(sampling):
        with Renderer(discs, sampling=sampling) as renderer:
            return abs(
                np.diff([frame.rgb.astype(int) for frame in renderer.render_many(cameras)], axis=0)
            ).max()

    assert largest_jump(Sampling()) > 200
    assert largest_jump(Sampling(smooth_order=True)) < 30
