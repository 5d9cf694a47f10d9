import base64

import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_allclose, assert_array_equal
from reference import harmonics
from scene_files import KHR, gaussians, glb, gltf, gltf_attributes, ply, refusal, save

from splatrender import load
from splatrender.formats import assemble

COLUMNS = gaussians(9, 3)
ATTRIBUTES = gltf_attributes(COLUMNS)


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 4)
    return lambda data, **options: load(
        save(tmp_path, data if isinstance(data, dict) else {"a": data}), **options
    )


def covariances(scene):
    w, *vector = (scene.rotations / np.linalg.norm(scene.rotations, axis=1, keepdims=True)).T
    cross = np.cross(np.eye(3), np.transpose(vector)[:, None])
    spread = (np.eye(3) + 2 * w[:, None, None] * cross + 2 * cross @ cross) * scene.scales[:, None]
    return spread @ spread.transpose(0, 2, 1)


def embedded(document, buffer):
    uri = f"data:application/octet-stream;base64,{base64.b64encode(buffer).decode()}"
    return make.as_json(document | {"buffers": [{"uri": uri}]})


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("container", [glb, embedded, make.gltf_files])
def test_every_container_gives_the_plys_splats(opened, container, interleaved):
    expected, scene = opened(ply(COLUMNS)), opened(container(*gltf(ATTRIBUTES, interleaved=interleaved)))
    for name in ("means", "scales", "opacities", "colours", "sh"):
        assert_allclose(getattr(scene, name), getattr(expected, name), rtol=1e-6)
    assert_allclose(covariances(scene), covariances(expected), atol=1e-5)
    assert (scene.linear, scene.usual_ups, scene.notes) == (False, ((0, 1, 0),), ())


@pytest.mark.parametrize("scale", [(2, 2, 2), (1, 2, 3), (-1, 1, 1)], ids=["even", "stretched", "mirrored"])
def test_nodes_move_the_splats_and_turn_their_harmonics(opened, scale):
    turn = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]]) @ [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
    outer = {"children": [1], "matrix": [0.6, 0.8, 0, 0, -0.8, 0.6, 0, 0, 0, 0, 1, 0, 5, 6, 7, 1]}
    inner = {"mesh": 0, "rotation": [0.5**0.5, 0, 0, 0.5**0.5], "scale": scale, "translation": [0, 0, 1]}
    plain, scene = opened(ply(COLUMNS)), opened(glb(*gltf(ATTRIBUTES, nodes=[outer, inner])))
    linear = turn * scale
    assert_allclose(scene.means, plain.means @ linear.T + (5, 6, 8), atol=1e-5)
    assert_allclose(covariances(scene), linear @ covariances(plain) @ linear.T, atol=1e-4)
    rays = np.random.default_rng(0).normal(size=(20, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    turned = rays @ (turn * np.sign(scale)).T
    assert_allclose(harmonics(turned)[:, -15:] @ scene.sh, harmonics(rays)[:, -15:] @ plain.sh, atol=3e-3)


def test_only_the_default_scenes_nodes_are_drawn_and_a_mesh_may_repeat(opened):
    nodes = [
        {"mesh": 0},
        {"mesh": 1, "translation": [9, 0, 0]},
        {"mesh": 0, "scale": [0, 0, 0]},
        {"mesh": 1},
        {"mesh": 0},
    ]
    document, buffer = gltf(gltf_attributes(gaussians(2)), ATTRIBUTES, nodes=nodes)
    scene = opened(glb(document | {"scene": 1, "scenes": [{"nodes": [4]}, {"nodes": [0, 1, 2, 3]}]}, buffer))
    assert (len(scene), scene.sh_degree) == (20, 3) and not scene.sh[:2].any()
    assert_allclose(scene.means[2:11] - scene.means[11:], [[9, 0, 0]] * 9, atol=1e-6)


def test_quantised_attributes(opened):
    quantised = {
        "ROTATION": np.int8([[0, -128, 0, 127]]),
        "SCALE": np.uint16([[65535, 0, 13107]]),
        "OPACITY": np.uint8([[51]]),
    }
    document, buffer = gltf(
        gltf_attributes(gaussians(1)) | {f"{KHR}:{name}": v for name, v in quantised.items()}
    )
    scene = opened(glb(document, buffer))
    assert_allclose([*scene.rotations[0], *scene.scales[0], *scene.opacities], [1, 0, -1, 0, 1, 0, 0.2, 0.2])
    document["accessors"][2]["normalized"] = False
    assert list(opened(glb(document, buffer)).scales[0]) == [65535, 0, 13107]


def test_a_negative_scale_marks_the_drafts_logarithms(opened):
    logs = ATTRIBUTES | {f"{KHR}:SCALE": np.log(ATTRIBUTES[f"{KHR}:SCALE"])}
    assert_allclose(opened(glb(*gltf(logs))).scales, ATTRIBUTES[f"{KHR}:SCALE"], rtol=1e-6)


def test_indices_and_sparse_accessors(opened):
    extra = {"_ROWS": np.uint16([[7], [2], [8], [0], [5]] + [[0]] * 4), "_MOVED": np.full((9, 3), 50, "f4")}
    document, buffer = gltf(ATTRIBUTES | extra)
    rows, moved = document["accessors"][-2:]
    rows |= {"count": 5, "normalized": False}
    document["meshes"][0]["primitives"][0]["indices"] = len(document["accessors"]) - 2
    document["accessors"][0]["sparse"] = {"count": 1, "indices": rows, "values": moved}
    assert_array_equal(opened(glb(document, buffer)).means, [[50] * 3, *ATTRIBUTES["POSITION"][[2, 8, 0, 5]]])


def test_colour_spaces(opened):
    grey = gltf_attributes(gaussians(1)) | {f"{KHR}:SH_DEGREE_0_COEF_0": np.zeros((1, 3), "f4")}
    document, buffer = gltf(grey, grey, grey, space="lin_rec709_display")
    scene = opened(glb(document, buffer))
    assert scene.linear and (scene.colours == 0.5).all()
    splatting = document["meshes"][1]["primitives"][0]["extensions"][KHR]
    splatting["colorSpace"] = "srgb_rec709_display"
    scene = opened(glb(document, buffer))
    assert scene.linear and "mixes colour spaces" in scene.notes[0]
    assert_allclose(scene.colours[:, 0], [0.5, 0.21404, 0.5], atol=1e-5)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_the_spz_extension_keeps_its_stored_axes(opened, version):
    expected = opened(make.spz(version, flags=1), spz_axes="RDF")
    scene = opened(glb(*gltf(make.spz(version, flags=1), nodes=[{"mesh": 0, "translation": [1, 0, 0]}])))
    assert_allclose(scene.means, np.add(expected.means, (1, 0, 0)), atol=1e-6)
    assert_array_equal(scene.sh, expected.sh)
    assert scene.antialias


@pytest.mark.parametrize("uri", ["../a.bin", "%2E%2E/a.bin", "/a.bin", "file:a.bin"])
def test_buffers_stay_in_the_folder(tmp_path, uri):
    document, buffer = gltf(ATTRIBUTES)
    path = save(
        tmp_path, {"in/a.gltf": make.as_json(document | {"buffers": [{"uri": uri}]}), "a.bin": buffer}
    )
    assert "outside its own folder" in refusal(path)


def test_a_conformance_file(shared):
    scene = load(shared / "data/corpus/khr_conformance_matrix.glb")
    assert (len(scene), scene.sh_degree, scene.linear) == (15, 3, True)
    assert_allclose(scene.scales[[0, 4]], np.exp([[0, 0.5, -0.5], [1, -2, 3]]), rtol=1e-6)
