import json
from pathlib import Path

import numpy as np
import pytest
from filming import example, inria, pixels, ring, sphere, splats, values, write

from splatrender import limits
from splatrender.cameras import Viewpoint, cameras_json, plan_animation, plan_still, plan_turntable
from splatrender.errors import UsageError
from splatrender.model.scene import Clip
from splatrender.model.shot import Shot

STATIC = splats(sphere(500))
MOVING = splats(sphere(500), velocity=(0.5, 0, 0), clip=Clip(20, 24))
BY_HAND = Viewpoint(eye=(0, 0, -4), target=(0, 0, 0))


@pytest.fixture
def views(tmp_path):
    """Write cameras to a file, and give the viewpoint that names it."""

    def viewpoint(cameras=None, names=(), **flags):
        entries = inria(cameras or ring([0, 10, 20, 30]))
        for entry, name in zip(entries, names, strict=False):
            entry["img_name"] = name
        return Viewpoint(cameras=write(tmp_path / "views.json", entries), **flags)

    return viewpoint


def positions(plan):
    return np.array([shot.camera.position for shot in plan.shots])


def times(plan):
    return [shot.time for shot in plan.shots]


def test_a_still_blurs_over_one_frame_of_the_clip():
    (shot,) = plan_still(MOVING, BY_HAND, time=0.5).shots
    assert (shot.time, shot.following.time, shot.camera.size, shot.camera.focus) == (
        0.5,
        0.55,
        (1920, 1080),
        4,
    )
    assert shot.following.camera is shot.camera


@pytest.mark.parametrize(
    ("view", "index"), [(None, 0), ("2", 0), ("1", 1), (2, 2), ("a b", 1), ("x/c.jpg", 3)]
)
def test_an_exact_name_wins_over_an_index(views, view, index):
    plan = plan_still(STATIC, views(names=["2", "a b.png", "b", "c"], view=view))
    assert np.allclose(positions(plan), ring([10 * index])[0].position)
    assert ["4 views" in note for note in plan.notes] == [True] * (view is None)


def test_flags_change_the_lens_of_a_file(views):
    camera = plan_still(STATIC, views(size=(100, 240), near=3)).shots[0].camera
    assert (camera.principal, camera.near, camera.fov_y_degrees) == ((50, 120), 3, pytest.approx(50))
    assert 3 < camera.focus < 5
    assert plan_still(STATIC, views(fov=20)).shots[0].camera.fov_y_degrees == pytest.approx(20)
    assert plan_still(STATIC, views(projection="equirectangular")).shots[0].camera.size == (2160, 1080)


def test_supersplat_keeps_its_angle_on_the_longer_side(tmp_path):
    viewpoint = Viewpoint(cameras=example("supersplat 1", tmp_path), size=(100, 200))
    assert plan_still(STATIC, viewpoint).shots[0].camera.fov_y_degrees == pytest.approx(90)


@pytest.mark.parametrize(
    ("name", "scene", "near"),
    [
        ("inria", STATIC, 0.2),
        ("saved", STATIC, 0.01),
        ("colmap text", MOVING, 0.01),
        ("llff", splats(sphere(9), velocity=0, clamp_colours=False), 0.2),
        ("camera path", splats(sphere(9), velocity=0, clamp_colours=False), 0.01),
        ("blender", splats(sphere(9) / 1000, radius=1e-5), 1e-4),
    ],
)
def test_the_near_plane_rule(name, scene, near, tmp_path):
    assert plan_still(scene, Viewpoint(cameras=example(name, tmp_path))).shots[0].camera.near == near


def test_a_turntable_loops_while_the_clip_plays_once():
    plan = plan_turntable(MOVING, BY_HAND, frames=4)
    assert np.allclose(positions(plan), [(0, 0, -4), (4, 0, 0), (0, 0, 4), (-4, 0, 0)])
    assert (times(plan), plan.shots[-1].following.time, plan.fps) == ([0, 0.25, 0.5, 0.75], 1, 30)
    assert values(plan.shots[-1].following.camera) == values(plan.shots[0].camera)
    raised = plan_turntable(STATIC, BY_HAND, elevation=30)
    assert (len(raised.shots), positions(raised)[:, 1]) == (120, pytest.approx(-2, abs=1e-3))
    assert plan_turntable(STATIC, BY_HAND, elevation=90).shots[0].camera.position[1] == pytest.approx(-4)


@pytest.mark.parametrize("frames", [30, 31, 32])
def test_a_sway_goes_there_and_back_with_no_frame_twice(frames):
    x, _, z = positions(plan_turntable(STATIC, BY_HAND, frames=frames, sweep=40)).T
    angles = np.degrees(np.arctan2(x, -z))
    assert (angles[0], angles.min(), angles.max()) == pytest.approx((0, -20, 20), abs=0.2)
    assert np.diff(np.sort(angles)).min() > 0.01
    assert abs(angles - np.roll(angles, 1)).max() < 22 * 2 * np.pi / frames


