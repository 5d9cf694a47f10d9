import json
import pickle

import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_allclose, assert_array_equal
from scene_files import gaussians, ply, refusal, save, stage

from splatrender import formats, load
from splatrender.cleaning import Cleaning
from splatrender.cli import main

ROOM, VASE = {"file": "room"}, {"file": "props/vase.ply"}


@pytest.fixture
def written(tmp_path):
    save(tmp_path, {"props/vase.ply": ply(gaussians(40, 1))})
    save(tmp_path / "room", make.sog_files(*make.sog()))
    return lambda *scenes, **more: save(tmp_path, {"stage.json": stage(*scenes, **more)})


def test_a_scene_is_scaled_turned_and_moved(written):
    path = written(
        ROOM, VASE | {"name": "urn", "position": [1, 0, 2], "rotation": [90, 90, 0], "scale": 0.5}, up="z"
    )
    loaded = load(path)
    room, vase = loaded.instances(0)
    assert (loaded.names, loaded.sources[0], loaded.up, room.transform) == (
        ("room", "urn"),
        path,
        (0, 0, 1),
        None,
    )
    assert_allclose(vase.transform.apply([0, 2, 0]), [2, 0, 2], atol=1e-12)  # Y turns to Z, and Z to X


def test_keys_move_and_fade(written):
    keys = [{"at": 0, "position": [0, 0, 0], "opacity": 1}, {"at": 2, "position": [4, 0, 0], "opacity": 0}]
    loaded = load(written(VASE | {"keys": keys}, fps=10))
    [vase] = loaded.instances(0.25)
    assert (loaded.clip.frames, vase.opacity, list(vase.transform.position)) == (20, 0.75, [1, 0, 0])


def test_a_file_used_twice_is_loaded_once_unless_its_options_differ(written):
    loaded = load(
        written(VASE, {"file": "room\\..\\props\\vase.ply", "scale": 2}, VASE | {"min_opacity": 0.5})
    )
    first, second, third = (each.scene for each in loaded.instances(0))
    assert first is second and 0 < len(third) < len(first) and loaded.names == ("vase", "vase_2", "vase_3")


def test_the_commands_options_reach_each_scene_and_crop_in_the_stages_coordinates(written):
    path = written(VASE | {"position": [10, 0, 0], "scale": 2}, VASE | {"antialias": False})
    whole = load(path.parent / VASE["file"])
    loaded = load(
        path, antialias=True, cleaning=Cleaning(crop_box=(10, -9, -9, 20, 9, 9), max_scale=4, sh_degree=0)
    )
    moved, outside = (each.scene for each in loaded.instances(0))
    assert_array_equal(moved.rows, np.flatnonzero((whole.means[:, 0] >= 0) & (whole.scales.max(axis=1) <= 2)))
    assert (moved.antialias, moved.sh, outside.antialias, len(outside)) == (True, None, False, 0)
    assert "leave no splats" in refusal(path, cleaning=Cleaning(crop_sphere=(99, 0, 0, 1)))


def test_a_resolved_stage_can_be_sent_elsewhere(written, monkeypatch):
    path = written(ROOM, VASE | {"keys": [{"at": 1, "scale": 2}]}, {"file": "demo"})
    monkeypatch.chdir(path.parent)
    sent = pickle.dumps(formats.resolve("stage.json").absolute())
    monkeypatch.chdir("room")
    assert pickle.loads(sent).load().fingerprint() == load(path).fingerprint()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(written, encoding):
    path = written(VASE)
    path.write_bytes(
        json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n").encode(encoding)
    )
    assert load(path).names == ("vase",)


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        (
            VASE | {"postion": [0, 0, 0]},
            'scene 1 (props/vase.ply): unknown field "postion"; did you mean "position"?',
        ),
        (VASE | {"name": "urn", "scale": -1}, 'scene 1 (urn): "scale" must be above 0'),
        (VASE | {"rotation": [0, 0, 0, 1]}, '"rotation" must be 3 finite numbers'),
        (VASE | {"keys": [{"at": 0}, {"at": 1, "opacty": 0}]}, 'key 1: unknown field "opacty"'),
        (VASE | {"keys": [{"opacity": 0}]}, 'key 0: "at" is missing'),
        (VASE | {"min_opacity": 2}, '"min_opacity" is 2'),
        ({"name": "urn"}, 'scene 1 (urn): "file" is missing'),
        ({"file": "props\nest.ply"}, '"file" must be one line of text'),
        ({"file": "gone.ply"}, "gone.ply: no such file"),
        ({"file": "stage.json"}, "of another stage"),
        (VASE | {"kernel": "2dgs"}, "'vase' uses the 2dgs kernel"),
    ],
)
def test_mistakes_name_the_scene_and_the_field(written, scene, words):
    path = written(ROOM, scene)
    assert refusal(path).startswith(f"{path}: ") and words in refusal(path)


def test_mistakes_in_the_file_as_a_whole(written):
    assert "version 2 of the stage file" in refusal(written(ROOM, version=2))
    assert "a stage file is needed" in refusal(written(ROOM, splatrender="shot"))
    assert 'did you mean "seconds"' in refusal(written(ROOM, second=2))
    assert '"up" must be one of x, y, z' in refusal(written(ROOM, up="north"))
    path = written()
    assert "at least one scene" in refusal(path)
    path.write_text('{"splatrender": "stage",\n "scenes": [{"file": "room"},]}')
    assert "line 2, column 30" in refusal(path)


def test_info_on_a_stage(written, capsys):
    path = written(VASE | {"scale": 10, "position": [100, 0, 0]}, ROOM)
    assert main(["info", str(path), "--json"]) == 0
    facts, vase = json.loads(capsys.readouterr().out), load(path.parent / VASE["file"])
    assert (facts["splats"], [each["name"] for each in facts["scenes"]]) == (45, ["vase", "room"])
    assert_allclose(facts["highest"][0], 100 + 10 * vase.means[:, 0].max())
    assert main(["info", str(path)]) == 0 and "vase: 40 splats of 3DGS PLY" in capsys.readouterr().out
