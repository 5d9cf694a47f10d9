"""The C functions beneath wgpu's Python API are as render/device/native.py expects them."""

import re
from pathlib import Path

import wgpu
from cffi.cparser import Parser
from wgpu.backends import wgpu_native
from wgpu.backends.wgpu_native import ffi

import splatrender
from splatrender.render.device import native

PACKAGE = Path(splatrender.__file__).parent
NATIVE = PACKAGE / "render/device/native.py"


def test_wgpu_is_the_version_whose_insides_we_know():
    assert wgpu.version_info[:2] == (0, 33), f"check each call in {NATIVE.name} against this wgpu's headers"
    used = set(re.findall(r"\b(?:lib|checked)\.(\w+)", NATIVE.read_text("utf-8")))
    assert len(used) > 10
    assert not used - set(dir(wgpu_native.lib)), f"wgpu no longer has these, which {NATIVE.name} calls"


def test_nothing_else_reaches_beneath_the_python_api():
    private = re.compile(r"\._internal\b|wgpu_native\._api|\bffi\b")
    assert [path for path in PACKAGE.rglob("*.py") if private.search(path.read_text("utf-8"))] == [NATIVE]


def test_types_are_those_that_cffi_finds():
    typedefs = [name.split()[1] for name in ffi._parser._declarations if name.startswith("typedef ")]
    texts = [f"{name}{form}" for name in typedefs[::20] for form in (" *", "[]")]
    for text in [
        *texts,
        "char[]",
        "uintptr_t",
        "struct WGPUColor *",
        "void(WGPULogLevel, WGPUStringView, void *)",
    ]:
        assert native._parse_type(text) == Parser.parse_type(ffi._parser, text)


def test_cffi_asks_us(monkeypatch):
    asked = []
    monkeypatch.setattr(
        ffi._parser, "parse_type", lambda text: asked.append(text) or native._parse_type(text)
    )
    assert ffi.sizeof("WGPUColor[7]") == 7 * 32 and asked == ["WGPUColor[7]"]
