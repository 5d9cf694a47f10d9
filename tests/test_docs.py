"""The manual's commands and examples run, and its links lead somewhere."""

import re
from itertools import pairwise
from pathlib import Path

import pytest
from make_options import PAGE, options_page
from make_pictures import DOCS, commands_in

from splatrender.cli import main

README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, DOCS / "cookbook.md"], ids=lambda page: page.name)
def test_commands_run_in_order_and_write_their_files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = commands_in(page)
    assert len(commands) == "".join(code_blocks(page, "sh")).count("splatrender ")
    for arguments in commands:
        few = ["--seconds", "0.1"] if "--seconds" in arguments else ["--frames", "3"]
        few = [] if arguments[0] in ("render", "eval") else few
        assert main([*arguments, "--size", "64x64", *few]) == 0, arguments
        for flag, name in pairwise(arguments):
            if flag in ("-o", "--depth", "--plot", "--save-cameras", "--save-shot"):
                assert Path(name.replace("%04d", "0002").replace("{scene}", "demo")).stat().st_size


@pytest.mark.parametrize("name", ["library.md", "cameras.md", "scenes.md"])
def test_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = code_blocks(DOCS / name, "python")
    assert examples
    for example in examples:
        exec(example, {})


def test_option_tables_are_current():
    assert PAGE.read_text("utf-8") == options_page(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