def test_animate_plays_at_the_real_speed():
    plan = plan_animation(MOVING, BY_HAND)
    assert (times(plan), plan.fps) == ([frame / 20 for frame in range(20)], 24)
    assert times(plan_animation(MOVING, BY_HAND, time=(0.5, 0.3))) == pytest.approx([0.5, 0.45, 0.4, 0.35])
    assert times(plan_animation(MOVING, BY_HAND, frames=2)) == [0, 0.5]


def test_views_share_the_clip_unless_they_have_times(views, tmp_path):
    assert times(plan_animation(MOVING, views())) == [0, 0.25, 0.5, 0.75]
    assert times(plan_animation(MOVING, views(), time=0.3)) == [0.3] * 4
    assert len(plan_animation(MOVING, views(view="1")).shots) == 20
    shots = [Shot(camera, time) for camera, time in zip(ring([0, 9]), (0.2, 0.6), strict=True)]
    timed = Viewpoint(cameras=write(tmp_path / "timed.json", cameras_json(shots)))
    assert times(plan_animation(MOVING, timed, frames=3)) == pytest.approx([0.2, 0.4, 0.6])
    assert times(plan_animation(MOVING, timed, time=(0, 0.2))) == [0, 0.1]


def test_one_video_has_one_even_size(views):
    viewpoint = views([*ring([0], size=(65, 49)), *ring([9], size=(30, 30))])
    assert [shot.camera.size for shot in plan_animation(STATIC, viewpoint).shots] == [(65, 49), (30, 30)]
    plan = plan_animation(STATIC, viewpoint, one_size=True, even=True)
    assert [shot.camera.size for shot in plan.shots] == [(64, 48)] * 2
    assert "65x49 is rounded to 64x48" in plan.notes[0]
    assert plan_turntable(STATIC, Viewpoint(size=(1, 1)), even=True).shots[0].camera.size == (2, 2)


def test_a_flight_passes_smoothly_through_each_view(views):
    keys = ring(range(0, 360, 40))
    plan = plan_animation(STATIC, views(keys), frames=81)
    for shot, key in zip(plan.shots[::10], keys, strict=True):
        assert np.allclose(shot.camera.world_from_camera, key.world_from_camera)
        assert np.allclose(shot.camera.position, key.position)
    steps = np.diff(positions(plan), axis=0)
    assert np.linalg.norm(np.diff(steps, axis=0), axis=1).max() < 0.2 * np.linalg.norm(steps, axis=1).mean()
    assert max(abs(pixels(shot.camera, (0, 0, 0)) - (320, 240)).max() for shot in plan.shots) < 30
    assert not any(shot.camera.name for shot in plan.shots)


def test_a_flight_holds_still_between_equal_views(views):
    plan = plan_animation(STATIC, views(ring([0, 30, 30, 60])), frames=13)
    assert np.ptp(positions(plan)[4:9], axis=0).max() < 1e-12


def test_blur_carries_on_at_a_cut_and_at_the_end(views):
    plan = plan_animation(STATIC, views(ring([0, 2, 4, 40, 42, 170])))
    expected = [camera.position for camera in ring([2, 4, 6, 42, 44, 170])]
    assert np.allclose([shot.following.camera.position for shot in plan.shots], expected)


@pytest.mark.parametrize("projection", ["perspective", "orthographic", "fisheye", "equirectangular"])
def test_saved_shots_plan_back_exactly(projection, views, tmp_path):
    flags = {"projection": projection, "size": (31, 17)}
    for plan in (
        plan_turntable(MOVING, Viewpoint(**flags), frames=3),
        plan_animation(MOVING, Viewpoint(**flags)),
        plan_animation(MOVING, views(**flags), frames=6),
        plan_still(MOVING, views(**flags), time=0.3),
    ):
        saved = write(tmp_path / "saved.json", cameras_json(plan.shots, fps=plan.fps))
        again = plan_animation(MOVING, Viewpoint(cameras=saved))
        (last,) = plan_still(MOVING, Viewpoint(cameras=saved, view=len(plan.shots) - 1)).shots
        assert (again.fps, again.sources) == (plan.fps, (saved,))
        for shot, copy in zip([*plan.shots, plan.shots[-1]], [*again.shots, last], strict=True):
            for a, b in ((shot, copy), (shot.following, copy.following)):
                assert (values(a.camera), a.time) == (values(b.camera), b.time)


