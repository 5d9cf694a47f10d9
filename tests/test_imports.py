"""Imports point one way, so that each part of the program can be read without those above it."""

import ast
from collections import Counter
from pathlib import Path

import pytest

import splatrender

PACKAGE = Path(splatrender.__file__).parent
# Each may import those on later lines, but not its neighbours on the same line.
LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"viewer", "analysis", "job"},
    {"render", "output", "cameras"},
    {"formats"},
    {"cleaning"},
    {"model"},
    {"settings", "timings"},
    {"errors", "limits", "deflate", "parallel", "scenes", "shaders"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}
# `frame.save` and Jupyter's display are conveniences, which import the encoders only when they are called.
ALLOWED = {("model/frame.py", "output")}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                package, *parts = filter(None, f"{getattr(node, 'module', '')}.{alias.name}".split("."))
                if package == "splatrender":
                    yield parts[0] if parts and parts[0] in LEVELS else "__init__"


def test_imports_point_one_way():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE)
        own = name.parts[0].removesuffix(".py")
        assert own in LEVELS, f"give {own} a place in LAYERS"
        for part in set(imported_parts(path)) - {own}:
            if LEVELS[part] <= LEVELS[own] and (name.as_posix(), part) not in ALLOWED:
                wrong.append(f"{name} imports {part}")
    assert not wrong


def test_no_two_modules_share_a_name():
    names = Counter(path.name for path in PACKAGE.rglob("*.py"))
    assert [name for name, count in names.items() if count > 1] == ["__init__.py"]


@pytest.mark.parametrize("name", splatrender.__all__)
def test_each_public_name_is_found(name):
    assert getattr(splatrender, name).__name__ == name
    assert name in dir(splatrender)
