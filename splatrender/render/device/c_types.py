"""Look up wgpu's C types quickly.

The first time that cffi meets a type's name, such as "WGPUExtent3D *", it parses all of the header's
typedefs again with it. Before a first frame, that adds up to 0.4 s in which no other thread runs.
"""

import re
from typing import Any

from cffi.cparser import Parser
from wgpu.backends.wgpu_native import ffi


def parse_only_what_is_named() -> None:
    ffi._parser.parse_type = _parse_type


def _parse_type(text: str) -> Any:
    known = ffi._parser._declarations
    names = (
        f"{kind} {word}"
        for word in re.findall(r"\w+", text)
        for kind in ("typedef", "struct", "union", "enum")
    )
    parser = Parser()
    parser._declarations = {name: known[name] for name in names if name in known}
    return parser.parse_type(text)
