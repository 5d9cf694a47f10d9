import json
from dataclasses import replace

import numpy as np
import pytest
from filming import pixels, sphere, splats, values, write

from splatrender.cameras import (
    Key,
    Keyframes,
    Viewpoint,
    cameras_json,
    parse_shot,
    plan_animation,
    plan_still,
    read_shot,
    shot_json,
)
from splatrender.errors import SplatError
from splatrender.model.scene import Clip

SCENE = splats(sphere(200), velocity=(0.5, 0, 0), clip=Clip(20, 24))
Z = (0, 0, 1)
SHOT = {
    "splatrender": "shot",
    "version": 1,
    "up": "z",
    "fps": 30,
    "keys": [
        {"at": 0, "eye": [0, -3, 0.2], "target": [0, -10, 0]},
        {"at": 4, "eye": [1, -5, 0.4], "target": [4, -6, 0], "fov": 40},
    ],
}


def cameras(keys, fps=30, **fields):
    plan = plan_animation(SCENE, Viewpoint(), keyframes=Keyframes(keys, up=Z, **fields), fps=fps)
    return [shot.camera for shot in plan.shots]


def speeds(cameras):
    return np.linalg.norm(np.diff([camera.position for camera in cameras], axis=0), axis=1)


def forwards(cameras):
    return np.array([camera.world_from_camera[:, 2] for camera in cameras])


def assert_at(camera, key):
    assert camera.position == pytest.approx(key.eye, abs=1e-6)
    assert pixels(camera, key.target)[0] == pytest.approx(camera.principal, abs=1e-3)


def test_a_shot_file_starts_and_ends_on_its_keys(tmp_path):
    plan = plan_animation(SCENE, Viewpoint(cameras=write(tmp_path / "shot.json", SHOT), size=(64, 36)))
    first, last = plan.shots[0].camera, plan.shots[-1].camera
    assert (len(plan.shots), plan.fps, plan.shots[60].time) == (120, 30, 0.5)
    for camera, key in zip((first, last), parse_shot(SHOT).keys, strict=True):
        assert_at(camera, key)
    assert (first.fov_y_degrees, last.fov_y_degrees, last.focus) == pytest.approx((50, 40, 10.16**0.5))
    assert first.world_from_camera[2, 1] < -0.99  # down in the picture is -Z


@pytest.mark.parametrize("seed", range(12))
def test_random_shots_pass_their_keys_smoothly_and_level(seed):
    random = np.random.default_rng(seed)
    count, loop = random.integers(2, 7), seed % 3 == 0
    seconds = np.cumsum(random.uniform(1, 3, count)) if seed % 2 else [None] * count
    targets = random.normal(size=(count, 3)) * random.choice([0, 0.2, 5])
    keys = [Key(4 * random.normal(size=3), *each) for each in zip(targets, seconds, strict=True)]
    shot = Keyframes(keys, up=Z, loop=loop)
    for key, second in zip(keys, shot.key_seconds, strict=True):
        assert key.at in (None, second)
        before, at, after = (shot.shot(second + step).camera for step in (-1e-4, 0, 1e-4))
        assert_at(at, key)
        # No sudden change of velocity, in place or in aim.
        assert abs(before.position - 2 * at.position + after.position).max() / 1e-4 < 0.05
        assert abs(np.diff(forwards([before, at, after]), 2, axis=0)).max() / 1e-4 < 0.1
    along = [shot.shot(second).camera for second in np.linspace(0, shot.duration, 400)]
    assert max(abs(camera.world_from_camera[2, 0]) for camera in along) < 1e-12
    assert np.linalg.norm(np.diff(forwards(along), axis=0), axis=1).max() < 0.25


def test_keys_without_times_are_passed_at_an_even_speed_that_eases_at_the_ends():
    eyes = [(0, 0, 0), (0.5, 0, 0), (6, 2, 0), (7, 4, 1), (7, 9, 1)]
    steps = speeds(cameras([Key(eye, (20, 20, 0)) for eye in eyes], seconds=10))
    assert len(steps) == 299
    assert steps[61:-61] == pytest.approx(steps[150], rel=0.02)
    assert max(steps[0], steps[-1]) < 0.01 * steps[150]
    assert (np.diff(steps[:55]) > 0).all()


