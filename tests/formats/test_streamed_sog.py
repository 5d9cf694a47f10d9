import json

import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_array_equal
from scene_files import refusal, save

from splatrender import load
from splatrender.formats import assemble


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path, make.streamed_sog()).parent


def edit(folder, change):
    meta = json.loads((folder / "lod-meta.json").read_bytes())
    change(meta)
    save(folder, {"lod-meta.json": make.as_json(meta)})


@pytest.mark.parametrize(("lod", "chunks"), [(None, ["0_0", "0_1"]), (1, ["1_0"])])
def test_a_level_is_its_chunks_and_the_environment(folder, monkeypatch, lod, chunks):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 2)
    scene, parts = load(folder, lod=lod), [load(folder / name) for name in (*chunks, "sky.sog")]
    for name in ("means", "scales", "rotations", "opacities", "colours"):
        assert_array_equal(getattr(scene, name), np.concatenate([getattr(part, name) for part in parts]))
    assert_array_equal(scene.sh, np.concatenate([*(part.sh for part in parts[:-1]), np.zeros((2, 3, 3))]))
    assert not scene.notes and set(scene.sources) == set(filter(lambda p: p.is_file(), folder.rglob("*")))


def test_only_the_rows_that_the_tree_names_are_drawn(folder, monkeypatch):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 2)
    leaves = [
        {"lods": {"0": {"file": 2, "offset": offset, "count": count}}} for offset, count in [(4, 3), (1, 1)]
    ]
    edit(folder, lambda meta: meta.update(tree={"children": leaves}, environment=None))
    scene = load(folder)
    assert_array_equal(scene.means, load(folder / "0_1").means[[1, 4, 5, 6]])
    assert "left out" in scene.notes[0] and "sky.sog" in scene.notes[0]


@pytest.mark.parametrize(("model", "expected"), [("2dgs", ("2dgs", False)), ("antialiased", ("3dgs", True))])
def test_the_model_of_the_tree_or_of_a_sog(folder, model, expected):
    edit(folder, lambda meta: meta.update(model=model))
    meta, images = make.sog()
    alone = save(folder, {"alone/a.sog": make.zipped(make.sog_files(meta | {"model": model}, images))})
    assert [(scene.kernel, scene.antialias) for scene in (load(folder), load(alone))] == [expected] * 2


def test_a_level_needs_only_its_own_files_and_names_a_broken_one(folder):
    (folder / "0_1/q.webp").write_bytes(b"RIFF")
    assert "0_1/meta.json: the file is damaged ('q.webp'" in refusal(folder)
    (folder / "0_0/meta.json").unlink()
    assert "'0_0/meta.json', which is missing" in refusal(folder) and len(load(folder, lod=1)) == 5
    assert "from 0, the finest, to 1" in refusal(folder, lod=2)


def test_the_tree_cannot_reach_outside_its_folder(folder):
    edit(folder, lambda meta: meta.update(environment="../sky.sog"))
    assert "outside its own folder" in refusal(folder)
