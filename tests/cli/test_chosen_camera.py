"""A command's camera stays where it is when only the detail of its scene changes."""

import shutil
from pathlib import Path

import pytest
import scene_files

from splatrender.cli import main
from splatrender.formats import streamed_sog


@pytest.fixture
def camera(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def printed(*arguments):
        assert main(["render", *map(str, arguments), "-o", "a.png", "--size", "32x32"]) == 0
        [line] = (line for line in capfd.readouterr().err.splitlines() if line.startswith("camera:"))
        return line, Path("a.png").read_bytes()

    return printed


def test_every_level_of_detail_is_seen_from_the_coarsest_that_has_enough(camera, monkeypatch):
    scene_files.save(Path("scene"), scene_files.streamed_sog())
    (fine, picture), (coarse, other_picture) = camera("scene"), camera("scene", "--lod", 1)
    assert fine == coarse and picture != other_picture
    monkeypatch.setattr(streamed_sog, "FRAMING_SPLATS", 3)
    assert fine != camera("scene")[0] == camera("scene", "--lod", 1)[0]


def test_a_download_of_one_level_is_framed_from_that(camera):
    scene_files.save(Path("scene"), scene_files.streamed_sog())
    whole, _ = camera("scene", "--lod", 1)
    shutil.rmtree("scene/0_0")
    assert camera("scene", "--lod", 1)[0] != whole


def test_cleaning_changes_the_picture_and_not_the_camera(camera, shared):
    scene = shared / "data/static/inria_iter7000_sh3.ply"
    (plain, picture), (clean, other_picture) = camera(scene), camera(scene, "--clean")
    assert plain == clean and picture != other_picture