def test_four_keys_on_a_circle_loop_at_full_speed_around_their_target():
    keys = [Key(eye, (0, 0, 0)) for eye in [(4, 0, 1), (0, 4, 1), (-4, 0, 1), (0, -4, 1)]]
    for closed in (keys, [*keys, keys[0]]):
        loop = cameras(closed, seconds=4, loop=True)
        steps = speeds([*loop, loop[0]])
        assert steps == pytest.approx(2 * np.pi * 4 / 120, rel=0.03)
        assert max(abs(pixels(camera, (0, 0, 0)) - camera.principal).max() for camera in loop) < 1e-6


def test_a_camera_that_stays_pans_the_short_way_and_can_look_straight_down():
    pan = forwards(cameras([Key((0, 0, 0), (1, 0.01, 0)), Key((0, 0, 0), (-100, 1, 0))], seconds=2))
    assert pan[30] == pytest.approx((0, 1, 0), abs=1e-3)
    crane = cameras([Key((0, -4, 1), (0, 0, 0)), Key((0, 0, 5), (0, 0, 0))], seconds=2)
    assert crane[-1].world_from_camera == pytest.approx(np.diag([1, -1, -1]))


def test_a_cut_jumps_and_is_not_blurred():
    target = (0, 0, 0)
    keys = [Key((0, -4, 0), target, 0), Key((1, -4, 0), target, 1), Key((0, 9, 0), target, 1, cut=True)]
    keys += [Key((2, 9, 0), target, 2), Key((5, 5, 5), target, 3, cut=True)]
    shots = plan_animation(SCENE, Viewpoint(), keyframes=Keyframes(keys, up=Z, fps=10, seconds=4)).shots
    assert [shot.camera.position[1] for shot in shots] == pytest.approx([-4] * 10 + [9] * 20 + [5] * 10)
    assert shots[9].following.camera.position == pytest.approx((1, -4, 0), abs=0.02)
    assert shots[25].camera.position == pytest.approx((2, 9, 0))  # it waits for a later cut


def test_cuts_alone_are_a_slide_show():
    keys = [Key((x, -4, 0), (0, 0, 0), cut=True) for x in range(3)]
    shown = [camera.position[0] for camera in cameras(keys, fps=10, seconds=3)]
    assert (shown == sorted(shown), set(shown)) == (True, {0, 1, 2})
    assert min(map(shown.count, range(3))) >= 8


def test_a_clip_plays_freezes_and_plays_on():
    times = {0: None, 1: 0.4, 2: None, 3: 0.4, 4: 1}
    keys = [Key((at, -4, 0), (0, 0, 0), at, time=time) for at, time in times.items()]
    plan = plan_animation(SCENE, Viewpoint(), keyframes=Keyframes(keys, fps=2))
    assert [shot.time for shot in plan.shots] == pytest.approx([0, 0.2, 0.4, 0.4, 0.4, 0.4, 0.4, 0.7])
    assert plan.shots[-1].following.time == 1


def test_roll_focus_and_aperture():
    ahead = Key((0, 0, 0), (0, 5, 0), 0, focus=2, aperture=0.1, fov=30)
    shot = Keyframes([ahead, Key((0, 0, 0), (0, 5, 0), 2, roll=90, focus=8)], up=Z)
    first, middle, last = (shot.shot(second).camera for second in range(3))
    assert (first.focus, middle.focus, last.focus) == pytest.approx((2, 4, 8))
    assert (last.aperture, last.fov_y_degrees) == pytest.approx((0.1, 30))
    assert -last.world_from_camera[:, 1] == pytest.approx((1, 0, 0))  # its top has leant to the right
    assert Keyframes([replace(ahead, aperture=None)]).shot(1).camera.aperture is None


