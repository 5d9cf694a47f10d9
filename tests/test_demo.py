"""The bundled scene."""

import numpy as np
from pictures import assert_close, assert_matches_reference, draw

import splatrender
from splatrender import Camera
from splatrender.cameras.plans import TURNTABLE_FRAMES
from splatrender.scenes import make_demo, strokes

CAMERA = Camera.look_at((0.5, -1.3, -4), (0, -0.2, 0), size=(320, 320))


def test_it_moves_and_ends_where_it_began():
    start, middle, end = (draw(splatrender.load("demo"), CAMERA, time).pixels for time in (0, 0.3, 1))
    assert_close(end, start)
    assert np.mean(np.abs(middle - start) > 0.05) > 0.01


def test_it_lasts_as_long_as_a_turntable():
    assert splatrender.load("demo").clip.frames == TURNTABLE_FRAMES


def test_it_is_drawn_as_the_float64_renderer_draws_it():
    assert_matches_reference(splatrender.load("demo"), CAMERA.resized((40, 40)), 0.3)


def test_its_generator_paints_the_same_scene(tmp_path):
    strokes.write(tmp_path / "demo.ply", make_demo.paint())
    fresh, bundled = (draw(splatrender.load(path), CAMERA).pixels for path in (tmp_path / "demo.ply", "demo"))
    assert_close(fresh, bundled)
