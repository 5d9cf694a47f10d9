"""A scene's own camera files and photographs, and gsplat's world."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filming import EXAMPLES, colmap_text, example, inria, photograph, pixels, ring, sphere, splats, write

from splatrender.cameras import Viewpoint, cameras_json, plan_animation, plan_still, read_cameras
from splatrender.cameras.gsplat_world import normalisation
from splatrender.errors import InfoNote
from splatrender.model.camera import Camera
from splatrender.model.pose import matrix_from_degrees
from splatrender.model.transform import Transform

BY_HAND = Viewpoint(eye=(0, 0, -4), target=(0, 0, 0), up=(0, -1, 0))


def model_in(folder, points=None):
    return splats(sphere(50) if points is None else points, sources=(write(folder / "model.ply", ""),))


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_file_that_a_reader_opens_is_a_source(name, tmp_path, monkeypatch):
    path, opened, real_open = example(name, tmp_path), set(), open
    for opener in ("io.open", "builtins.open"):
        monkeypatch.setattr(opener, lambda file, *a, **k: opened.add(str(file)) or real_open(file, *a, **k))
    sources = plan_still(splats(sphere(50)), Viewpoint(cameras=path)).sources
    assert str(path) in opened
    assert {Path(each) for each in opened if each.startswith(str(tmp_path))} <= set(sources)


def test_a_plan_lists_the_dataset_even_with_a_camera_placed_by_hand(tmp_path):
    example("colmap text", tmp_path / "data/sparse/0")
    kept = [
        write(tmp_path / "run/cameras.json", inria(ring([0]))),
        write(tmp_path / "data/sparse/0/points3D.txt", ""),
        tmp_path / "data/sparse/0/cameras.txt",
        *(
            photograph(tmp_path / "data" / name)
            for name in ("images/a b.jpg", "images_4/A B.png", "input/a b.jpg")
        ),
        photograph(tmp_path / "data/images/photo 00.JPG"),
    ]
    free = [photograph(tmp_path / "data/images/render.png"), photograph(tmp_path / "data/out/a b.png")]
    write(tmp_path / "run/cfg_args", f"Namespace(source_path={str(tmp_path / 'data')!r})")
    sources = set(plan_still(model_in(tmp_path / "run"), BY_HAND).sources)
    assert (set(kept) - sources, set(free) & sources) == (set(), set())


@pytest.mark.parametrize(("name", "found"), [("export_7000.ply", True), ("vase.ply", False)])
def test_a_trainers_model_may_lie_one_folder_below_its_dataset(name, found, tmp_path):
    cameras = example("nerfstudio", tmp_path)
    scene = splats(sphere(50), sources=(write(tmp_path / "run" / name, ""),))
    assert (cameras in plan_still(scene, BY_HAND).sources) == found


def test_saved_cameras_beside_the_model_may_be_written_again(tmp_path):
    scene = model_in(tmp_path)
    write(tmp_path / "cameras.json", cameras_json(plan_still(scene, BY_HAND).shots))
    assert plan_still(scene, BY_HAND).sources == ()


def test_views_play_in_natural_order_but_are_split_as_trainers_split_them(tmp_path):
    cameras = [replace(camera, name=f"f{i + 1}.jpg") for i, camera in enumerate(ring(range(12)))]
    as_text = sorted(cameras, key=lambda camera: camera.name)
    listed = [
        entry | {"img_name": camera.name} for entry, camera in zip(inria(as_text), as_text, strict=True)
    ]
    for path in (colmap_text(tmp_path, cameras), write(tmp_path / "cameras.json", listed)):
        assert [shot.camera.name for shot in read_cameras(path).shots] == [each.name for each in cameras]
        chosen = plan_animation(splats(sphere(50)), Viewpoint(cameras=path), every=8).shots
        assert [shot.camera.name for shot in chosen] == ["f1.jpg", "f6.jpg"]


def test_the_normalisation_of_a_case_worked_by_hand():
    # Cameras around (10, 0, 0) with -Y up, over a ground that is longest along Z and has one high point.
    eyes = [(14, 0, 0), (6, 0, 0), (10, 0, 4), (10, 0, -4)]
    cameras = [Camera.look_at(eye, (10, 0, 0)) for eye in eyes]
    points = np.array([(10 + x, 1, z) for x in (-2, 2) for z in (-8, 8)] + [(10, -1, 0)], float)
    moved = normalisation(cameras, points)
    # Their axes pass nearest the origin at x = 0, 0, 10 and 10. The median distance from x = 5 is root 41.
    scale = 1 / 41**0.5
    assert abs(moved[:3, :3]) == pytest.approx(scale * np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]]))
    assert moved @ (10, -1, 0, 1) == pytest.approx((0, 0, 2 * scale, 1))
    assert np.linalg.det(moved) > 0


@pytest.fixture
def gsplat_run(tmp_path):
    """A run's scene from the transform that was applied to it, with the dataset's cameras and points."""
    random = np.random.default_rng(0)
    ground = random.uniform(-1, 1, (1500, 3)) * (3, 2, 0.02)
    points = np.vstack([ground, sphere(600) * 0.6 + (1.5, 0.7, 0.6)])
    world = Transform((5, -3, 2), (20, 50, 110), 1.7)
    cameras = [
        replace(each.transformed(world), name=f"{i}.jpg") for i, each in enumerate(ring(range(0, 300, 30)))
    ]
    points = world.apply(points)
    colmap_text(tmp_path / "data/sparse/0", cameras, points[::3])
    write(tmp_path / "run/cfg.yml", "data_dir: data\nnear_plane: 0.02\nnormalize_world_space: true\n")

    def trained(change):
        moved = change @ normalisation(cameras, points[::3])
        return model_in(tmp_path / "run/ply", points @ moved[:3, :3].T + moved[:3, 3])

    return trained, cameras, points


@pytest.mark.parametrize("signs", [(1, 1, 1), (1, -1, -1), (-1, -1, 1)])
def test_colmap_views_follow_gsplat_whichever_way_its_axes_pointed(signs, gsplat_run, tmp_path):
    trained, cameras, points = gsplat_run
    scene = trained(np.diag([*signs, 1]))
    plan = plan_still(scene, Viewpoint(cameras=tmp_path / "data", view=3))
    camera = plan.shots[0].camera
    assert pixels(camera, scene.means[-50:]) == pytest.approx(pixels(cameras[3], points[-50:]), abs=1e-3)
    assert (camera.near, [type(note) for note in plan.notes]) == (0.02, [InfoNote])


def test_a_normalisation_that_does_not_fit_is_told(gsplat_run, tmp_path):
    turned = np.eye(4)
    turned[:3, :3] = matrix_from_degrees(np.array([70, 0, 0]))
    scene, viewpoint = gsplat_run[0](turned), Viewpoint(cameras=tmp_path / "data", view=3)
    assert "does not fit the splats" in plan_still(scene, viewpoint).notes[0]
    (tmp_path / "data/sparse/0/points3D.txt").unlink()
    assert "needs points3D.txt" in plan_still(scene, replace(viewpoint)).notes[0]


def test_binary_points_are_read_past_their_tracks(tmp_path):
    from splatrender.cameras.readers.colmap import read_points
    from splatrender.formats.scene_file import SceneFile

    records = [struct.pack("<Q3d3BdQ", 7, x, 2, 3, 9, 9, 9, 0.5, x) + bytes(8 * x) for x in (2, 0, 1)]
    path = write(tmp_path / "points3D.bin", struct.pack("<Q", 3) + b"".join(records))
    assert read_points(SceneFile(path)).tolist() == [[2, 2, 3], [0, 2, 3], [1, 2, 3]]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"target": (0, 0, -9)}, "behind the camera"),
        ({"target": (9, 0, -4)}, "out of view"),
        ({"near": 20}, "lower `near`"),
        ({}, "too faint"),
    ],
)
def test_a_blank_picture_gets_its_likely_cause(flags, words):
    assert words in plan_still(splats(sphere(200)), replace(BY_HAND, **flags)).why_blank()