def test_a_file_saved_by_the_first_release_plans_the_same_shots():
    path = Path(__file__).parents[1] / "data/cameras_0.1.0.json"
    plan = plan_animation(MOVING, Viewpoint(cameras=path))
    assert json.loads(cameras_json(plan.shots, fps=plan.fps)) == json.loads(path.read_text())


def test_a_file_with_only_an_angle_across_keeps_it(tmp_path):
    camera = (
        plan_still(STATIC, Viewpoint(cameras=example("blender", tmp_path), size=(320, 180))).shots[0].camera
    )
    assert (*camera.focal, *camera.principal) == pytest.approx((160, 160, 160, 90))


def test_another_rate_resamples_a_timed_track_and_keeps_its_length(tmp_path):
    orbit = plan_turntable(MOVING, BY_HAND, frames=24).shots
    saved = write(tmp_path / "orbit.json", cameras_json(orbit, fps=12))
    for path, factor in (saved, 2), (example("supersplat 2", tmp_path), 3), (example("gltf", tmp_path), 2):
        own = plan_animation(MOVING, Viewpoint(cameras=path))
        finer = plan_animation(MOVING, Viewpoint(cameras=path), fps=factor * own.fps)
        assert (len(finer.shots), finer.fps) == (factor * len(own.shots), factor * own.fps)
        assert positions(finer)[::factor] == pytest.approx(positions(own), abs=1e-5)
        assert times(finer)[::factor] == pytest.approx(times(own))
    finer = plan_animation(MOVING, Viewpoint(cameras=saved), fps=24)
    assert positions(finer) == pytest.approx(positions(plan_turntable(MOVING, BY_HAND, frames=48)), abs=0.02)


def test_another_rate_only_shows_separate_views_faster(views):
    plan = plan_animation(STATIC, views(), fps=2)
    assert (len(plan.shots), plan.fps, len(plan_animation(STATIC, views(), fps=2, seconds=5).shots)) == (
        4,
        2,
        10,
    )


def test_a_panorama_through_tilted_views_is_level(views):
    plan = plan_animation(STATIC, views(projection="equirectangular"), frames=9)
    assert np.allclose([shot.camera.world_from_camera[:, 1] for shot in plan.shots], (0, 0, -1))


def test_a_view_of_a_file_can_be_zoomed_and_moved_around(views):
    moved = plan_still(STATIC, views(view=1, azimuth=80)).shots[0].camera
    assert moved.position == pytest.approx(ring([90])[0].position, abs=0.02)
    plain, zoomed = (plan_still(STATIC, views(view=1, zoom=zoom)).shots[0].camera for zoom in (None, 2))
    assert zoomed.focal == (2 * plain.focal[0], 2 * plain.focal[1])


def test_the_largest_jobs_are_planned_lazily(views):
    most = limits.MAX_FRAMES
    poster = Viewpoint(size=(30_000, 20_000))
    for plan in (plan_turntable(MOVING, poster, frames=most), plan_animation(MOVING, views(), frames=most)):
        assert (len(plan.shots), plan.shots[most // 2 :][-1].time) == (most, (most - 1) / most)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda views: views(eye=(1, 2, 3)), "`view`"),
        (lambda views: views(target=(1, 2, 3)), "`view`"),
        (lambda views: Viewpoint(dataparser="d.json"), "`cameras`"),
        (lambda views: Viewpoint(up=(0, 0, 0)), "direction"),
        (lambda views: Viewpoint(fov=200), "under 180"),
        (lambda views: plan_still(STATIC, Viewpoint(view="1")), "`cameras`"),
        (lambda views: plan_still(STATIC, views(view="4")), "0 to 3 or a name such as 'photo 00'"),
        (lambda views: plan_still(MOVING, BY_HAND, time=(0, 1)), "animate"),
        (lambda views: plan_still(MOVING, BY_HAND, time=np.nan), "finite"),
        (
            lambda views: plan_still(STATIC, Viewpoint(eye=(0, -1, 0), target=(0, 0, 0), up=(0, 1, 0))),
            "another up",
        ),
        (lambda views: plan_animation(STATIC, BY_HAND), "static.*turntable"),
        (lambda views: plan_animation(STATIC, views(view="1")), "drop `view`"),
        (lambda views: plan_animation(MOVING, BY_HAND, time=0.5), "frozen"),
        (lambda views: plan_animation(MOVING, BY_HAND, frames=0), "`frames`"),
        (lambda views: plan_turntable(STATIC, BY_HAND, frames=limits.MAX_FRAMES + 1), "`frames`"),
        (lambda views: plan_turntable(STATIC, BY_HAND, sweep=400), "cannot loop"),
        (lambda views: plan_turntable(STATIC, BY_HAND, elevation=91), "`elevation`"),
    ],
)
def test_wrong_usage_names_what_to_do(call, words, views):
    with pytest.raises(UsageError, match=words):
        call(views)
