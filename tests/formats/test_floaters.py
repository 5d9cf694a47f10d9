from dataclasses import replace

import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_array_equal

from splatrender import Camera, Renderer, Scene, load
from splatrender.cleaning import Cleaning
from splatrender.formats.floaters import floaters
from splatrender.model.transform import Transform


def on_sphere(count, radius=1.0, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return np.reshape(radius, (-1, 1)) * points / np.linalg.norm(points, axis=1, keepdims=True)


def scene_of(*groups):
    """Each group is the centres of some round splats, their size and their opacity."""
    means = np.concatenate([centres for centres, _, _ in groups])
    sizes, opacities = (np.concatenate([np.full(len(g[0]), g[i]) for g in groups]) for i in (1, 2))
    return Scene(
        means, sizes[:, None] * np.ones(3), np.zeros((len(means), 4)), opacities, np.ones_like(means)
    )


BALL = (on_sphere(5000), 0.03, 0.8)
STRAY = {
    "specks": (on_sphere(60, np.linspace(1.6, 50, 60), 1), 0.02, 0.9),
    "a clump": (np.add(on_sphere(6, 0.03), (0, 2, 0)), 0.03, 1.0),
    "a blob": ([[3, 0, 0]], 0.25, 0.95),
    "haze": (on_sphere(150, np.linspace(0, 3, 150), 2), 0.6, 0.02),
    "dust": (on_sphere(3000, np.linspace(1.4, 3, 3000), 3), 0.02, 0.03),
}
WANTED = {
    "a second object": (np.add(on_sphere(200, 0.2), (3, 0, 0)), 0.03, 0.8),
    "a lamp on a wire": (np.linspace((1, 0, 0), (3, 0, 0), 60), 0.002, 0.9),
    "a sky of faint layers": (on_sphere(900, np.linspace(10, 20, 900), 4), 4.0, 0.1),
    "a backdrop of a few splats": ([[x, y, 8] for x in (-3, 3) for y in (-3, 3)], 4.0, 0.99),
}


@pytest.mark.parametrize("name", STRAY)
def test_stray_splats_go_and_the_object_stays(name):
    stray = floaters(scene_of(BALL, STRAY[name]))
    assert not stray[:5000].any() and stray[5000:].mean() > 0.97


@pytest.mark.parametrize("name", WANTED)
def test_what_belongs_stays(name):
    assert floaters(scene_of(BALL, WANTED[name])).sum() <= 0.02 * len(WANTED[name][0])


def test_units_and_row_order_change_nothing():
    scene = scene_of(BALL, *STRAY.values())
    moved = scene.transformed(Transform((1e6, 0, 0), scale=1024))[::-1]
    assert_array_equal(floaters(moved)[::-1], floaters(scene))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [0, 1e-20, 1e29])
def test_degenerate_scenes_keep_something(size):
    for centres in ([[0, 0, 0]], [[1, 2, 3]] * 9, on_sphere(9, 1e25)):
        scene = scene_of((centres, size, 0.4))
        assert (
            not floaters(scene).all() and not floaters(replace(scene, opacities=np.zeros(len(scene)))).any()
        )


def test_loading_says_how_many_and_keeps_rows_and_background(tmp_path):
    columns = make.gaussians(400)
    columns |= {name: np.full(400, -2, "f4") for name in make.numbered("scale", 3)}
    columns["x"][[3, 5]] = np.nan, 40
    path = make.save(tmp_path, {"a.ply": make.ply(columns), "cfg_args": make.config(white_background=True)})
    scene = load(path, cleaning=Cleaning(clean=True))
    assert "removed 1 of 399" in scene.notes[1] and scene.background == (1, 1, 1)
    assert_array_equal(scene.means[:, 0], np.delete(columns["x"], [3, 5]))
    assert_array_equal(scene.rows, np.delete(np.arange(400), [3, 5]))


def test_a_real_chair_on_white(shared):
    def picture(clean):
        with Renderer(
            load(shared / "data/static/nerf_chair", cleaning=Cleaning(clean=clean)), background=(1, 1, 1)
        ) as r:
            return r.render(Camera.look_at((0, -4, 1), (0, 0, 0), up=(0, 0, 1), size=(120, 80))).rgb.astype(
                int
            )

    before, after = picture(False), picture(True)
    margins, chair = np.r_[:35, 85:120], before.max(axis=2) < 200
    assert before[:, margins].min() < 240 and after[:, margins].min() == 255
    assert abs(after - before)[chair].mean() < 3
