"""Up, the viewpoint and their stability, where only the splats tell."""

import math
from dataclasses import replace

import numpy as np
import pytest
from filming import box, pixels, room, sphere, splats, values

from splatrender import load
from splatrender.cameras import Viewpoint, plan_animation, plan_still, plan_turntable
from splatrender.cameras.framing import find_up
from splatrender.cameras.framing.proxy import BANDS, SECTORS
from splatrender.cameras.framing.selection import by_content
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.survey import Survey
from splatrender.cleaning import places
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along
from splatrender.model.scene import Clip
from splatrender.model.timeline import Timeline
from splatrender.model.transform import Transform


def still(scene, **flags):
    return plan_still(scene, Viewpoint(**flags)).shots[0].camera


def degrees(a, b):
    return math.degrees(math.acos(min(np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b), 1)))


def trained(scene):
    """Each splat with its own opacity, as after training."""
    return replace(scene, opacities=np.random.default_rng(1).uniform(0.7, 1, len(scene)).astype("f4"))


def on_a_ground():
    """A box on a square of ground, with -Y up. Beneath the ground lie the large splats that nobody saw."""
    ground = np.random.default_rng(0).uniform(-2, 2, (9000, 3)) * (1, 0, 1)
    points = np.vstack(
        [ground, ground[:600] + np.array([0, 0.1, 0]), box(3000, (0.4, 0.5, 0.4)) - (0, 0.5, 0)]
    )
    return trained(splats(points, np.repeat([0.03, 0.1, 0.02], [9000, 600, 3000])))


@pytest.mark.parametrize("seed", range(6))
def test_a_scene_on_a_ground_is_levelled(seed):
    turn = Transform(rotation=np.random.default_rng(seed).normal(size=4))
    scene = replace(on_a_ground().transformed(turn), usual_ups=((0, -1, 0),))
    up = find_up(scene)
    assert degrees(up.vector, turn.matrix @ (0, -1, 0)) < 2
    assert (up.source, up.other) == ("splats", None)


@pytest.mark.parametrize("pitch", [6, 20, 45])
def test_a_capture_whose_cameras_looked_down_is_levelled(pitch):
    lean = Transform(rotation=(pitch, 0, 0))
    scene = replace(on_a_ground().transformed(lean), usual_ups=((0, -1, 0),))
    assert degrees(find_up(scene).vector, lean.matrix @ (0, -1, 0)) < 2


def test_a_level_scene_keeps_its_axis_and_only_doubt_is_noted():
    nearly = replace(on_a_ground().transformed(Transform(rotation=(181, 0, 1))), usual_ups=((0, -1, 0),))
    assert find_up(nearly).vector == (0, 1, 0)
    assert len(plan_still(nearly, Viewpoint()).notes) == 1
    ball = splats(sphere(), 0.05, usual_ups=((0, -1, 0), (0, 1, 0)))
    assert {find_up(ball).vector, find_up(ball).other} == {(0, -1, 0), (0, 1, 0)}
    assert "try `up`" in plan_still(ball, Viewpoint()).notes[1]


@pytest.mark.parametrize("make", [on_a_ground, lambda: trained(room())], ids=["object", "place"])
def test_scale_offset_and_row_order_move_nothing(make):
    scene, move = make(), Transform(position=(900, -70, 5), scale=30)
    first = still(scene)
    changed = still(scene[np.random.default_rng(0).permutation(len(scene))].transformed(move))
    assert math.dist(move.apply(first.position), changed.position) < 0.01 * changed.focus
    assert changed.world_from_camera == pytest.approx(first.world_from_camera, abs=0.01)


def test_a_sample_by_content_is_fair_and_survives_cleaning():
    scene = trained(splats(sphere(50_000)))
    scene.rotations[:] = np.random.default_rng(0).normal(size=(50_000, 4))
    rows = by_content(scene, 5000).rows
    assert abs(len(rows) - 5000) < 250 and abs(rows.mean() - 25_000) < 700
    kept = np.flatnonzero(np.arange(50_000) % 100)
    assert np.isin(kept[by_content(scene[kept], 5000).rows], rows).mean() > 0.98


