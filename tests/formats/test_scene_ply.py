"""Plain PLY files: static, Spacetime Gaussians and FreeTimeGS."""

import gzip
import json

import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_allclose, assert_array_equal
from pictures import assert_matches_reference, tilted_camera
from scene_files import C0, gaussians, numbered, ply, refusal, save, spacetime, stack

from splatrender import load
from splatrender.formats import assemble
from splatrender.model.scene import Clip


@pytest.fixture
def opened(tmp_path):
    return lambda data, **options: load(save(tmp_path, {"scene.ply": data}), **options)


def assert_same_splats(scene, expected):
    for name in ("means", "scales", "rotations", "opacities", "colours", "sh"):
        assert_allclose(getattr(scene, name), getattr(expected, name), atol=2e-7, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("degree", range(5))
def test_values_are_activated_and_sh_is_by_coefficient(opened, monkeypatch, degree):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 7)
    columns = gaussians(100, degree)
    scene = opened(ply(columns))
    assert_array_equal(scene.means, stack(columns, "xyz"))
    assert_array_equal(scene.rotations, stack(columns, numbered("rot", 4)))
    assert_allclose(np.log(scene.scales), stack(columns, numbered("scale", 3)), atol=1e-6)
    assert_allclose(np.log(scene.opacities / (1 - scene.opacities)), columns["opacity"], atol=1e-6)
    assert_allclose((scene.colours - 0.5) / C0, stack(columns, numbered("f_dc", 3)), atol=1e-6)
    assert (scene.sh_degree, len(scene.notes)) == (min(degree, 3), degree == 4)
    assert (scene.rows, scene.up, scene.clip, scene.antialias, scene.low_pass) == (
        None,
        None,
        None,
        False,
        0.3,
    )
    if degree:
        by_channel = stack(columns, numbered("f_rest", 3 * (degree + 1) ** 2 - 3)).reshape(100, 3, -1)
        assert_array_equal(scene.sh, by_channel.transpose(0, 2, 1)[:, :15].astype("f2"))


def with_windows_header(data):
    header, end, body = data.partition(b"end_header\n")
    return (header + end).replace(b"\n", b"\r\n") + body


SPELLINGS = {
    "big endian": lambda c: ply(c, byte_order=">"),
    "ascii": lambda c: ply(c, text=True),
    "ascii from Windows": lambda c: b"\xef\xbb\xbf" + ply(c, text=True).replace(b"\n", b" \r\n\r\n"),
    "ascii after another element": lambda c: ply(c, before={"camera": {"f": np.ones(2)}}, text=True),
    "double": lambda c: ply({name: values.astype("f8") for name, values in c.items()}),
    "CloudCompare": lambda c: ply({name if name in "xyz" else f"scalar_{name}": v for name, v in c.items()}),
    "reversed": lambda c: ply(dict(reversed(c.items()))),
    "extra properties": lambda c: ply({"label": np.ones(5, "u1"), **c, "nx": np.full(5, np.nan)}),
    "other elements": lambda c: ply(c, {"camera": {"f": np.ones(2)}}, {"tag": {"n": np.ones(3, "i2")}}),
    "gzip": lambda c: gzip.compress(ply(c)),
    "stored gzip": lambda c: gzip.compress(ply(c), 0),
    "Windows header": lambda c: with_windows_header(ply(c)),
    "UTF-8 comment": lambda c: ply(c, comments=["@"]).replace(b"@", "Zoë end_header".encode(), 1),
    "Latin-1 comment": lambda c: ply(c, comments=["@"]).replace(b"@", b"caf\xe9\x85", 1),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_splats(opened, spelling):
    columns = gaussians(5, 1)
    assert_same_splats(opened(SPELLINGS[spelling](columns)), opened(ply(columns)))


def test_double_positions_keep_their_precision(opened):
    assert opened(ply(gaussians(1) | {"x": np.array([6e6 + 0.001])})).means[0, 0] == 6e6 + 0.001


def test_binary_data_with_converted_line_ends_is_refused(tmp_path):
    data = ply(gaussians(500)).replace(b"\n", b"\r\n")
    assert "line ends" in refusal(save(tmp_path, {"a.ply": data}))


def test_unsound_rows_are_dropped_and_counted(opened, monkeypatch):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 4)
    columns = gaussians(12, 1)
    faults = [("x", np.nan), ("opacity", np.nan), ("f_rest_8", np.nan), ("scale_1", np.inf), ("z", -np.inf)]
    for row, (name, value) in zip([0, 3, 4, 5, 11], faults, strict=True):
        columns[name][row] = value
    scene = opened(ply(columns))
    assert list(scene.rows) == [1, 2, 6, 7, 8, 9, 10]
    assert len(scene.notes) == 1 and "5 of 12" in scene.notes[0]
    assert_same_splats(scene, opened(ply({name: values[scene.rows] for name, values in columns.items()})))


