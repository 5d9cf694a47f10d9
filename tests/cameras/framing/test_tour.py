import json
from itertools import pairwise

import numpy as np
import pytest
from filming import box, inria, pixels, ring, room, sphere, splats, values, write

from splatrender import SplatError
from splatrender.cameras import Viewpoint, parse_shot, plan_animation, plan_tour, shot_json
from splatrender.cli import main

SMALL = Viewpoint(size=(64, 36))


def cameras(plan):
    return [shot.camera for shot in plan.shots]


def two_rooms():
    """Side by side along X, with no door in the wall at x = 4."""
    one = room().means
    return splats(np.vstack([one, one + np.array([8, 0, 0])]), 0.06, up=(0, -1, 0))


def test_an_object_goes_from_the_whole_to_its_detail_and_back():
    plain, detail = sphere(6000), sphere(6000) * 0.15 + np.array([0.4, -0.6, -0.75])
    scene = splats(np.vstack([plain, detail]), np.repeat([0.03, 0.005], 6000), up=(0, -1, 0))
    scene.colours[6000:] = np.random.default_rng(0).random((6000, 1))
    views = cameras(plan_tour(scene, SMALL, seconds=4, fps=10))
    assert len(views) == 40
    for camera in views[0], views[-1]:
        assert abs(pixels(camera, plain) / camera.size - 0.5).max() < 0.5
    start, middle = (pixels(camera, detail) / camera.size for camera in (views[0], views[20]))
    assert abs(middle.mean(axis=0) - 0.5).max() < 0.15
    assert np.ptp(middle[:, 1]) > 2 * np.ptp(start[:, 1])
    assert min(np.linalg.norm(camera.position) for camera in views) > 1.2


def test_a_tour_of_rooms_cuts_and_never_crosses_a_wall():
    tour = plan_tour(two_rooms(), SMALL, seconds=12, fps=10)
    eyes = np.array([camera.position for camera in cameras(tour)])
    assert set(eyes[:, 0] > 4) == {False, True}
    assert abs(eyes[:, 0] - 4).min() > 0.2
    assert (abs(eyes - (4, 0, 0)) < (7.8, 1, 2.8)).all()
    cuts = sum(key.cut for key in tour.keyframes.keys)
    assert sum(np.linalg.norm(b - a) > 0.15 for a, b in pairwise(eyes)) <= cuts  # 1.5 units a second
    saved = plan_animation(two_rooms(), SMALL, keyframes=parse_shot(json.loads(shot_json(tour.keyframes))))
    assert list(map(values, cameras(saved))) == list(map(values, cameras(tour)))


def test_a_tour_keeps_near_the_training_cameras(tmp_path):
    trained = ring(range(-40, 41, 8), target=(0, 3, 0), height=0.3)
    write(tmp_path / "cameras.json", inria(trained))
    wall = np.random.default_rng(0).uniform(-1, 1, (12_000, 3)) * (9, 0.1, 5) + (0, 3, 0)
    scene = splats(
        np.vstack([wall, box(2000, (0.5, 0.5, 0.5)) + wall.mean(axis=0)]), 0.1, sources=(tmp_path / "a.ply",)
    )
    eyes = np.array([camera.position for camera in cameras(plan_tour(scene, SMALL, seconds=6, fps=5))])
    assert np.linalg.norm(eyes[:, None] - [each.position for each in trained], axis=2).min(axis=1).max() < 1
    assert np.ptp(eyes[:, 0]) > 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "points", [[], [(5, 5, 5)], np.ones((900, 3))], ids=["empty", "one splat", "one point"]
)
def test_degenerate_scenes_get_a_tour(points):
    assert len(plan_tour(splats(points), SMALL, seconds=1).shots) == 30


def test_time_and_a_bad_length():
    clip = splats(sphere(), velocity=(1, 0, 0))
    assert {shot.time for shot in plan_tour(clip, SMALL, seconds=1, time=0.25).shots} == {0.25}
    with pytest.raises(SplatError, match="`seconds` is 0"):
        plan_tour(clip, SMALL, seconds=0)


def test_the_saved_shot_gives_the_same_frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    common = ["demo", "--size", "48x32", "--quiet", "-o"]
    assert not main(["tour", *common, "a/%d.png", "--seconds", "1", "--fps", "4", "--save-shot", "shot.json"])
    assert not main(["animate", *common, "b/%d.png", "--cameras", "shot.json"])
    first, second = ([path.read_bytes() for path in sorted(tmp_path.glob(f"{each}/*.png"))] for each in "ab")
    assert len(set(first)) == 4 and first == second
