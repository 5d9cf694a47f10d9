"""The compact formats, against values worked by hand and against other people's decoders."""

import json
import shutil
import struct
import subprocess
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_allclose, assert_array_equal
from plyfile import PlyData
from scene_files import C0, numbered, refusal, save, stack

from splatrender import load
from splatrender.formats import assemble
from splatrender.formats.axes import Axes
from splatrender.model.harmonics import _basis as _sh_basis

PUBLIC = {
    "static/angel.compressed.ply": 71_377,
    "static/biker.compressed.ply": 152_746,
    "static/biker_v4.spz": 152_746,
    "static/bouquet.splat": 116_549,
    "static/bouquet_v3_sh3_aa.spz": 116_549,
    "static/fruit_drops_extra_props.ply": 4_721,
    "static/guitar.compressed.ply": 90_854,
    "static/inria_iter7000_sh3.ply": 9_080,
    "static/nerf_chair": 111_650,
    "static/playbot": 500_000,
    "static/playcanvas_logo_sogv1/meta.json": 307_128,
    "static/skull_sh3.sog": 94_936,
    "static/toy_cat_sh3.compressed.ply": 23_261,
    "static/tropical_garden": 360_196,
    "static/wolf_v2_sh3.spz": 90_586,
    "corpus/fazzino.ksplat": 63_753,
    "corpus/minimal.ksplat": 4,
    "corpus/flowers_lod": 542_104,
    "dynamic/kitchen.splatv": 62_442,
    "dynamic/fireworks/hanabi2.splatv": 24_000,
    "tiny/minimal_v4.spz": 4,
    "tiny/playcanvas_test_sh3.compressed.ply": 64,
    "tiny/splatapult_test.ply": 16,
    "tiny/train_3_points.ply": 3,
    "tiny/unit_cube_ascii.ply": 20,
}


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def assert_agrees(scene, converted):
    """Compare with the 3DGS PLY that another program made of the same file."""
    columns = PlyData.read(converted)["vertex"].data
    rotations = stack(columns, numbered("rot", 4))
    assert_allclose(scene.means, stack(columns, "xyz"), rtol=1e-5, atol=1e-5)
    assert_allclose(scene.scales, np.exp(stack(columns, numbered("scale", 3))), rtol=1e-5)
    assert_allclose(abs((unit(scene.rotations) * unit(rotations)).sum(axis=1)), 1, atol=1e-5)
    assert_allclose(scene.opacities, (1 + np.tanh(columns["opacity"] / 2)) / 2, atol=1e-5)
    assert_allclose(scene.colours, 0.5 + C0 * stack(columns, numbered("f_dc", 3)), atol=1e-5)
    if rest := [name for name in columns.dtype.names if name.startswith("f_rest")]:
        by_channel = scene.sh.transpose(0, 2, 1).reshape(len(scene), -1)
        assert_allclose(by_channel, stack(columns, rest), rtol=1e-3, atol=1e-7)  # ours are float16
    else:
        assert scene.sh is None


def assert_agrees_with_splat_transform(path, folder):
    if not shutil.which("splat-transform"):
        pytest.skip("splat-transform is not on PATH")
    subprocess.run(["splat-transform", "-q", "--ply-logit-opacity", path, folder / "out.ply"], check=True)
    assert_agrees(load(path), folder / "out.ply")


@pytest.mark.parametrize("name", PUBLIC)
def test_public_scenes_open(shared, name):
    scene = load(shared / "data" / name)
    assert (len(scene), scene.dynamic, scene.notes) == (PUBLIC[name], name.startswith("dynamic"), ())


def test_public_sequences_open_and_the_point_cloud_is_explained(shared):
    for name, frames, splats in [("wave", 12, 4225), ("fireworks/frames", 6, 4000)]:
        timeline = load(shared / "data/dynamic" / name)
        assert [len(timeline.scene(index)) for index in range(timeline.count)] == [splats] * frames
    assert "point cloud" in refusal(shared / "data/tiny/inria_input_sfm_points.ply")


@pytest.mark.parametrize(
    "name",
    [
        "biker_v4.spz",
        "bouquet.splat",
        "bouquet_v3_sh3_aa.spz",
        "guitar.compressed.ply",
        "inria_iter7000_sh3.ply",
        "skull_sh3.sog",
        "toy_cat_sh3.compressed.ply",
        "wolf_v2_sh3.spz",
    ],
)
def test_agrees_with_gaussforge(shared, tmp_path, name):
    path, kind = shared / "data/static" / name, name.partition(".")[2]
    converted = pytest.importorskip("gaussforge").GaussForge().convert(path.read_bytes(), kind, "ply")
    scene = load(path, spz_axes="RDF")
    if kind == "compressed.ply":  # there, gaussforge keeps its logits finite
        scene = replace(scene, opacities=scene.opacities.clip(0.001, 0.999))
    assert_agrees(scene, save(tmp_path, {"out.ply": converted["data"]}))


@pytest.mark.parametrize("name", ["angel.compressed.ply", "playcanvas_logo_sogv1/meta.json"])
def test_public_files_agree_with_splat_transform(shared, tmp_path, name):
    assert_agrees_with_splat_transform(shared / "data/static" / name, tmp_path)


@pytest.mark.parametrize(
    "name", ["a.compressed.ply", "meta1", "meta2", "meta3", *(f"level{level}.ksplat" for level in range(3))]
)
def test_our_files_agree_with_splat_transform(tmp_path, name):
    assert_agrees_with_splat_transform(save(tmp_path, make.specimens()[name][0]), tmp_path)