def test_meaningful_infinities_are_kept(opened):
    columns = spacetime(2)
    columns["opacity"][:] = columns["trbf_scale"][:] = np.inf, -np.inf
    columns["scale_0"][:] = -np.inf
    scene = opened(ply(columns))
    assert (list(scene.opacities), list(scene.motion.lifetimes)) == ([1, 0], [np.inf, 0])
    assert not scene.scales[:, 0].any() and not scene.notes


def test_huge_sh_does_not_overflow(opened):
    assert opened(ply(gaussians(1, 1) | {"f_rest_0": np.float32([-1e9])})).sh[0, 0, 0] == -65504


def test_rgb_export(opened):
    columns = {name: values for name, values in gaussians(1).items() if not name.startswith("f_dc")}
    columns |= {"red": np.uint8([255]), "green": np.uint8([51]), "blue": np.uint8([0])}
    assert_allclose(opened(ply(columns)).colours, [[1, 0.2, 0]])


def test_mip_splatting_widens_splats_and_keeps_their_mass(opened):
    columns = gaussians(1) | {"opacity": np.float32([0]), "filter_3D": np.float32([4])}
    scene = opened(ply(columns | dict.fromkeys(numbered("scale", 3), np.log(np.float32([3])))))
    assert_allclose(scene.scales, [[5, 5, 5]], rtol=1e-6)
    assert_allclose(scene.opacities, [0.5 * 0.6**3], rtol=1e-6)
    assert (scene.antialias, scene.low_pass) == (True, 0.1)


def test_2dgs_is_flat(opened):
    scene = opened(ply({name: values for name, values in gaussians().items() if name != "scale_2"}))
    assert scene.format == "2DGS PLY" and scene.scales[:, :2].all() and not scene.scales[:, 2].any()


def test_the_kernel_comes_from_the_option_then_the_file(opened):
    flat = ply({name: values for name, values in gaussians().items() if name != "scale_2"})
    assert (opened(flat).kernel, opened(flat, kernel="3dgs").kernel) == ("2dgs", "3dgs")
    assert (opened(ply(gaussians())).kernel, opened(ply(gaussians()), kernel="3dgut").kernel) == (
        "3dgs",
        "3dgut",
    )
    assert opened(ply(gaussians(), comments=["SplatRenderMode: 2dgs"])).kernel == "2dgs"


@pytest.mark.parametrize("columns", [gaussians(6, 1), spacetime(6)], ids=["static", "moving"])
def test_rows_of_zeros_are_dropped_and_counted(opened, columns):
    for name, values in columns.items():
        values[[1, 4, 5]] = 0
        if name in (*"xyz", *numbered("rot", 4)):
            values[2] = 0  # an unturned splat at the origin is no padding
    scene = opened(ply(columns))
    assert list(scene.rows) == [0, 2, 3] and "3 of 6 rows that are all zeros" in scene.notes[0]


def test_records_of_zeros_pad_a_splat_file_too(tmp_path):
    assert len(load(save(tmp_path, {"a.splat": make.splat(2) + bytes(96)}))) == 2


