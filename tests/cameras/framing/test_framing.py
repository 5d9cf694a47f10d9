from dataclasses import replace

import numpy as np
import pytest
from filming import box, inria, landscape, pixels, ring, room, sphere, splats, values, write

from splatrender import formats
from splatrender.cameras import Viewpoint, cameras_json, plan_still, plan_turntable
from splatrender.model.camera import Camera
from splatrender.model.pose import turn
from splatrender.model.scene import Clip
from splatrender.model.timeline import Timeline

SHAPE = sphere() * (1, 2, 0.5)
AXES = {"-y": (0, -1, 0), "z": (0, 0, 1)}


def still(scene, **flags):
    return plan_still(scene, Viewpoint(**flags)).shots[0].camera


def orbit(scene, **flags):
    return [shot.camera for shot in plan_turntable(scene, Viewpoint(**flags), frames=16).shots]


def assert_framed(cameras, points, least=0.75):
    """Whole in every view; and over all of them, centred and large."""
    seen = np.vstack([pixels(camera, points) / camera.size for camera in cameras])
    low, high = seen.min(axis=0), seen.max(axis=0)
    assert low.min() > 0 and high.max() < 1
    assert abs((low + high) / 2 - 0.5).max() < 0.05
    assert (high - low).max() > least


def pasted(note):
    """The printed camera, read back as the command line reads it."""
    words = note.removeprefix("camera: ").split()
    flags = {}
    for flag, text in zip(words[::2], words[1::2], strict=True):
        numbers = AXES.get(text) or (text,) if text[-1].isalpha() else tuple(map(float, text.split(",")))
        flags[flag[2:]] = numbers if len(numbers) == 3 else numbers[0]
    return flags


def bearings(cameras):
    return np.degrees([np.arctan2(camera.position[0], -camera.position[1]) for camera in cameras])


@pytest.fixture
def trained(tmp_path):
    """A scene in a training folder with these cameras."""

    def scene(cameras, points=SHAPE / 2):
        write(tmp_path / "cameras.json", inria(cameras))
        return splats(points, sources=(tmp_path / "point_cloud/iteration_7/point_cloud.ply",))

    return scene


@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920), (1, 1)])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-5, 0), (1e4, -7e4), (0.1, 1e6)])
def test_whole_centred_large_and_pasted_back(scale, offset, size, projection):
    points = SHAPE * scale + offset
    scene = splats(points, 0.01 * scale)
    plan = plan_still(scene, Viewpoint(size=size, projection=projection))
    assert_framed([plan.shots[0].camera], points)
    assert_framed(orbit(scene, size=size, projection=projection), points)
    assert values(still(scene, size=size, **pasted(plan.notes[0]))) == values(plan.shots[0].camera)


