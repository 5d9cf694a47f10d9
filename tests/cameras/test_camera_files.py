import json
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filming import (
    AXES,
    EXAMPLES,
    OPENGL,
    POSITION,
    TRACK,
    example,
    gltf,
    inria,
    npy,
    photograph,
    pixels,
    ring,
    values,
    write,
)
from fuzz.cameras import SEEDS, check, mutated

from splatrender.cameras import cameras_json, read_cameras
from splatrender.errors import SplatError
from splatrender.model.shot import Shot

TEXT_EXAMPLES = [name for name in EXAMPLES if name not in ("colmap binary", "llff")]


def cameras(path, **options):
    return [shot.camera for shot in read_cameras(path, **options).shots]


def changed(name, folder, **keys):
    ((file, document),) = EXAMPLES[name].items()
    return write(folder / file, document | keys)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_format_gives_the_camera_worked_by_hand(name, tmp_path):
    camera = cameras(example(name, tmp_path))[0]
    assert np.allclose(camera.position, POSITION)
    assert np.allclose(camera.world_from_camera, AXES)
    assert camera.focal == pytest.approx([camera.size[0] / 2] * 2)  # 90 degrees across
    assert camera.principal == (camera.size[0] / 2, camera.size[1] / 2)


@pytest.mark.parametrize("name", TEXT_EXAMPLES)
@pytest.mark.parametrize("newline", ["\r\n", "\n\n \n", "\r"])
def test_files_as_editors_save_them(name, newline, tmp_path):
    path = example(name, tmp_path / "Café shots")
    clean = cameras(path)[0]
    for file in path.parent.iterdir():
        write(file, "\ufeff" + file.read_text().replace("\n", newline))
        file.rename(file.with_suffix(file.suffix.upper()))
    camera = cameras(path.with_suffix(path.suffix.upper()))[0]
    assert (values(camera), camera.name) == (values(clean), clean.name)


def test_json_is_known_by_content_whatever_its_name_keys_or_encoding(tmp_path):
    (entry,) = EXAMPLES["inria"]["cameras.json"]
    odd = json.dumps([dict(reversed(entry.items())) | {"extra": [1], "width": 64.0}]).encode("utf-16")
    assert values(cameras(write(tmp_path / "views", odd))[0]) == values(
        cameras(example("inria", tmp_path))[0]
    )


def test_stg_repeats_are_merged(tmp_path):
    first, second, third = inria(ring([0, 10, 20]))
    file = read_cameras(
        write(tmp_path / "cameras.json", [second] * 2 + [first] * 7 + [second] * 7 + [third] * 7)
    )
    assert (len(file.shots), file.shots[0].camera.near) == (3, 0.2)


def test_saved_shots_read_back_exactly_and_are_not_merged(tmp_path):
    first, second = ring([1, 2])
    lens = replace(
        first, principal=(1 / 3, 7), near=1e-5, projection="fisheye", radial=(0.1, 0.2), name='é,"'
    )
    shots = [Shot(lens, 0.1, Shot(lens, 1 / 7)), Shot(lens, 1 / 7, Shot(second, 0.3))]
    file = read_cameras(write(tmp_path / "saved.json", cameras_json(shots, fps=24)))
    assert (file.fps, file.shots[1].camera.name) == (24, lens.name)
    for read, shot in zip(file.shots, shots, strict=True):
        assert (values(read.camera), read.time) == (values(shot.camera), shot.time)
        assert (values(read.following.camera), read.following.time) == (
            values(shot.following.camera),
            shot.following.time,
        )