def test_splats_with_equal_content_are_sampled_alike_in_any_order():
    scene = splats(sphere(4000), opacity=np.repeat(np.linspace(0.5, 1, 1000), 4))
    shuffled = scene[np.random.default_rng(0).permutation(len(scene))]
    assert np.array_equal(by_content(scene, 2000).means(), by_content(shuffled, 2000).means())


def test_a_proxy_thinned_around_a_place_is_denser_there_and_as_opaque_everywhere():
    proxy, centre = Subject(room()).proxy, np.array([0.8, 0, 0])
    thinned = proxy.thinned(8000, centre, 1.0)
    assert len(thinned) == pytest.approx(8000, abs=5)
    near, near_thinned = (each.positions[0] > 0 for each in (proxy, thinned))
    assert near_thinned.mean() > near.mean() + 0.25
    for side in True, False:
        area = proxy.areas[near == side].sum()
        assert thinned.areas[near_thinned == side].sum() == pytest.approx(area, rel=0.1)


def test_a_panorama_sees_the_nearest_surface_in_each_direction():
    scene = splats(np.vstack([sphere(20_000), 3 * sphere(20_000, 1)]), np.repeat([0.03, 0.09], 20_000))
    survey = Survey(Subject(scene), np.array([0.0, 0, 1]))
    picture = survey.proxy.panoramas(survey.from_world(np.zeros((1, 3))))
    assert picture.coverage.shape == (1, BANDS, SECTORS) and picture.coverage.min() > 0.95
    depths = picture.total(picture.weights * picture.depths) / picture.coverage
    assert np.median(depths) * survey.subject.cloud.spread == pytest.approx(1, abs=0.05)


def test_fog_is_the_opacity_of_a_large_splat_before_the_lens():
    scene = splats(np.vstack([sphere(1000) * 9, (0, 0, 1)]), np.r_[np.full(1000, 0.01), 0.5], 0.6)
    survey = Survey(Subject(scene), np.array([0.0, -1, 0]))
    axes = survey.axes.T @ axes_along(np.array([0.0, 0, 1]), np.array([0.0, -1, 0]))
    rays, depths = np.array([[0, 0], [0.5, 0], [0, 0]]), np.array([5, 5, 0.5]) / survey.subject.cloud.spread
    opacity = survey.fog.opacity(survey.from_world(np.zeros(3)), axes, rays, depths)
    assert opacity == pytest.approx([0.6, 0.6 * math.exp(-0.5), 0], abs=1e-3)


def test_a_relief_fills_the_picture_and_only_sways():
    points = np.random.default_rng(0).uniform(-1, 1, (8000, 3)) * (2, 1.5, 0.01)
    plan = plan_turntable(splats(points, 0.03), Viewpoint(), frames=4)
    seen = pixels(plan.shots[0].camera, points) / plan.shots[0].camera.size
    assert (seen.min(axis=0) < 0).all() and (seen.max(axis=0) > 1).all() and np.ptp(seen[:, 0]) < 1.2
    assert "--sweep 16" in plan.notes[0]


@pytest.mark.parametrize("size", [0.03, 0.012], ids=["solid", "bush"])
def test_a_solid_object_is_whole(size):
    points = sphere(30_000) * np.random.default_rng(2).random((30_000, 1)) ** (1 / 3)
    camera = still(splats(points, size), up=(0, -1, 0))
    assert abs(pixels(camera, points) / camera.size - 0.5).max() < 0.5


def test_a_centrepiece_is_whole_and_large_within_its_room():
    statue = sphere(6000) * 0.15 + np.array([1.5, 0.2, -1])
    camera = still(splats(np.vstack([room().means, statue]), np.repeat([0.06, 0.005], [18_500, 6000])))
    seen = pixels(camera, statue) / camera.size
    assert abs(seen - 0.5).max() < 0.5 and np.ptp(seen[:, 1]) > 0.5


def test_a_flat_site_is_seen_from_above():
    site = splats(np.random.default_rng(0).uniform(-1, 1, (20_000, 3)) * (50, 1, 40), 0.6, up=(0, -1, 0))
    assert degrees(still(site).world_from_camera[:, 2], (0, 1, 0)) < 51