def test_the_two_bikers_are_the_same_way_round(shared):
    ply, spz = (load(shared / "data/static" / name) for name in ("biker.compressed.ply", "biker_v4.spz"))
    assert_allclose(np.sort(spz.means, axis=0), np.sort(ply.means, axis=0), atol=0.005)
    assert (spz.up, spz.usual_ups) == (None, ((0, -1, 0), (0, 1, 0)))


@pytest.mark.parametrize("data", [make.compressed_ply(600), make.spz(3, 600), make.spz(4, 600)], ids=len)
def test_block_size_changes_nothing(tmp_path, monkeypatch, data):
    whole = load(save(tmp_path, {"scene": data}))
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 77)
    split = load(tmp_path / "scene")
    for name in ("means", "scales", "rotations", "opacities", "colours", "sh"):
        assert_array_equal(getattr(split, name), getattr(whole, name))


def test_splat_by_hand(tmp_path):
    scene = load(save(tmp_path, {"A.SPLAT": make.splat(1)}))
    values = [*scene.means[0], *scene.scales[0], *scene.colours[0], scene.opacities[0], *scene.rotations[0]]
    assert_allclose(values, [1, 2, 3, 0.5, 0.25, 2, 1, 0.2, 0, 0.4, 0.5, 0, -0.5, -1])


@pytest.mark.parametrize("padding", [0, 10, 1023])
def test_splatv_by_hand(tmp_path, padding):
    scene = load(save(tmp_path, {"a.splatv": make.splatv(1, padding)}), duration=9)
    values = [*scene.means[0], *scene.scales[0], *scene.colours[0], scene.opacities[0], *scene.rotations[0]]
    assert_allclose(values, [1, 2, 3, 0.5, 0.25, 2, 1, 0.2, 0, 0.4, 2, 0, 1, 0])
    motion = [values.ravel().tolist() for values in vars(scene.motion).values()]
    assert motion == [[0.5], [np.inf], list(range(1, 10)), [4, 3, 2, 1]] and scene.clip.frames == 9


@pytest.mark.parametrize("version", [2, 3, 4])
def test_spz_axes_come_from_the_option_then_the_file_then_the_specification(tmp_path, version):
    extensions = struct.pack("<II2x", 7, 2) + struct.pack("<III", 0xADBE0003, 4, 12)  # unknown, then RFU
    plain = save(tmp_path, {"plain.spz": make.spz(version, flags=1)})
    stated = save(tmp_path, {"stated.spz": make.spz(version, extensions=extensions)})
    stored = load(stated, spz_axes="rdf")
    x, y, z = stored.means.T
    assert_array_equal(load(plain).means.T, [x, -y, -z])
    assert_array_equal(load(stated).means.T, [x, -z, y])
    assert (load(plain).antialias, stored.antialias, stored.up) == (True, False, None)


def test_spz_of_degree_4_keeps_three(tmp_path):
    scene = load(save(tmp_path, {"a.spz": make.spz(4, degree=4)}))
    assert scene.sh_degree == 3 and "degree 4" in scene.notes[0]


def test_every_change_of_axes_keeps_shapes_and_colours(tmp_path):
    def covariances(scene):
        w, *vector = unit(scene.rotations).T
        cross = np.cross(np.eye(3), np.transpose(vector)[:, None])
        spread = (np.eye(3) + 2 * w[:, None, None] * cross + 2 * cross @ cross) * scene.scales[:, None]
        return spread @ spread.transpose(0, 2, 1)

    scene = load(save(tmp_path, {"a.ply": make.ply(make.gaussians(5, 3))}))
    scene = replace(scene, sh=scene.sh.astype("f4"))
    directions = unit(np.random.default_rng(0).normal(size=(20, 3)))
    ways = dict(zip("RDFLUB", [*np.eye(3), *-np.eye(3)], strict=True))
    for letters in (each for pairs in permutations(["RL", "UD", "FB"]) for each in product(*pairs)):
        turn = np.array([ways[letter] for letter in letters]).T
        turned = Axes("".join(letters)).to_ply(scene)
        assert_allclose(turned.means, scene.means @ turn.T)
        assert_allclose(covariances(turned), turn @ covariances(scene) @ turn.T, atol=1e-5)
        assert_allclose(
            _sh_basis(directions @ turn.T) @ turned.sh, _sh_basis(directions) @ scene.sh, atol=1e-5
        )


def test_sog_is_the_same_as_a_folder_a_meta_file_or_a_bundle(tmp_path):
    meta, images = make.sog()
    meta["model"] = "antialiased"
    meta["scales"]["codebook"][0] = None
    files = make.sog_files(meta, images)
    loose = save(
        tmp_path / "loose", files | {"meta.json": b"\xef\xbb\xbf" + json.dumps(meta, indent=2).encode()}
    )
    bundle = save(tmp_path, {"a.sog": make.zipped(files)})
    nested = save(tmp_path, {"a.zip": make.zipped({f"top/{name}": data for name, data in files.items()})})
    expected = load(loose)
    assert len(expected) == 5 and expected.antialias and set(expected.sources) == set(loose.parent.iterdir())
    for path in (loose.parent, bundle, nested):
        assert_array_equal(load(path).means, expected.means)
        assert_array_equal(load(path).sh, expected.sh)
