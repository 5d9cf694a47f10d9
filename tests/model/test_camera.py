from dataclasses import replace

import numpy as np
import pytest
from filming import pixels

from splatrender.errors import UsageError
from splatrender.model import pose
from splatrender.model.camera import Camera

EYE, TARGET = (0, 0, -4), (0, 0, 0)


def test_look_at_has_x_right_and_y_down():
    camera = Camera.look_at(EYE, TARGET, size=(200, 100), fov_y_degrees=90)
    assert np.allclose(pixels(camera, [TARGET, (4, 0, 0), (0, 4, 0)]), [(100, 50), (150, 50), (100, 100)])
    assert camera.focus == 4


def test_orthographic_matches_perspective_at_the_target():
    near_lens, flat = (Camera.look_at(EYE, TARGET, projection=p) for p in ("perspective", "orthographic"))
    assert np.allclose(pixels(flat, [(1, 1, 0), (1, 1, 9)]), pixels(near_lens, (1, 1, 0)))
    assert flat.fov_y_degrees == pytest.approx(50)


def test_fisheye_and_panorama_are_in_pixels_per_radian():
    fisheye = Camera.look_at(EYE, TARGET, size=(200, 100), projection="fisheye")
    assert fisheye.focal == pytest.approx((100 / np.pi, 100 / np.pi))
    assert Camera.look_at(
        EYE, TARGET, projection="fisheye", fov_y_degrees=360
    ).fov_y_degrees == pytest.approx(360)
    panorama = Camera.look_at(EYE, TARGET, projection="equirectangular")
    assert panorama.size == (2160, 1080)
    assert panorama.resized((300, 100)).focal == pytest.approx((300 / (2 * np.pi), 100 / np.pi))


def test_resizing_follows_the_height_and_keeps_the_offset_from_the_middle():
    camera = Camera(np.zeros(3), np.eye(3), (100, 50), (80, 90), (60, 20)).resized((400, 100))
    assert (camera.size, camera.focal, camera.principal) == ((400, 100), (160, 180), (220, 40))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"eye": TARGET}, "same point"),
        ({"up": (0, 0, 2)}, "along its up"),
        ({"up": (0, 0, 0)}, "give a direction"),
        ({"eye": (np.nan, 0, 0)}, "eye must be three finite"),
        ({"target": (0, np.inf, 0)}, "target must be three finite"),
        ({"eye": (1, 2)}, "three finite"),
        *(({"fov_y_degrees": fov}, "field of view") for fov in (0, -5, 180, np.nan)),
        *(({"near": near}, "near plane") for near in (0, -1, np.inf)),
        ({"size": (0, 5)}, "1x1 or more"),
        ({"size": (5.5, 5)}, "whole pixels"),
        ({"size": (70_000, 1)}, "limit"),
        ({"size": (60_000, 60_000)}, "limit"),
        ({"projection": "cubic"}, "unknown projection"),
    ],
)
def test_a_camera_that_cannot_work_is_refused(arguments, words):
    with pytest.raises(UsageError, match=words):
        Camera.look_at(**{"eye": EYE, "target": TARGET} | arguments)


@pytest.mark.parametrize(
    "change",
    [
        {"world_from_camera": 2 * np.eye(3)},
        {"focal": (0, 1)},
        {"principal": (np.nan, 0)},
        {"radial": (0,) * 7},
    ],
)
def test_fields_are_checked(change):
    with pytest.raises(UsageError):
        replace(Camera.look_at(EYE, TARGET), **change)


def test_rotations_survive_their_other_forms_and_two_half_screws_make_a_whole():
    random = np.random.default_rng(0)
    for quaternion in [*random.normal(size=(50, 4)), *np.eye(4)]:
        rotation, shift = pose.matrix_from_quaternion(quaternion), random.normal(size=3)
        assert np.allclose(pose.turn(*pose.axis_and_angle(rotation)), rotation)
        (step,), (half,) = pose.screw((np.zeros(3), np.eye(3)), (shift, rotation), np.array([0.5]))
        assert np.allclose(half @ half, rotation)
        assert np.allclose(step + half @ step, shift)


@pytest.mark.parametrize(("convention", "point"), [("opencv", (1.5, 2.25, 5)), ("opengl", (1.5, 1.75, 1))])
def test_a_camera_from_matrices_projects_as_they_say(convention, point):
    world_from_camera = np.eye(4)
    world_from_camera[:3, 3] = 1, 2, 3
    camera = Camera.from_matrix(
        world_from_camera, [[100, 0, 30], [0, 80, 20], [0, 0, 1]], (64, 48), convention
    )
    assert np.ravel(pixels(camera, point)) == pytest.approx([55, 30])


@pytest.mark.parametrize(
    "changes",
    [{"convention": "blender"}, {"pose": np.diag([1, 1, -1, 1])}, {"pose": np.ones((4, 4))},
     {"size": (3.5, 4)}, {"K": [[9, 0, 0], [0, 9, 0], [2, 2, 1]]}, {"K": [9, 9, 2, 2]}, {"aperture": -1}],
)  # fmt: skip
def test_matrices_that_are_no_camera_are_refused(changes):
    with pytest.raises(UsageError):
        Camera.from_matrix(**{"pose": np.eye(4), "K": np.eye(3), "size": (4, 4)} | changes)


def test_looking_straight_down_needs_no_up():
    assert Camera.look_at((0, -5, 0), (0, 0, 0)).world_from_camera[:, 2].tolist() == [0, 1, 0]
