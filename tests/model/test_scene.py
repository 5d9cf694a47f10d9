from dataclasses import fields, replace

import numpy as np
import pytest
from splat_arrays import CAMERA, cloud, pair

from splatrender import Camera, Frame, Renderer, Scene, Shot, Transform, load
from splatrender.cameras import Viewpoint, plan_still
from splatrender.errors import UsageError
from splatrender.model.pose import matrix_from_quaternion
from splatrender.model.scene import Motion

MOVE = Transform((1, -2, 3), (20, 130, -70), 2.5)


def picture(scene, camera=CAMERA, time=0.0):
    with Renderer(scene, pixel_format="float32") as renderer:
        return renderer.render(camera, time).rgb


def decibels(first, second):
    return -10 * np.log10(np.mean((first - second) ** 2) + 1e-20)


def covariances(scene):
    axes = np.array([matrix_from_quaternion(q) for q in scene.rotations]) * scene.scales[:, None]
    return axes @ axes.transpose(0, 2, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"means": [[0, 0, 0]]}, "`scales` has 2 rows, and `means` 1"),
        ({"means": [0, 0, 0]}, r"`means` must have the shape \(N, 3\)"),
        ({"means": [[0, 0, 0], [1, 2]]}, "`means` must be an array"),
        ({"colours": None}, "`colours` must hold numbers"),
        ({"colours": np.zeros((2, 8))}, "`features`"),
        ({"colours": [[1, 0, 0], [0, np.nan, 0]]}, "`colours` is not finite in row 1"),
        ({"colours": np.uint8([[255, 0, 0], [0, 9, 0]])}, "divide"),
        ({"sh": np.zeros((2, 16, 3))}, "DC term"),
        ({"sh": np.zeros((2, 1, 3))}, "DC term"),
        ({"sh": np.zeros((2, 3, 15))}, r"\(N, K, 3\)"),
        ({"sh": np.full((2, 3, 3), 1e6)}, "float16"),
        ({"scales": np.full((2, 3), -4.0)}, "logarithms"),
        ({"opacities": [2.2, 0.5]}, "sigmoid"),
        ({"opacities": 0.5}, r"shape \(N\)"),
        ({"labels": [0.5, 1]}, "integers"),
        ({"labels": [0, -1]}, "`labels` holds -1"),
        ({"features": np.zeros((3, 4))}, "`features` has 3 rows"),
        ({"motion": Motion([0], [np.inf], np.zeros((1, 3, 3)), np.zeros((1, 4)))}, "`motion` has 1 rows"),
        ({"kernel": "4dgs"}, "unknown kernel"),
        ({"low_pass": -1}, "`low_pass`"),
    ],
)
def test_arrays_that_would_be_drawn_wrongly_are_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        pair(**changes)


def test_lists_columns_and_numpy_sizes_are_drawn_like_arrays():
    scene = pair(means=[[0, 0, 0], [3, 0, 0]], opacities=np.full((2, 1), 0.6), colours=[[1, 0, 0], [0, 1, 0]])
    camera = Camera.look_at([0, 0, -4], [0, 0, 0], size=np.array([33, 33]))
    assert list(map(type, camera.size)) == [int, int]
    assert picture(scene, camera)[16, 16] == pytest.approx([0.6, 0, 0], abs=1e-3)


def test_a_camera_edited_inside_a_generator_gives_each_frame_its_own_view():
    shot = Shot(replace(CAMERA))

    def moving():
        for step in range(6):
            shot.camera.position[0] = step / 5
            yield shot if step % 2 else shot.camera

    with Renderer(pair()) as renderer:
        together = [frame.rgb for frame in renderer.render_many(moving())]
        alone = [renderer.render(shot.camera).rgb for _ in moving()]
    assert np.array_equal(together, alone)


@pytest.mark.parametrize(
    "arguments",
    [{"time": np.nan}, {"time": "noon"}, {"following": CAMERA}, {"poses": [Transform()]},
     {"poses": {"vase": np.diag([1, 2, 1, 1])}}, {"holdout": np.zeros((3, 3))}],
)  # fmt: skip
def test_a_shot_that_cannot_work_is_refused(arguments):
    with pytest.raises(UsageError):
        Shot(CAMERA, **arguments)