@pytest.mark.parametrize(
    ("extent", "low", "high", "noted"),
    [(1, 0.01, 0.05, True), (100, 0.001, 0.3, True), (1, -6, -2, False), (5000, 0.5, 3, False)],
    ids=["linear", "linear in a large scene", "logarithms", "logarithms of millimetres"],
)
def test_scales_without_their_logarithm_are_noted(opened, extent, low, high, noted):
    columns = gaussians(200)
    columns |= {axis: extent * columns[axis] for axis in "xyz"}
    columns |= {name: np.linspace(low, high, 200, dtype="f4") for name in numbered("scale", 3)}
    assert ["logarithm" in note for note in opened(ply(columns)).notes] == [True] * noted


def test_sharp_has_its_camera_and_blends_linear_light(opened):
    columns = gaussians(1) | dict.fromkeys(numbered("f_dc", 3), np.zeros(1, "f4"))
    scene = opened(make.sharp(columns))
    camera = scene.camera
    assert (scene.linear, scene.low_pass, scene.antialias) == (True, 0, False)
    assert (camera.size, camera.focal, camera.principal) == ((96, 72), (80, 81), (48, 36))
    assert_allclose(scene.colours, 0.21404, atol=1e-5)  # sRGB's 0.5
    assert_allclose(opened(make.sharp(columns, color_space=np.uint8([1]))).colours, 0.5)


def test_sharps_poses_and_older_files(opened):
    camera_from_world = np.float32([[0, 0, -1, 0], [0, 1, 0, 0], [1, 0, 0, 5], [0, 0, 0, 1]])
    older = np.column_stack([camera_from_world[:3, :3].T, camera_from_world[:3, 3]])
    lens = {"intrinsic": np.float32([80, 81, 96, 72]), "image_size": None}
    for changes in ({"extrinsic": camera_from_world.ravel()}, {"extrinsic": older.ravel(), **lens}):
        camera = opened(make.sharp(gaussians(), **changes)).camera
        assert_allclose([camera.position, camera.world_from_camera[:, 2]], [[-5, 0, 0], [1, 0, 0]])
        assert (camera.size, camera.focal, camera.principal) == ((96, 72), (80, 81), (48, 36))
    broken = opened(make.sharp(gaussians(), intrinsic=np.zeros(9, "f4")))
    assert broken.camera is None and "camera is not used" in broken.notes[0]


def test_linear_opacity(opened):
    assert list(opened(ply(gaussians(2) | {"opacity_linear": np.float32([0.25, 1.5])})).opacities) == [
        0.25,
        1,
    ]


@pytest.mark.parametrize(
    ("comments", "expected"),
    [
        (["Exported from Brush", "SplatRenderMode: mip", "Vertical axis: y"], (True, 0.1, None)),
        (["Exported from Brush", "SplatRenderMode: default", "Vertical axis: z"], (False, 0.3, (0, 0, 1))),
        (["Exported from Brush", "Vertical axis: 0 3 -4"], (False, 0.3, (0, 0.6, 0.8))),
        (["Generated by Nerstudio 1.1.5", "Vertical Axis: z"], (False, 0.3, (0, 0, 1))),
        (["splatrendermode: MIP", "Vertical axis: sideways"], (True, 0.3, None)),
        (["postshot.anti_aliasing=1"], (True, 0.3, None)),
        (["antialiased 1", "antialiased 0"], (False, 0.3, None)),
    ],
)
def test_header_comments(opened, comments, expected):
    scene = opened(ply(gaussians(), comments=comments))
    assert (scene.antialias, scene.low_pass, scene.up) == expected


def test_options_override_header_comments(opened):
    scene = opened(ply(gaussians(), comments=["antialiased 1"]), antialias=False, low_pass=0.0, duration=3)
    assert (scene.antialias, scene.low_pass) == (False, 0) and "`duration` has no effect" in scene.notes[0]


def test_spacetime_lite(opened):
    columns = spacetime()
    scene = opened(ply(columns))
    assert_array_equal(scene.colours, stack(columns, numbered("f_dc", 3)))
    assert_array_equal(scene.motion.peak_times, columns["trbf_center"])
    assert_allclose(scene.motion.lifetimes, np.exp(columns["trbf_scale"]), rtol=1e-6)
    assert_array_equal(scene.motion.paths[:, 1], stack(columns, ["motion_3", "motion_4", "motion_5"]))
    assert_array_equal(scene.motion.spins, stack(columns, numbered("omega", 4)))
    assert (scene.clip, scene.clamp_colours, scene.decoder) == (Clip(50, 30, 1), False, None)


