"""The server's answers, and whom it refuses."""

import asyncio
import json
from dataclasses import replace
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest

from splatrender import Camera, Renderer, Scene, Shot, SplatError
from splatrender.cli import main
from splatrender.viewer import stand_in
from splatrender.viewer.free_camera import FreeCamera
from splatrender.viewer.preview import Preview
from splatrender.viewer.server import serving

KEYS = [{"eye": [0, 0, -4], "target": [0, 0, 0], "at": 0}, {"eye": [2, 0, -4], "target": [0, 0, 0], "at": 1}]


@pytest.fixture(scope="module")
def renderer():
    with Renderer(Scene([[0, 0, 1]], [[0.5] * 3], [[1, 0, 0, 0]], [0.9], [[1, 0, 0]])) as renderer:
        yield renderer


@pytest.fixture
def preview(renderer, tmp_path):
    start = Shot(Camera.look_at((0, 0, -4), (0, 0, 0)))
    return Preview(renderer, start, up=(0, -1, 0), size=(64, 36), shot_path=tmp_path / "shot.json")


def visit(preview, client):
    async def run():
        async with serving(preview, 0) as address, aiohttp.ClientSession() as session:
            parts = urlsplit(address)
            assert parts.hostname == "127.0.0.1"
            await client(session, f"http://{parts.netloc}", parts.fragment)

    asyncio.run(run())


def test_only_the_page_itself_gets_the_socket(preview):
    async def client(session, origin, token):
        elsewhere = "http://localhost:1"
        for given, headers in [
            ("", {"Origin": origin}),
            ("é", {"Origin": origin}),
            (token, {}),
            (token, {"Origin": "null"}),
            (token, {"Origin": elsewhere}),
            (token, {"Origin": "http://other.example", "Host": "other.example"}),
        ]:
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await session.ws_connect(f"{origin}/socket?token={given}", headers=headers)
        tunnel = {"Origin": elsewhere, "Host": "localhost:1"}
        older = await session.ws_connect(f"{origin}/socket?token={token}", headers=tunnel)
        await session.ws_connect(f"{origin}/socket?token={token}", origin=origin)
        assert (await older.receive()).data == 4000

    visit(preview, client)


def test_only_the_pages_own_files_are_served(preview):
    async def client(session, origin, token):
        page = await session.get(origin)
        assert token not in await page.text()
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        assert (await session.get(origin, headers={"Host": "other.example"})).status == 403
        for name in ("..%2Fserver.py", "server.py", "shot.json", "missing.js"):
            assert (await session.get(f"{origin}/{name}")).status == 404

    visit(preview, client)


def test_a_bad_request_gets_an_error_and_changes_nothing(preview, tmp_path):
    async def client(session, origin, token):
        socket = await session.ws_connect(f"{origin}/socket?token={token}", origin=origin)
        for request in [
            "{",
            '["_shot", {}]',
            '["draw", {"camera": {"eye": 1}}]',
            '["edit", {"document": {"keys": [{"eye": [0, 0, 0]}]}}]',
            json.dumps(["save", {"path": str(tmp_path / "other.json")}]),
        ]:
            await socket.send_str(request)
            assert list(json.loads(await socket.receive_bytes())) == ["error"]

    preview.edit({"keys": KEYS})
    visit(preview, client)
    assert len(preview.editor.keyframes.keys) == 2
    assert not list(tmp_path.iterdir())


def test_a_file_that_another_program_changed_is_replaced_only_on_request(preview):
    path = preview.editor.path
    assert preview.edit({"keys": KEYS})["unsaved"]
    assert preview.save()["saved"]
    path.write_text("edited by hand")
    assert not preview.save()["saved"]
    with pytest.raises(SplatError):
        preview.open()
    assert path.read_text() == "edited by hand"
    assert not preview.save(overwrite=True)["unsaved"]
    assert json.loads(path.read_text())["size"] == [64, 36]


def test_a_file_written_by_hand_opens_as_animate_would_film_it_unless_flags_say_otherwise(renderer, tmp_path):
    (path := tmp_path / "shot.json").write_text(
        json.dumps({"splatrender": "shot", "version": 1, "keys": KEYS})
    )
    start = Shot(Camera.look_at((0, 0, -4), (0, 0, 0), near=3))
    plain, small = (Preview(renderer, start, shot_path=path, size=size).start() for size in (None, (32, 32)))
    assert (plain["size"], plain["document"]["near"], plain["unsaved"]) == ((1920, 1080), 0.01, False)
    assert (small["size"], small["unsaved"]) == ((32, 32), True)


def test_a_click_finds_the_surface(preview):
    camera = preview.start()["home"]
    assert preview.pick(camera, 0.5, 0.5)["depth"] == pytest.approx(5, abs=0.01)
    assert preview.pick(camera, 1, 0)["depth"] == 0


def test_the_free_camera_and_a_key_agree_on_the_roll(preview):
    preview.edit({"keys": [KEYS[0] | {"roll": 30, "fov": 35}, KEYS[1]]})
    shot = preview.editor.plan.shots[0]
    free = FreeCamera.of(shot, (0, -1, 0))
    assert (free.roll, free.fov) == (30, 35)
    axes = free.shot((64, 36), 0.01).camera.world_from_camera
    assert np.allclose(axes, shot.camera.world_from_camera, atol=1e-4)


def test_a_file_that_is_no_shot_is_refused_before_serving(tmp_path, capsys):
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    assert main(["view", "demo", "--shot", str(tmp_path / "notes.json")]) != 0
    assert "notes.json" in capsys.readouterr().err


@pytest.mark.parametrize("kernel", ["3dgs", "2dgs"])
def test_a_stand_in_has_few_splats_and_looks_like_its_scene(kernel, monkeypatch):
    count = 40_000
    y, z = np.random.default_rng(0).uniform(-1, 1, (2, count))
    colours = np.column_stack([(y + 1) / 2, (z + 1) / 2, 0 * y])
    turned = np.tile([1, 0, 1, 0], (count, 1))
    wall = Scene(np.column_stack([0 * y, y, z]), np.full((count, 3), 0.01), turned, np.ones(count), colours)
    monkeypatch.setattr(stand_in, "COARSE_SPLATS", 2000)
    coarse = stand_in.StandIn(wall := replace(wall, kernel=kernel))
    assert 1500 < len(coarse.instances(0)[0].scene) < 3000
    camera = Camera.look_at((1.5, 0, 0), (0, 0, 0), size=(24, 24))
    with Renderer(wall) as whole, Renderer(coarse) as draft:
        assert abs(whole.render(camera).rgb - draft.render(camera).rgb.astype(int)).mean() < 12