@pytest.mark.parametrize(
    ("model", "projection", "radial", "tangential", "note"),
    [
        ("PINHOLE 64 48 30 31 20 21", "perspective", (), (0, 0), ""),
        ("OPENCV 64 48 30 31 20 21 1 2 3 4", "perspective", (1, 2), (3, 4), ""),
        ("FULL_OPENCV 64 48 30 31 20 21 1 2 3 4 5 6 7 8", "perspective", (1, 2, 5, 6, 7, 8), (3, 4), ""),
        ("OPENCV_FISHEYE 64 48 30 31 20 21 1 2 3 4", "fisheye", (1, 2, 3, 4), (0, 0), ""),
        (
            "THIN_PRISM_FISHEYE 64 48 30 31 20 21 1 2 3 0 5 6 0 0",
            "fisheye",
            (1, 2, 5, 6),
            (0, 0),
            "FISHEYE p1;",
        ),
        (
            "RAD_TAN_THIN_PRISM_FISHEYE 64 48 30 31 20 21 1 2 3 4 5 6 7 8 9 9 9 9",
            "fisheye",
            (1, 2, 3, 4, 5, 6),
            (8, 7),
            "",
        ),
        ("FOV 64 48 30 31 20 21 0.9", "perspective", (), (0, 0), "FOV omega"),
    ],
)
def test_colmap_lenses(model, projection, radial, tangential, note, tmp_path):
    example("colmap text", tmp_path / "sparse/0")
    write(tmp_path / "sparse/0/cameras.txt", f"3 {model}")
    file = read_cameras(tmp_path)
    camera = file.shots[0].camera
    assert (camera.focal, camera.principal, camera.name) == ((30, 31), (20, 21), "a b.jpg")
    assert (camera.projection, camera.radial, camera.tangential) == (projection, radial, tangential)
    assert [note in line for line in file.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    "keypoints", ["", "\n", "\n\n", "1 2 3\n", "\n1.5 2 -1 3 4 5 6 7 8 9 1e1 11 12 13 14\n"]
)
def test_colmap_images_are_sorted_whatever_lies_between_them(keypoints, tmp_path):
    path = example("colmap text", tmp_path)
    write(path, "".join(f"1 1 0 0 0 0 0 0 3 {name}\n{keypoints}" for name in ("c  d.png", "0007", "b")))
    assert [camera.name for camera in cameras(path)] == ["0007", "b", "c  d.png"]


def test_blender_files_keep_their_order_and_times_and_take_the_size_of_their_pictures(tmp_path):
    from PIL import Image

    frames = [{"file_path": f"./train/r_{i}", "time": i / 20, "transform_matrix": OPENGL} for i in (2, 10)]
    path = changed("blender", tmp_path, frames=frames)
    file = read_cameras(path)
    assert [(s.camera.name, s.camera.size, s.time) for s in file.shots] == [
        ("r_2", (800, 800), 0.1),
        ("r_10", (800, 800), 0.5),
    ]
    (tmp_path / "train").mkdir()
    Image.new("RGB", (40, 30)).save(tmp_path / "train/r_2.png")
    assert cameras(path)[1].size == (40, 30)


def test_nerfstudio_lenses(tmp_path):
    frames = [
        {"file_path": name, "transform_matrix": OPENGL, "fl_x": 1, "k2": 0.2} for name in ("r/1", "l/1")
    ]
    file = read_cameras(changed("nerfstudio", tmp_path, frames=frames, k4=0.4))
    camera = file.shots[0].camera
    assert (camera.name, camera.focal, camera.radial) == ("l/1", (32, 32), (0.1, 0.2, 0, 0))
    assert "k4" in file.notes[0]
    for model, projection in {
        "OPENCV_FISHEYE": "fisheye",
        "EQUIRECTANGULAR": "equirectangular",
        "ORTHOPHOTO": "orthographic",
    }.items():
        assert cameras(changed("nerfstudio", tmp_path, camera_model=model))[0].projection == projection


def test_the_dataparser_moves_colmap_and_undoes_the_applied_transform(tmp_path):
    moved = write(
        tmp_path / "d.json", {"transform": [[1, 0, 0, 1], [0, 0, 1, 0], [0, -1, 0, 0]], "scale": 0.5}
    )
    from_colmap, from_nerfstudio, from_path = (
        cameras(example(name, tmp_path), dataparser=moved)[0]
        for name in ("colmap text", "nerfstudio", "camera path")
    )
    assert np.allclose(from_colmap.position, (1, 1.5, -1))
    assert np.allclose(from_colmap.world_from_camera[:, 1], (0, 0, -1))
    assert np.allclose(from_nerfstudio.position, (1, 1, 1.5))
    assert np.allclose(from_nerfstudio.world_from_camera, AXES)
    assert np.allclose(from_path.position, POSITION)