def test_spacetime_full_takes_pytorchs_weights_and_its_folders_settings(tmp_path):
    columns, model = spacetime(full=True), "point_cloud/iteration_9/point_cloud"
    files = {f"{model}.ply": ply(columns), f"{model}.pt": make.WEIGHTS_FILE.read_bytes()}
    files["cfg_args"] = make.config(duration=20, rgbfunction="sandwichnoact")
    save(tmp_path, files)
    scene = load(tmp_path)
    assert_array_equal(scene.colours, stack(columns, numbered("f_dc", 6) + numbered("f_t", 3)))
    assert_array_equal(scene.decoder.hidden_weights, make.HIDDEN_WEIGHTS)
    assert_array_equal(scene.decoder.output_weights, make.OUTPUT_WEIGHTS)
    assert (scene.decoder.form, scene.clip.frames, scene.notes) == ("sandwichnoact", 20, ())
    assert set(scene.sources) == {tmp_path / name for name in files}
    scene = load(tmp_path, decoder="sandwichnoactss", duration=7)
    assert (scene.decoder.form, scene.clip.frames) == ("sandwichnoactss", 7)
    (tmp_path / "cfg_args").unlink()
    assert load(tmp_path).decoder.form == "sandwich"


def test_spacetime_full_from_files_is_drawn_as_the_float64_renderer_draws_it(tmp_path):
    columns = spacetime(60, full=True)
    columns |= {name: columns[name] - 2 for name in numbered("scale", 3)}
    path = save(tmp_path, {"a.ply": ply(columns), "a.pt": make.WEIGHTS_FILE.read_bytes()})
    assert_matches_reference(load(path), tilted_camera(), time=0.3)


def test_spacetime_full_needs_its_own_weights(tmp_path):
    path = save(tmp_path, {"a.ply": ply(spacetime(full=True))})
    assert "put a.pt" in refusal(path)
    save(tmp_path, {"a.pt": make.zipped({"a/data/0": bytes(288)})})
    assert "a.pt: it does not hold" in refusal(path)


def test_clip_length_from_repeated_cameras(tmp_path):
    camera = {
        "width": 8,
        "height": 8,
        "fx": 8,
        "fy": 8,
        "position": [0, 0, 0],
        "rotation": np.eye(3).tolist(),
    }
    cameras = [camera | {"id": i, "img_name": f"cam{i % 2}"} for i in range(24)]
    path = save(tmp_path, {"a.ply": ply(spacetime()), "cameras.json": json.dumps(cameras).encode()})
    assert load(path).clip.frames == 12
    save(tmp_path, {"cameras.json": json.dumps(cameras[:2]).encode()})
    assert load(path).clip.frames == 50


def test_freetime(opened):
    columns = make.freetime(2) | {"log_duration": np.log(np.float32([0.01, 0.5]))}
    scene = opened(ply(columns, comments=["ftgs_version 1", "min_duration 0.1", "n_frames 11"]))
    assert_allclose(np.exp(-((0.2 / scene.motion.lifetimes) ** 2)), np.exp([-2, -0.08]), rtol=1e-6)
    assert_array_equal(scene.motion.paths[:, 0], stack(columns, numbered("velocity", 3)))
    assert not scene.motion.paths[:, 1:].any() and not scene.motion.spins.any()
    assert scene.clip == Clip(11, 30, 1.1) and scene.sh_degree == 1 and scene.clamp_colours
    scene = opened(ply(columns, comments=["use_velocity 0"]))
    assert scene.clip.frames == 300 and not scene.motion.paths.any()


def test_demo_is_bundled_whatever_the_working_folder_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, {"demo/a.ply": ply(gaussians())})
    assert load("demo").dynamic and len(load("./demo")) == 5
