"""The page, worked as a user would. To film a real house too, set SHOWROOM to that capture's folder."""

import json
import os
import shlex

import numpy as np
import pytest
from browsing import CHROMIUM, browsing, serving
from PIL import Image

from splatrender.cli import main

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH, or named by CHROMIUM")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_film_matches(command, previews):
    for frame, preview in previews.items():
        part = ["-o", "frames/%04d.png", "--frame-range", f"{frame}:{frame + 1}"]
        assert main([*shlex.split(command)[1:-2], *part]) == 0
        assert np.array_equal(Image.open(f"frames/{frame:04d}.png"), preview)


def test_a_shot_made_in_the_page_renders_to_the_pictures_that_it_showed(tmp_path):
    def saved():
        page.press("Control+s")
        return json.loads((tmp_path / "my shot.json").read_text())

    flags = ["--size", "192x108", "--background", "#203040", "--min-opacity", "0.1"]
    with serving("demo", "--shot", "my shot.json", *flags) as address, browsing(address, 1100, 700) as page:
        page.press("k")
        page.drag("#picture", 120, 20)
        page.press("k")
        page.walk("w", 150)
        page.drag("#picture", 30, 0, "right")
        page.press("k")
        first, second, third = saved()["keys"]
        assert [first["at"], second["at"], third["at"]] == [0, 2, 4]
        assert first["target"] == second["target"] != third["target"]
        assert first["eye"] != second["eye"]

        page.drag("#keys > :nth-child(3)", -page.tab.locator("#timeline").bounding_box()["width"] / 10, 0)
        page.settle()
        page.tab.click("#keys > :nth-child(2)")
        page.tab.fill("#roll", "15")
        page.tab.fill("#time", "0.5")
        page.tab.mouse.click(*page.point("#picture"))
        page.tab.wait_for_selector("#message:has-text('Focused')")
        still, command = page.picture(), page.copied("#copy-still")
        page.press("m", "Delete", "Control+z")
        keys = saved()["keys"]
        assert [(key["at"], key.get("roll", 0)) for key in keys] == [(0, 0), (2, 15), (3, 0)]
        assert keys[1]["eye"] == second["eye"]
        assert keys[1]["target"] != second["target"]

        page.press("Delete")
        page.tab.click("#open")
        page.tab.wait_for_selector("#keys > :nth-child(3)")
        page.tab.reload()
        page.settle()
        previews = {page.scrub(fraction): page.picture() for fraction in (0.07, 0.26)}
        page.press("Space")
        page.tab.wait_for_selector("#clock:has-text('Frame 89')")
        film = page.copied("#copy-film")
        up = saved()["up"]
        page.press("f")
        assert saved()["up"] != up
        page.press("f", "Control+s")

    assert main(shlex.split(command)[1:]) == 0
    assert np.array_equal(Image.open("picture.png"), still)
    assert_film_matches(film, previews)


@pytest.mark.skipif("SHOWROOM" not in os.environ, reason="SHOWROOM does not name the capture's folder")
def test_a_fly_through_of_a_house():
    arguments = [os.environ["SHOWROOM"], "--lod", "3", "--size", "640x360", "--shot", "shot.json"]
    with serving(*arguments) as address, browsing(address) as page:
        page.tab.click("#look")
        for turn in (-120, 200, 150):
            page.press("k")
            page.walk("w", 400)
            page.drag("#picture", turn, 0)
        page.press("k", "Control+s")
        previews = {page.scrub(fraction): page.picture() for fraction in (0.01, 0.13, 0.3, 0.47, 0.6)}
        page.tab.screenshot(path="page.png")
        film = page.copied("#copy-film")
    assert len({preview.tobytes() for preview in previews.values()}) == 5
    assert_film_matches(film, previews)