def test_a_camera_path_has_a_rate_times_and_a_lens(tmp_path):
    file = read_cameras(changed("camera path", tmp_path, camera_type="fisheye"))
    assert (file.fps, file.timed, file.shots[0].time, file.shots[0].camera.projection) == (
        2,
        True,
        0.25,
        "fisheye",
    )


def test_supersplat_animation_is_its_looping_spline(tmp_path):
    file = read_cameras(example("supersplat 2", tmp_path))
    along = [shot.camera.position[0] for shot in file.shots]
    assert (len(along), file.fps) == (20, 10)
    assert along[::5][:3] == pytest.approx([1, 2, 4])
    # Halfway from the last key back to the first: their mean, plus span / 8 times the tangents' difference.
    assert along[15] == pytest.approx(2.5 + 10 / 8 * ((1 - 2) / 15 - (2 - 4) / 15))
    there_and_back = cameras(changed("supersplat 2", tmp_path, animTracks=[TRACK | {"loopMode": "pingpong"}]))
    assert values(there_and_back[37]) == values(there_and_back[3])


def test_supersplat_version_1_tracks_have_the_angle_of_its_camera(tmp_path):
    keyframes = {"times": [0], "values": {"position": [0, 0, -4], "target": [0, 0, 0]}}
    path = changed("supersplat 1", tmp_path, animTracks=[TRACK | {"keyframes": keyframes}])
    assert cameras(path)[0].focal == pytest.approx((960, 960))


def test_each_view_has_the_size_of_its_own_photograph_whatever_its_slashes(tmp_path):
    sizes = {"a.png": (40, 30), "b.jpg": (20, 50)}
    frames = [{"file_path": f"C:\\data\\images\\{name}", "transform_matrix": OPENGL} for name in sizes]
    for name, size in sizes.items():
        photograph(tmp_path / "images" / name, size)
    found = cameras(write(tmp_path / "transforms.json", {"fl_x": 25, "frames": frames}))
    assert [(camera.name, camera.size, camera.focal) for camera in found] == [
        (*each, (25, 25)) for each in sizes.items()
    ]


def test_instant_ngp_lets_a_frame_have_its_own_lens(tmp_path):
    frame = {"file_path": "a", "transform_matrix": OPENGL}
    frames = [
        frame,
        frame | {"fl_x": 7, "k1": 0.3},
        frame | {"camera_angle_x": 2 * np.arctan(2)},
        frame | {"latlong": True},
    ]
    found = cameras(changed("nerfstudio", tmp_path, frames=frames, aabb_scale=16))
    assert [camera.focal for camera in found[:3]] == [(32, 32), (7, 7), pytest.approx((16, 16))]
    assert (found[1].radial[0], found[3].projection) == (0.3, "equirectangular")


def test_arias_twelve_terms_are_kept_and_saved(tmp_path):
    lens = {"w": 1408, "h": 1408, "fl_x": 611, "fl_y": 611, "camera_model": "FISHEYE624"}
    file = read_cameras(changed("nerfstudio", tmp_path, **lens, distortion_params=list(range(1, 13))))
    saved = read_cameras(write(tmp_path / "saved.json", cameras_json(file.shots)))
    for camera in file.shots[0].camera, saved.shots[0].camera:
        assert (camera.projection, camera.radial) == ("fisheye", (1, 2, 3, 4, 5, 6))
        assert (camera.tangential, camera.prism) == ((8, 7), (9, 10, 11, 12))  # its first acts along x
    assert not file.notes


def test_exported_poses_take_the_lens_of_their_dataset(tmp_path):
    path = write(
        tmp_path / "exports/transforms_train.json",
        [{"file_path": "data/images/a b.jpg", "transform": OPENGL[:3]}],
    )
    assert not read_cameras(path).has_lens
    photograph(tmp_path / "data/images/a b.jpg")
    dataset = example("nerfstudio", tmp_path / "data")
    file = read_cameras(path)
    assert (values(file.shots[0].camera), file.sources) == (values(cameras(dataset)[0]), (path, dataset))