def test_flags_retime_a_shot(tmp_path):
    viewpoint = Viewpoint(cameras=write(tmp_path / "shot.json", SHOT))
    middle = plan_still(SCENE, replace(viewpoint, view=60)).shots[0].camera.position
    for motion, frames, fps in [({"fps": 10}, 40, 10), ({"seconds": 2}, 60, 30), ({"frames": 8}, 8, 30)]:
        plan = plan_animation(SCENE, viewpoint, **motion)
        assert (len(plan.shots), plan.fps) == (frames, fps)
        assert plan.shots[frames // 2].camera.position == pytest.approx(middle)


def test_a_panorama_along_a_path_stays_level():
    keys = [Key((0, -4, 3), (0, 0, 0), roll=20), Key((4, 0, -2), (0, 0, 0)), Key((0, 0, 5), (0, 0, 0))]
    viewpoint = Viewpoint(projection="equirectangular")
    shots = plan_animation(SCENE, viewpoint, keyframes=Keyframes(keys, up=Z), frames=20).shots
    for camera in (camera for shot in shots for camera in (shot.camera, shot.following.camera)):
        assert camera.world_from_camera[:, 1] == pytest.approx((0, 0, -1))
    assert forwards([shots[0].camera, shots[-1].camera]) == pytest.approx(
        np.array([(0, 1, 0), (-1, 0, 0)]), abs=0.01
    )


def test_a_shot_and_its_cameras_are_saved_exactly(tmp_path):
    keys = [Key((1 / 3, 0, 0), (0, 1, 0), 0, 20, 5, 2, 0.1, 0.5), Key((0, 0, 1), (0, 1, 0), cut=True)]
    shot = Keyframes(keys, (0, 0.6, 0.8), 2, 3, True, (32, 18), 0.5)
    assert read_shot(write(tmp_path / "shot.json", shot_json(shot))) == shot
    assert json.loads(shot_json(parse_shot(SHOT))) == SHOT
    shots = plan_animation(SCENE, Viewpoint(), keyframes=shot).shots
    saved = Viewpoint(cameras=write(tmp_path / "saved.json", cameras_json(shots)))
    assert [values(each.camera) for each in plan_animation(SCENE, saved).shots] == [
        values(each.camera) for each in shots
    ]


@pytest.mark.parametrize(
    ("top", "key", "words"),
    [
        ({}, {"fow": 3}, 'key 1: unknown field "fow"; did you mean "fov"'),
        ({"loops": True}, {}, 'unknown field "loops"; did you mean "loop"'),
        ({}, {"eye": [1, 2]}, 'key 1: "eye" must be 3 finite numbers'),
        ({}, {"target": None}, 'key 1: "target" is missing'),
        ({}, {"target": [1, -5, 0.4]}, 'key 1: "eye" and "target" are the same point'),
        ({}, {"fov": 200}, 'key 1: "fov" is 200'),
        ({}, {"aperture": -1}, 'key 1: "aperture"'),
        ({}, {"focus": 0}, 'key 1: "focus"'),
        ({}, {"cut": "yes"}, 'key 1: "cut" must be true or false'),
        ({}, {"at": 0}, 'key 1: "at" is 0, but must be later'),
        ({"seconds": 3}, {}, 'key 1: "at" is 4, past the end'),
        ({"seconds": 4, "loop": True}, {}, "no time for the way back"),
        ({"up": "north"}, {}, '"up" must be'),
        ({"version": 2}, {}, "version 2"),
        ({"splatrender": "stage"}, {}, "a shot file is needed"),
        ({"fps": 1e6}, {}, "past the limit"),
    ],
)
def test_a_mistake_names_the_key_and_the_field(top, key, words, tmp_path):
    path = write(tmp_path / "shot.json", SHOT | top | {"keys": [SHOT["keys"][0], SHOT["keys"][1] | key]})
    with pytest.raises(SplatError, match=f"shot.json: .*{words}"):
        plan_animation(SCENE, Viewpoint(cameras=path))
