"""The library's Renderer: its pixel formats, its laziness, and what it does when the device fails."""

import gc
import weakref
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
import wgpu
from pictures import assert_close, assert_same, axis_camera, cloud, draw, lens_camera, splats, tilted_camera

from splatrender import Renderer, Sampling, Shot, SplatError, load
from splatrender.cameras import Viewpoint, plan_animation
from splatrender.errors import UsageError
from splatrender.render.device import native
from splatrender.render.device.adapters import open_gpu
from splatrender.render.device.workspace import Workspace
from splatrender.render.stages import rasterize
from splatrender.settings import VARIANTS


def test_yuv420_is_limited_range_bt709():
    scene, camera = cloud(), tilted_camera(size=(102, 66))
    red, green, blue = np.moveaxis(draw(scene, camera).pixels.astype(float), 2, 0)
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    differences = np.array([(blue - luma) / 1.8556, (red - luma) / 1.5748])
    chroma = differences.reshape(2, 33, 2, 51, 2).mean(axis=(2, 4))
    expected = np.concatenate([(16 + 219 * luma).ravel(), (128 + 224 * chroma).ravel()])
    assert np.abs(draw(scene, camera, pixel_format="yuv420").pixels.ravel() - expected).max() <= 0.501


@pytest.mark.parametrize("variant", VARIANTS)
def test_depths_over_twenty_orders_of_magnitude_are_sorted(rasterizer, variant):
    # Far more than the three digits that the GPU sort tries first.
    random = np.random.default_rng(0)
    depths = (10 ** random.uniform(-1.9, 18, 3000)).astype(np.float32)
    scene = splats(np.outer(depths, (0, 0, 1)), 0.05 * depths[:, None], 0.02, random.random((3000, 3)))
    with Renderer(scene, variant=variant, rasterizer=rasterizer) as renderer:
        assert renderer.order(axis_camera()).tolist() == np.argsort(depths, kind="stable").tolist()
    expected = draw(scene, axis_camera(), variant="comparison", rasterizer=rasterizer)
    assert_same(draw(scene, axis_camera(), variant=variant, rasterizer=rasterizer).pixels, expected.pixels)


def crowd():
    """Every list is several segments long, and the farthest splats still show."""
    scene = cloud(5 * rasterize.SEGMENT, size=0.002)
    return replace(scene, opacities=scene.opacities / 50)


def test_long_lists_in_a_batch_are_blended_as_they_are_alone(both_shapes):
    scene, camera = crowd(), tilted_camera(size=(40, 30))
    cameras = [camera.unchecked_replace(position=camera.position * factor) for factor in (1, 1.5, 3)]
    for limits in {}, {"list_entries": 2 * len(scene)}:  # room for all three views, and for one
        with Renderer(
            scene, device=open_gpu().tuned(max_views=16, **limits), pixel_format="float32"
        ) as renderer:
            for frame, alone in zip(renderer.render_many(cameras), cameras, strict=True):
                assert_same(frame.pixels, draw(scene, alone).pixels)


def test_cutting_long_lists_elsewhere_changes_only_rounding():
    scene, camera = crowd(), tilted_camera(size=(40, 30))
    split = draw(scene, camera, device=open_gpu().tuned(list_entries=3 * rasterize.SEGMENT))
    assert_close(split.pixels, draw(scene, camera).pixels, decibels=120, worst=1e-5)


def test_a_block_of_the_widest_boxes_is_listed_to_its_end():
    # The most entries that one workgroup can have to write, which lavapipe's loop limit must allow.
    # They are diagonal needles, of which only the last lies on the picture's own diagonal.
    means = np.column_stack([np.full(2048, 0.02), np.zeros(2048), np.linspace(2, 2.1, 2048)])
    means[-1, 0] = 0
    scene = splats(means, (1000, 0, 0), 0.5, rotations=(1, 0, 0, np.tan(np.pi / 8)))
    gpu = open_gpu().tuned(blended_pixels=1 << 34)
    diagonal = draw(scene, axis_camera((2048, 2048), focal=512.0), device=gpu).pixels.diagonal()
    assert diagonal == pytest.approx(0.5, abs=1e-3)


def test_shots_are_taken_as_they_are_needed():
    times = count()
    with Renderer(cloud(dynamic=True)) as renderer:
        frames = renderer.render_many(Shot(tilted_camera(), next(times) / 10) for _ in count())
        assert next(times) == 0
        assert len(list(islice(frames, 3))) == 3
        assert next(times) < 100


def test_closing_does_not_finish_the_frames_in_flight(monkeypatch):
    submissions, submit = [], native.submit
    monkeypatch.setattr(native, "submit", lambda *arguments: submissions.append(1) or submit(*arguments))

    def shots():
        yield tilted_camera()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Renderer(cloud(), sampling=Sampling(4096)) as renderer:
        list(renderer.render_many(shots()))
    assert 0 < len(submissions) < 10


def test_a_closed_renderer_leaves_nothing_on_the_device():
    def objects():
        counts = wgpu.diagnostics.wgpu_native_counts.get_dict()
        return [counts[kind]["count"] for kind in ("Buffer", "BindGroup", "CommandBuffer")]

    gc.collect()
    before = objects()
    with Renderer(cloud()) as renderer:
        for _ in range(4):
            renderer.render(tilted_camera())
    gc.collect()
    assert objects() == before