def test_a_camera_paths_crop_is_an_oriented_box_with_a_background(tmp_path):
    crop = {"crop_center": [1, 2, 3], "crop_scale": [2, 4, 6], "crop_rot": [np.pi / 2, 0, np.pi / 2]}
    file = read_cameras(
        changed("camera path", tmp_path, crop=crop | {"crop_bg_color": {"r": 255, "g": 51, "b": 0}})
    )
    # Rolled and then yawed, the box's X, Y and Z lie along the world's Y, Z and X.
    assert np.reshape(file.crop, (3, 4)) @ (1 + 3, 2 + 1, 3 - 2, 1) == pytest.approx((1, -1, 1))
    assert file.background == (1, 0.2, 0)


def test_a_camera_that_blender_exported_shows_what_blender_does():
    """Made with Blender 3.4: a 35 mm camera with three keys, on a parent that is scaled and turns."""
    file = read_cameras(Path(__file__).parents[1] / "data/blender_camera.glb")
    assert (len(file.shots), file.fps, file.shots[0].camera.size) == (13, 24, (1920, 1080))
    # Blender's own projection of its point (0.5, 0.2, 0.3), as fractions from the bottom left.
    for frame, expected in {
        1: (0.614171, 0.51622),
        5: (0.660829, 0.584205),
        13: (0.565766, 0.465411),
    }.items():
        across, down = pixels(file.shots[frame - 1].camera, (0.5, 0.3, -0.2))[0] / (1920, 1080)
        assert (across, 1 - down) == pytest.approx(expected, abs=1e-5)


def test_gltf_curves(tmp_path):
    def halfway(values, *details):
        file = read_cameras(write(tmp_path / "camera.gltf", gltf([1, 3], values, *details)))
        assert (len(file.shots), file.fps) == (61, 30)
        return file.shots[30].camera, file.shots[15].camera

    ends = [(0, 0, 0), (4, 0, 0)]
    assert halfway(ends)[0].position[0] == pytest.approx(2)
    assert halfway(ends, "translation", "STEP")[0].position[0] == 0
    with_tangents = [(9, 9, 9), ends[0], (4, 0, 0), (0, 0, 0), ends[1], (9, 9, 9)]
    assert halfway(with_tangents, "translation", "CUBICSPLINE")[0].position[0] == pytest.approx(2 + 2 * 4 / 8)
    quarter = halfway([(0, 0, 0, 1), (0, -(0.75**0.5), 0, -0.5)], "rotation")[1]  # of 120 degrees
    assert quarter.world_from_camera[:, 2] == pytest.approx((-0.5, 0, -(0.75**0.5)))
    assert halfway([0.5, 1], "/cameras/0/perspective/yfov")[0].fov_y_degrees == pytest.approx(
        np.degrees(0.75)
    )


@pytest.mark.parametrize("fps", [24, 30000 / 1001, 12.5, 60])
def test_a_gltf_rate_is_that_of_its_keys(fps, tmp_path):
    file = read_cameras(write(tmp_path / "a.gltf", gltf(np.arange(1001, 1101) / fps, np.zeros((100, 3)))))
    assert (len(file.shots), file.fps) == (100, pytest.approx(fps, rel=1e-6))


def test_chan_files_in_nukes_and_blenders_rotation_orders(tmp_path):
    # Frame 7 of the camera above, as Blender's own exporter writes it in each order.
    angles = {None: "-23.751981 40.545738 -8.745881", "xyz": "-29.986976 36.580973 -9.980509"}
    expected = cameras(Path(__file__).parents[1] / "data/blender_camera.glb")[6]
    for order, text in angles.items():
        path = write(tmp_path / "a.chan", f"7 2.246472 1.8 2.924613 {text} 37.8\n")
        file = read_cameras(path, rotation_order=order)
        assert file.shots[0].camera.world_from_camera == pytest.approx(expected.world_from_camera, abs=1e-5)
        assert file.shots[0].camera.position == pytest.approx(expected.position, abs=1e-5)
        assert len(file.notes) == (order is None)
    assert [camera.position[0] for camera in cameras(example("chan", tmp_path))] == [1, 1.5, 2]