@pytest.mark.parametrize("seed", range(12))
def test_random_objects_stay_whole_among_floaters_and_haze(seed):
    random = np.random.default_rng(seed)
    sides, count = random.uniform(0.5, 2, 3), random.choice([400, 3000, 30_000])
    body = [sphere(count, seed) * sides, box(count, sides, seed), random.uniform(-1, 1, (count, 3)) * sides][
        seed % 3
    ]
    floaters = sphere(count // 20, seed) * random.uniform(6, 200, (count // 20, 1))
    clump = sphere(count // 30) + np.array([40, -9, 0])
    haze = random.normal(0, 8, (count, 3))
    opacity = np.concatenate([np.full(count + len(floaters) + len(clump), 0.8), np.full(count, 0.03)])
    offset = random.normal(0, 3, 3)
    scene = splats(
        np.vstack([body, floaters, clump, haze]) + offset, np.where(opacity > 0.5, 0.01, 0.5), opacity
    )
    assert_framed([still(scene)], body + offset)
    assert_framed(orbit(scene, size=(300, 500)), body + offset)


def test_two_things_far_apart_are_both_shown():
    points = np.vstack([sphere(3000), sphere(2000) + np.array([20, 0, 0])])
    assert_framed([still(splats(points))], points)


def test_the_whole_clip_is_framed():
    assert_framed([still(splats(SHAPE, velocity=(6, 0, 0)))], [SHAPE, SHAPE + np.array([6, 0, 0])])
    frames = [splats(sphere() * radius, radius / 100) for radius in (0.01, 0.1, 0.2, 1, 3)]
    assert_framed(orbit(Timeline(frames.__getitem__, [Clip(1)] * 5)), frames[-1].means)


@pytest.mark.parametrize(
    "scene",
    [
        splats([]),
        splats([(5, 5, 5)], 2),
        splats(np.ones((900, 3)), 0),
        splats(SHAPE, opacity=0),
        splats(SHAPE * (0, 1, 0), 0),
    ],
    ids=["empty", "one splat", "one point", "invisible", "a line"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_scenes_get_a_camera(scene):
    for camera in (still(scene), *orbit(scene)):
        assert 10 * camera.near < camera.focus < 50


def test_the_side_with_the_detail_faces_the_camera():
    scene = splats(sphere(), 0.05)
    assert still(scene).position[2] < -2
    face = scene.means[:, 0] > 0.5
    scene.colours[face] = np.where(scene.means[face, 1:2] > 0, 1, 0.4)
    assert still(scene).position[0] > 2


def test_up_is_the_flag_then_the_cameras_then_the_file(trained):
    def top(camera):
        return np.round(-camera.world_from_camera[:, 1]).tolist()

    marked = replace(trained(ring(range(0, 360, 30))), up=(1, 0, 0))
    assert top(still(marked, up=(0, 0, -1))) == [0, 0, -1]
    assert top(still(marked)) == top(still(marked, eye=(4, 0, 0), target=(0, 0, 0))) == [0, 0, 1]
    assert top(still(replace(marked, sources=()))) == [1, 0, 0]
    assert top(still(splats(SHAPE))) == [0, -1, 0]


def test_the_tilt_of_the_cameras_does_not_tilt_up(trained):
    assert pasted(plan_still(trained(ring([30], height=3)), Viewpoint()).notes[0])["up"] == (0, 0, 1)
    tilt = turn(np.array([0.6, 0.8, 0]), 0.5)
    arc = [
        Camera.look_at(tilt @ c.position, (0, 0, 0), up=tilt[:, 2]) for c in ring(range(0, 121, 20), height=3)
    ]
    assert pasted(plan_still(trained(arc), Viewpoint()).notes[0])["up"] == pytest.approx(tilt[:, 2], abs=0.03)


def test_eye_alone_and_target_alone():
    scene = splats(SHAPE + 5)
    for eye in [(5, 5, 20), (5, -20, 5)]:
        camera = still(scene, eye=eye)
        assert tuple(camera.position) == eye
        assert pixels(camera, (5, 5, 5))[0] == pytest.approx(camera.principal, abs=10)
    assert still(scene, eye=(5, 5, 5)).world_from_camera[:, 2] == pytest.approx((0, 0, 1))
    camera = still(scene, target=(5, 6, 5))
    assert pixels(camera, (5, 6, 5))[0] == pytest.approx(camera.principal)
    assert abs(pixels(camera, scene.means) / camera.size - 0.5).max() == pytest.approx(0.45, abs=0.03)


def test_training_cameras_around_an_object_give_an_orbit(trained, tmp_path):
    cameras = ring(range(40, 400, 30))
    scene = trained(cameras)
    views = orbit(scene, size=(400, 500))
    assert views[0].position == pytest.approx(cameras[0].position, abs=1e-3)
    assert np.ptp(bearings(views)) > 330
    assert_framed(views, scene.means)
    plan = plan_still(scene, Viewpoint())
    assert (plan.sources, plan.shots[0].camera.near) == ((tmp_path / "cameras.json",), 0.2)
    assert values(still(scene, **pasted(plan.notes[0]))) == values(plan.shots[0].camera)
    assert np.array_equal(still(scene, view="3").position, cameras[3].position)


def test_an_arc_of_cameras_gives_a_sway_within_it(trained):
    angles = bearings(orbit(trained(ring(range(20, 101, 10), height=2))))
    assert (angles.min(), angles[0], angles.max()) == pytest.approx((20, 60, 100), abs=2)


def test_a_forward_facing_rig_sways_within_what_it_saw(trained):
    wall = np.random.default_rng(0).uniform(-1, 1, (3000, 3)) * (8, 1, 6) + (0, 10, 0)
    rig = [Camera.look_at((x, 0, 0), (x, 1, 0), up=(0, 0, 1), size=(400, 300)) for x in (-2, -1, 0, 1, 2)]
    views = orbit(trained(rig, wall))
    assert views[0].position.tolist() == [0, 0, 0]
    assert 1.7 < max(abs(camera.position[0]) for camera in views) <= 2
    assert views[0].focal[0] / 1920 == pytest.approx(rig[0].focal[0] / 400, rel=0.01)


def test_cameras_are_found_through_a_link_to_the_iteration(trained, tmp_path):
    scene = trained(ring(range(0, 360, 30)))
    scene.sources[0].parent.mkdir(parents=True)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/latest").symlink_to(scene.sources[0].parent)
    linked = replace(scene, sources=(tmp_path / "links/latest/point_cloud.ply",))
    assert plan_still(linked, Viewpoint()).sources == (tmp_path / "cameras.json",)


def test_files_beside_the_scene_that_are_not_its_cameras_are_passed_over(trained, tmp_path):
    scene = trained(ring(range(0, 360, 30), target=(500, 0, 0)))
    alone = plan_still(replace(scene, sources=()), Viewpoint())
    for content, words in [
        (None, "do not look at"),
        ("[{", "not valid JSON"),
        (cameras_json(alone.shots), "camera: "),
    ]:
        if content:
            write(tmp_path / "cameras.json", content)
        plan = plan_still(scene, Viewpoint())
        assert words in plan.notes[0]
        assert values(plan.shots[0].camera) == values(alone.shots[0].camera)


def test_a_room_is_seen_from_inside_and_an_empty_box_from_outside():
    for camera in [*orbit(room()), still(room(), projection="equirectangular")]:
        assert (abs(camera.position) < (3.5, 1, 2.8)).all()
    empty = box(9000, (4, 1.5, 3))
    assert_framed(orbit(splats(empty)), empty)


def test_a_landscape_is_seen_from_within_its_clearing():
    views = orbit(landscape())
    assert all(2 < np.hypot(*camera.position[::2]) < 5.6 for camera in views)
    seen = np.vstack([pixels(camera, sphere()) / camera.size for camera in views])
    assert seen.min() > 0.1 and seen.max() < 0.9 and np.ptp(seen[:, 1]) > 0.4


def test_a_panorama_is_level():
    for scene in (splats(SHAPE), landscape()):
        assert still(scene, projection="equirectangular").world_from_camera[:, 1] == pytest.approx(
            (0, 1, 0), abs=1e-3
        )


def test_public_scenes(shared):
    def plan(name):
        return plan_turntable(formats.load(shared / "data" / name), Viewpoint(), frames=4)

    chair = plan("static/nerf_chair/chair.splat")
    assert (pasted(chair.notes[0])["up"], chair.sources[0].name) == ((0, 0, 1), "transforms_test.json")
    kitchen = pasted(plan("dynamic/kitchen.splatv").notes[0])
    assert abs(np.array(kitchen["eye"])).max() < 10 and kitchen["sweep"] <= 60
    assert kitchen["fov"] < 52  # which leaves out its streaks
    one, other = (plan(f"static/biker{kind}").shots[0].camera for kind in (".compressed.ply", "_v4.spz"))
    assert one.position == pytest.approx(other.position, abs=0.05)
