"""Several scenes in one picture."""

from dataclasses import replace

import numpy as np
import reference
from pictures import assert_close, assert_same, axis_camera, cloud, draw, splats, tilted_camera
from pytest import approx

from splatrender import Renderer, Shot, load
from splatrender.model.stage import Placement, Stage
from splatrender.model.transform import Transform
from splatrender.render import renderer as renderer_module
from splatrender.render.device.adapters import open_gpu


def test_scenes_interleave_and_each_has_its_share():
    red = splats([(0, 0, 2), (0, 0, 4)], opacities=0.5, colours=(1, 0, 0))
    blue = splats((0, 0, 0), opacities=0.5, colours=(0, 0, 1))
    stage = Stage([Placement(red, "red"), Placement(blue, "blue", position=(0, 0, 3))])
    frame = draw(stage, axis_camera(), channels=["mattes"])
    assert frame.pixels[32, 32] == approx((0.625, 0, 0.25), abs=1e-3)
    assert {name: matte[32, 32] for name, matte in frame.mattes.items()} == approx(
        {"red": 0.625, "blue": 0.25}, abs=1e-3
    )


def mixed_stage():
    shiny = cloud(100, sh_degree=3)
    return Stage(
        [
            Placement(shiny, "a", position=(0.3, 0, 0.1), rotation=(20, 90, -40), scale=0.7),
            Placement(replace(cloud(100, seed=1, size=0.03), antialias=True, low_pass=0.1), "b", opacity=0.6),
            Placement(cloud(100, seed=2, dynamic=True), "c", rotation=(0, 0, 70), scale=1.2),
            Placement(shiny, "d", position=(-0.4, 0.2, 0)),
        ]
    )


def test_each_scene_keeps_its_own_look(rasterizer):
    stage, camera = mixed_stage(), tilted_camera()
    frame, expected = (
        draw(stage, camera, 0.4, channels=["mattes", "normals"], rasterizer=rasterizer),
        reference.render(stage, camera, 0.4),
    )
    assert_close(frame.pixels, expected.pixels)
    assert_close(np.dstack(list(frame.mattes.values())), expected.mattes)
    assert_close(frame.normals * reference.lengths(expected.normals), expected.normals)


def test_poses_and_settings_change_with_no_new_upload(monkeypatch):
    uploads, upload = [], renderer_module.Upload
    monkeypatch.setattr(renderer_module, "Upload", lambda *given: uploads.append(given[1]) or upload(*given))
    stage, camera = mixed_stage(), tilted_camera()
    shots = [Shot(camera, poses={"d": Transform((x, 0, 0), (0, 30 * x, 0))}) for x in (-1, 0, 1)]
    with Renderer(stage, pixel_format="float32", device=open_gpu().tuned(max_views=16)) as renderer:
        for shot, frame in zip(shots, renderer.render_many(shots), strict=True):
            assert_close(frame.pixels, reference.render(stage, camera, poses=shot.poses).pixels)
        renderer.settings = replace(renderer.settings, background=None, channels=["depth"])
        frame = renderer.render(camera.resized((40, 30)))
    assert len(uploads) == 3
    expected = draw(stage, camera.resized((40, 30)), background=None, depth=True)
    assert_same(frame.pixels, expected.pixels)
    assert_same(frame.depth, expected.depth)


def test_a_real_scene_moved_with_its_camera_looks_the_same(shared):
    skull, moved = load(shared / "data/static/skull_sh3.sog"), Transform((5, -2, 9), (33, -70, 120), 2.5)
    camera = tilted_camera((1, -1, -1.6), (320, 240))
    with Renderer(skull, pixel_format="float32") as renderer:
        there = renderer.render(Shot(camera.transformed(moved), poses={"scene": moved}))
        assert_close(there.pixels, renderer.render(camera).pixels, 55, worst=1)
