import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scene_files import gaussians, numbered, ply, refusal, save, spacetime, stack

from splatrender import load
from splatrender.cleaning import Cleaning
from splatrender.errors import UsageError
from splatrender.formats import assemble

COLUMNS = gaussians(300, 3)
X, Y, Z = (COLUMNS[axis] for axis in "xyz")


@pytest.mark.parametrize(
    ("cleaning", "kept"),
    [
        (Cleaning(crop_box=(0, 1, -0.5, 1, -1, np.inf)), (X >= 0) & (Z >= -0.5)),
        (Cleaning(crop_sphere=(0.5, 0, 0, 0.8)), (X - 0.5) ** 2 + Y**2 + Z**2 <= 0.64),
        (Cleaning(min_opacity=0.5), COLUMNS["opacity"] >= 0),
        (Cleaning(max_scale=1), stack(COLUMNS, numbered("scale", 3)).max(axis=1) <= 0),
        (Cleaning(crop_box=(0, -1, -1, 1, 1, 1), min_opacity=0.5), (X >= 0) & (COLUMNS["opacity"] >= 0)),
    ],
)
def test_what_is_kept_knows_its_row(tmp_path, monkeypatch, cleaning, kept):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 32)
    path = save(tmp_path, {"a.ply": ply(COLUMNS)})
    whole, scene = load(path), load(path, cleaning=cleaning)
    assert_array_equal(scene.rows, np.flatnonzero(kept))
    for name in ("means", "scales", "rotations", "opacities", "colours", "sh"):
        assert_array_equal(getattr(scene, name), getattr(whole, name)[kept])


def test_sh_degree_only_lowers(tmp_path):
    path = save(tmp_path, {"a.ply": ply(gaussians(5, 2))})
    scenes = [load(path, cleaning=Cleaning(sh_degree=degree)) for degree in range(4)]
    assert [scene.sh_degree for scene in scenes] == [0, 1, 2, 2]
    assert_array_equal(scenes[1].sh, scenes[2].sh[:, :3])


def test_a_moving_splat_is_cropped_where_it_shows_most(tmp_path):
    columns = spacetime(3) | dict.fromkeys([*"xyz", *numbered("motion", 9)], np.zeros(3, "f4"))
    columns["trbf_center"] = np.float32([0.5, 3, -1])
    columns["motion_0"] = columns["motion_3"] = columns["motion_6"] = np.ones(3, "f4")
    path = save(tmp_path, {"a.ply": ply(columns)})
    for row, x in enumerate([0, -2 + 4 - 8, 1 + 1 + 1]):
        scene = load(path, cleaning=Cleaning(crop_sphere=(x, 0, 0, 0.1)))
        assert (list(scene.rows), list(scene.motion.peak_times)) == ([row], [columns["trbf_center"][row]])


def test_removing_everything_is_explained():
    assert "leave no splats" in refusal("demo", cleaning=Cleaning(crop_sphere=(1e6, 0, 0, 1)))


@pytest.mark.parametrize(
    "option",
    [
        {"crop_box": (0, 0, 0, 1, 1)},
        {"crop_box": (0, 0, 0, 1, 1, np.nan)},
        {"crop_sphere": (0, 0, 0, -1)},
        {"min_opacity": 50},
        {"max_scale": np.nan},
        {"sh_degree": 4},
    ],
    ids=str,
)
def test_wrong_values(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        Cleaning(**option)