def test_a_selection_takes_every_array_and_remembers_its_rows():
    scene = cloud(moving=True, labels=np.arange(60), features=np.arange(60.0))
    odd = scene[scene.labels % 2 == 1][1:3]
    assert odd.rows.tolist() == odd.labels.tolist() == odd.features[:, 0].tolist() == [3, 5]
    assert np.array_equal(odd.motion.paths, scene.motion.paths[[3, 5]])
    assert np.array_equal(scene[[3, 5]].sh, odd.sh)
    assert (len(scene[7]), len(scene[scene.labels < 0])) == (1, 0)
    with pytest.raises(UsageError, match="60 splats"):
        scene[np.ones(59, bool)]


def test_a_transform_scales_then_turns_about_x_y_z_then_moves():
    # X takes +y to +z, Y takes +z to +x, and Z takes +x to +y.
    assert Transform((1, 0, 0), (90, 90, 0), 2).apply((0, 1, 0)) == pytest.approx((3, 0, 0))
    assert Transform(rotation=(90, 90, 90)).apply((0, 1, 0)) == pytest.approx((0, 1, 0))
    assert Transform(rotation=(1, 0, 0, 1)).apply((1, 0, 0)) == pytest.approx((0, 1, 0))
    assert Transform.from_matrix(MOVE.affine).affine @ MOVE.inverse().affine == pytest.approx(np.eye(4))
    for wrong in (np.diag([1, 1, -1]), MOVE.affine.T, np.zeros((4, 4))):
        with pytest.raises(UsageError):
            Transform.from_matrix(wrong)


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
def test_a_scene_moved_with_its_camera_looks_the_same(moving, projection):
    scene = cloud(moving=moving)
    scene.rotations[0] = 0 if not moving else scene.rotations[0]
    camera = Camera.look_at((0, 0, -4), (0, 0, 0), size=(33, 33), projection=projection)
    moved = picture(scene.transformed(MOVE), camera.transformed(MOVE), 0.4)
    assert decibels(moved, picture(scene, camera, 0.4)) > 60


def test_a_mirrored_scene_gives_the_mirrored_picture():
    assert decibels(picture(cloud().transformed(np.diag([-1, 1, 1]))), picture(cloud())[:, ::-1]) > 60


def test_a_stretch_maps_each_covariance():
    matrix = MOVE.matrix @ np.diag([1, -2, 3])
    expected = matrix @ covariances(cloud()) @ matrix.T
    assert covariances(cloud().transformed(matrix)) == pytest.approx(expected, abs=1e-5)


def test_a_moment_of_a_clip_is_the_same_picture():
    scene = cloud(moving=True)
    assert decibels(picture(scene.at(0.3)), picture(scene, time=0.3)) > 60


def test_the_fingerprint_follows_the_pixels_only():
    scene = cloud(moving=True, labels=np.arange(60), features=np.ones((60, 2)))
    assert replace(scene, notes=("a",), format="PLY", up=(0, 0, 1)).fingerprint() == scene.fingerprint()
    changes = [{"antialias": True}, {"low_pass": 0.1}, {"kernel": "2dgs"}, {"motion": None}]
    for field in fields(Scene):
        if isinstance(values := getattr(scene, field.name), np.ndarray):
            changes.append({field.name: values // 2})
    prints = {replace(scene, **change).fingerprint() for change in [{}, *changes]}
    assert len(prints) == len(changes) + 1


@pytest.mark.parametrize(("kind", "half"), [(np.uint8, 128), (np.uint16, 32768), (np.float32, 0.5)])
def test_alpha_over_a_background_has_the_type_of_the_pixels(kind, half):
    alpha = Frame(np.zeros((1, 1, 3), kind), coverage=np.float32([[0.5]])).alpha
    assert (alpha.dtype, alpha.item()) == (kind, half)


def test_a_real_scene_with_harmonics_moved_with_its_camera_looks_the_same(shared):
    scene = load(shared / "data" / "static" / "skull_sh3.sog")
    camera = plan_still(scene, Viewpoint(size=(160, 90))).shots[0].camera
    assert decibels(picture(scene.transformed(MOVE), camera.transformed(MOVE)), picture(scene, camera)) > 55