def test_a_frame_outlives_later_ones_and_its_renderer():
    scene, camera = cloud(dynamic=True), tilted_camera()
    with Renderer(scene, pixel_format="float32") as renderer:
        first, *_ = renderer.render_many(Shot(camera, step / 40) for step in range(40))
    assert_same(first.pixels, draw(scene, camera).pixels)


def test_closing_lets_go_of_the_scene_on_the_device():
    gc.disable()
    try:
        with Renderer(cloud()) as renderer:
            renderer.render(tilted_camera())
            uploaded = weakref.ref(renderer._uploads[renderer.scene])
        assert uploaded() is None
    finally:
        gc.enable()
    with pytest.raises(UsageError, match="closed"):
        renderer.render(tilted_camera())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variant": "radix9"}, "radix8, radix11"),
        ({"background": (255, 255, 255)}, "from 0 to 1"),
        ({"background": "red"}, "from 0 to 1"),
        ({"device": "no such card"}, "choose from 0: "),
        ({"pixel_format": "yuv420"}, "even size"),
        ({"pixel_format": "yuv420", "background": None}, "no alpha"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        draw(cloud(), tilted_camera(), **options)


def refuse_canvases_over(size, monkeypatch):
    allocate = Workspace._reserve

    def reserve(space, name, wanted, *usage):
        if name == "canvas" and wanted > size:
            raise wgpu.GPUValidationError("In wgpuDeviceCreateBuffer\n  Not enough memory left.")
        return allocate(space, name, wanted, *usage)

    monkeypatch.setattr(Workspace, "_reserve", reserve)


def test_batches_give_way_when_memory_runs_out(monkeypatch):
    scene, camera = cloud(dynamic=True), tilted_camera(size=(64, 64))
    shots = [Shot(camera, step / 40) for step in range(40)]
    with Renderer(scene, device=open_gpu().tuned(max_views=16)) as renderer:
        expected = list(renderer.render_many(shots))
    refuse_canvases_over(64 * 64 * 16, monkeypatch)
    with Renderer(scene, device=open_gpu().tuned(max_views=16)) as renderer:
        for frame, whole in zip(renderer.render_many(shots), expected, strict=True):
            assert_same(frame.pixels, whole.pixels)


def test_no_memory_for_one_frame_is_an_error(monkeypatch):
    refuse_canvases_over(0, monkeypatch)
    with pytest.raises(SplatError, match=r"out of memory on .*; close other programs"):
        draw(cloud(), tilted_camera())


@pytest.mark.parametrize("projection", ["perspective", "equirectangular"])
@pytest.mark.parametrize("limits", [{}, {"binding_bytes": 1 << 15}], ids=["whole", "in-parts"])
def test_an_explanation_adds_up_to_the_pixel(projection, limits):
    scene, camera = cloud(2000, dynamic=True, sh_degree=1), lens_camera(projection)
    gpu = open_gpu().tuned(**limits)
    with Renderer(scene, background=(0.2, 0.4, 0.1), pixel_format="float32", device=gpu) as renderer:
        pixels = renderer.render(camera, 0.3).pixels
        for x, y in (50, 33), (41, 20), (0, 66):
            found = renderer.explain(camera, (x, y), 0.3)
            assert np.all(np.diff(found.depths) >= 0)
            assert found.weights.sum() + found.transmittances[-1] == pytest.approx(1)
            assert found.back_to_front() == pytest.approx(found.front_to_back())
            assert found.front_to_back().clip(0, 1) == pytest.approx(pixels[y, x], abs=2e-4)


def test_a_shutter_open_across_a_join_stays_in_its_own_scene(shared):
    wave = load(shared / "data/dynamic/wave")
    shot = plan_animation(wave, Viewpoint(size=(64, 36))).shots[3]
    with Renderer(wave, sampling=Sampling(4, shutter=1.0)) as renderer:
        [blurred] = renderer.render_many([shot])
    assert_close(blurred.pixels, draw(wave.scene(3), shot.camera, pixel_format="uint8").pixels, decibels=70)


def test_a_new_renderer_draws_a_scene_as_it_now_is():
    scene = splats((0, 0, 4), colours=(1, 0, 0))
    with Renderer(scene) as first:
        first.render(axis_camera())
        scene.colours[0] = 0, 0, 1
        assert draw(scene, axis_camera(), pixel_format="uint8").pixels[32, 32].tolist() == [0, 0, 204]


def test_a_camera_may_be_edited_between_shots(both_shapes):
    scene, camera = cloud(), tilted_camera()

    def edited():
        for step in range(5):
            camera.position[0] = step / 5
            yield camera

    with Renderer(scene) as renderer:
        for frame, each in zip(list(renderer.render_many(edited())), edited(), strict=True):
            assert_same(frame.pixels, renderer.render(each).pixels)


def test_a_setting_cannot_be_assigned_where_nothing_reads_it():
    with Renderer(cloud()) as renderer, pytest.raises(AttributeError):
        renderer.background = (1, 1, 1)


def test_preparing_changes_no_frame():
    with Renderer(cloud(), pixel_format="float32") as renderer:
        renderer.prepare(axis_camera())
        assert_same(renderer.render(tilted_camera()).pixels, draw(cloud(), tilted_camera()).pixels)


def test_a_forked_child_is_told_what_to_do(monkeypatch):
    with Renderer(cloud()) as renderer:
        monkeypatch.setattr("os.getpid", lambda: -1)
        for attempt in (lambda: Renderer(cloud()), lambda: renderer.render(axis_camera())):
            with pytest.raises(SplatError, match=r"forked.*spawn"):
                attempt()
