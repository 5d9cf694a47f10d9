from cffi.cparser import Parser
from wgpu.backends.wgpu_native import ffi

from splatrender.render.device import c_types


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
        assert c_types._parse_type(text) == Parser.parse_type(ffi._parser, text)


def test_cffi_asks_us(monkeypatch):
    asked = []
    monkeypatch.setattr(
        ffi._parser, "parse_type", lambda text: asked.append(text) or c_types._parse_type(text)
    )
    assert ffi.sizeof("WGPUColor[7]") == 7 * 32 and asked == ["WGPUColor[7]"]