def test_azimuth_elevation_and_zoom():
    ball = splats(sphere(), 0.05, up=(0, -1, 0))
    first = still(ball, elevation=0)
    assert first.position[1] == pytest.approx(0, abs=0.05)
    assert degrees(still(ball, elevation=0, azimuth=90).position, first.world_from_camera[:, 0]) < 2
    assert degrees(still(ball, elevation=60).world_from_camera[:, 2], (0, 1, 0)) == pytest.approx(30, abs=0.1)
    zoomed = still(ball, elevation=0, zoom=2)
    assert zoomed.focal[0] == pytest.approx(2 * first.focal[0], rel=1e-3)
    assert np.array_equal(zoomed.position, first.position)
    by_hand = still(ball, eye=(0, 0, -4), target=(0, 0, 0), azimuth=90)
    assert by_hand.position.tolist() == [4, 0, 0]


def test_in_a_room_the_camera_turns_on_the_spot():
    assert (abs(still(room(), up=(0, -1, 0), azimuth=150, elevation=70).position) < (4, 1.5, 3)).all()


def test_straight_down_needs_no_up():
    flags = {"eye": (0, -4, 0), "target": (0, 0, 0)}
    assert still(splats([(0, 0, 0)]), **flags).world_from_camera.tolist() == [
        [1, 0, 0],
        [0, 0, 1],
        [0, -1, 0],
    ]
    turned = plan_turntable(splats([(0, 0, 0)]), Viewpoint(**flags), frames=4).shots[1].camera
    assert turned.position[1] == pytest.approx(-4, abs=1e-3)


def test_a_scene_opens_at_its_own_camera():
    own = Camera.look_at((0, 0, 0), (0, 0, 1), size=(96, 72), fov_y_degrees=47)
    camera = still(splats(sphere() + np.array([0, 0, 5]), camera=own))
    for name in "position", "world_from_camera", "size", "focal":
        assert np.array(values(camera)[name]) == pytest.approx(np.array(values(own)[name]))


def test_a_still_is_at_a_moment_when_something_shows():
    frames = [splats(sphere() * radius, radius / 30) for radius in (0.001, 0.01, 1, 0.5)]
    assert plan_still(Timeline(frames.__getitem__, [Clip(1)] * 4), Viewpoint()).shots[0].time == 0.5
    assert plan_still(splats(sphere(), velocity=(1, 0, 0)), Viewpoint()).shots[0].time == 0


@pytest.mark.parametrize(
    ("name", "up", "front"),
    [
        ("corpus/burger.spz", (0, 1, 0), None),
        ("corpus/robot_head.spz", (0, 1, 0), (0, 0, 1)),
        ("corpus/leica_brush.ply", (0, -0.8, -0.6), None),
        ("corpus/stg_yellow_clip2.splatv", (0.15, -0.88, -0.46), None),  # the normal of its table
        ("static/tropical_garden", (0, -1, 0), None),
        ("corpus/ghar360.splat", (0, 0, 1), (0, 1, 0)),
        ("static/wolf_v2_sh3.spz", (0, -1, 0), None),
        ("static/toy_cat_sh3.compressed.ply", (0, -1, 0), (0, 0, -1)),
    ],
)
def test_public_scenes_open_upright_from_the_front(shared, name, up, front):
    scene = load(shared / "data" / name)
    assert degrees(find_up(scene).vector, up) < 12
    assert not front or degrees(still(scene).world_from_camera[:, 2], front) < 30


def test_the_focus_of_given_cameras_is_that_of_sequences_begun_by_0_1_0(shared):
    fox = shared / "data/fox"
    plan = plan_animation(load(fox / "3dgs/point_cloud.ply"), Viewpoint(cameras=fox / "transforms.json"))
    assert plan.shots[0].camera.focus == pytest.approx(6.2944878309, abs=1e-9)


@pytest.mark.parametrize("name", ["hanabi2.splatv", "frames"])
def test_a_burst_of_sparks_is_seen_whole(shared, name):
    scene = load(shared / "data/dynamic/fireworks" / name)
    sparks = np.vstack([places(each)[each.opacities > 0.1] for each in scene.samples()])
    seen = pixels(camera := still(scene), sparks) / camera.size
    assert ((seen > 0) & (seen < 1)).all(axis=1).mean() > 0.9