ENTRY = EXAMPLES["inria"]["cameras.json"][0]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", "", "is empty"),
        ("a.json", "[]", "has no cameras"),
        ("a.json", '[\n{"fx": 1,}]', "line 2, column 10: not valid JSON"),
        ("a.json", "[" * 100_000, "nesting"),
        ("a.json", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.json", {"transform": [], "scale": 1}, "`dataparser`"),
        ("a.json", {"means": {}}, "no cameras that we know"),
        ("a.ply", "ply\n", "not a camera file"),
        ("a.json", [ENTRY, ENTRY | {"fy": None}], 'camera 1: "fy" is missing'),
        ("a.json", [ENTRY | {"position": [1, 2, float("nan")]}], 'camera 0: "position" must be 3 finite'),
        ("a.json", [ENTRY | {"rotation": [0] * 9}], "camera 0: the rotation"),
        ("a.json", [ENTRY | {"width": 10**6}], "camera 0: an image of 1000000x48 is past the limit"),
        ("a.json", [ENTRY, ENTRY | {"time": 0.5}], 'only some cameras have a "time"'),
        ("a.json", {"animTracks": [TRACK | {"duration": 1e9}]}, "track 0: .* past the limit"),
        ("a.gltf", {"asset": {}, "nodes": [{}]}, "tick Include > Cameras"),
        ("a.gltf", gltf([1, 0], [POSITION] * 2), "node 0: the animation of .*times must rise"),
        ("a.chan", "1 0 0 0 0 0 0\n2 0,5 0 0 0 0 0\n", "line 2: expected FRAME"),
        ("a.chan", "2 0 0 0 0 0 0\n1 0 0 0 0 0 0\n", "line 2: frame 1 must be"),
        ("a.npy", npy(np.zeros((3, 5))), "N x 17"),
        ("a.npy", npy(np.array([{}])), "not a plain NumPy array"),
        ("a.npy", npy(np.zeros((3, 17)))[:-8], "cut off"),
        ("images.txt", "# comment\n1 1 0 0\n", "line 2: expected IMAGE_ID"),
        ("images.txt", "1 1 0 0 0 0 0 0 9 a.jpg\n", "camera 9 is not in the model"),
        ("cameras.txt", "3 WIDE 64 48 1\n", "line 1: unknown camera model 'WIDE'"),
        ("cameras.txt", "3 PINHOLE 64 48 1\n", "camera 3: PINHOLE has 4 parameters, not 1"),
        ("images.bin", struct.pack("<Q", 1 << 60), "past the limit"),
        ("images.bin", EXAMPLES["colmap binary"]["images.bin"][:-1], "cut off"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_located_line(name, content, words, tmp_path):
    example("colmap text", tmp_path)
    example("colmap binary", tmp_path)
    path = write(tmp_path / name, content)
    with pytest.raises(SplatError, match=words) as caught:
        read_cameras(path)
    assert type(caught.value) is SplatError
    assert str(caught.value).startswith(f"{path}: ")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SplatError, match=r"none\.json: No such file"):
        read_cameras(tmp_path / "none.json")
    with pytest.raises(SplatError, match="no camera file in this folder"):
        read_cameras(tmp_path)


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_a_damaged_file_is_read_or_refused(seed, tmp_path):
    random = np.random.default_rng(seed)
    assert check(SEEDS[seed], tmp_path)
    assert not all([check(mutated(SEEDS[seed], random), tmp_path) for _ in range(60)])  # noqa: C419


def test_public_camera_files(shared):
    folder = shared / "data/cameras"
    moved = folder / "nerfstudio_dataparser_transforms.json"
    files = {path.name: read_cameras(path) for path in folder.iterdir() if path != moved}
    assert len(files["stg_45cams_cameras.json"].shots) == 45
    assert len(files["supersplat_settings_v2_anim.json"].shots) == 1000

    text, binary = (
        cameras(folder / "colmap_liberty_text_and_bin" / name) for name in ("images.txt", "images.bin")
    )
    assert [camera.name for camera in text] == [camera.name for camera in binary]
    assert np.allclose([c.position for c in text], [c.position for c in binary], atol=1e-4)

    # nerfstudio centres the cameras, fits them in the unit cube, and turns their mean up to +Z.
    trained = cameras(folder / "nerfstudio_transforms.json", dataparser=moved)
    positions = np.array([camera.position for camera in trained])
    assert abs(positions.mean(axis=0)).max() < 1e-5
    assert abs(positions).max() == pytest.approx(1, abs=1e-5)
    assert np.mean([c.world_from_camera[:2, 1] for c in trained], axis=0) == pytest.approx([0, 0], abs=1e-5)
