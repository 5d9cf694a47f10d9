"""Assemble the WGSL files, and compile them into pipelines."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import wgpu

from splatrender.render.device import native
from splatrender.render.device.adapters import Gpu
from splatrender.render.layouts import STRUCTS
from splatrender.settings import Kernel

Constants = Mapping[str, int | bool]

_BINDING = re.compile(r"@binding\((\d+)\) var(?:<(.+?)>)? (\w+)")
_RESOURCES: dict[str, Any] = {
    "uniform": {"buffer": {"type": "uniform"}},
    "storage": {"buffer": {"type": "read-only-storage"}},
    "storage, read_write": {"buffer": {"type": "storage"}},
    "": {"texture": {"sample_type": "unfilterable-float"}},
}
_OVER = {
    "color": {"src_factor": "one", "dst_factor": "one-minus-src-alpha"},
    "alpha": {"src_factor": "zero", "dst_factor": "one-minus-src-alpha"},
}


class Shader(NamedTuple):
    """One variant of an entry point."""

    file: str
    entry: str
    kernel: Kernel
    constants: tuple[tuple[str, int | bool], ...]
    bindings: tuple[str, ...]
    target: str | None  # the texture format that it blends into, which makes it a render pipeline

    @property
    def code(self) -> str:
        # Constants, not overrides, since they size arrays in structs and in private memory.
        declarations = (
            f"const {word} = {str(value).lower() if isinstance(value, bool) else f'{value}u'};\n"
            for word, value in self.constants
        )
        return "".join(declarations) + source(self.file, self.kernel)


class Compiled(NamedTuple):
    pipeline: Any
    layout: wgpu.GPUBindGroupLayout
    slots: dict[str, int]  # the number of each binding, by its name in the WGSL


def variant(
    name: str, kernel: Kernel, constants: Constants, bindings: Iterable[str], target: str | None = None
) -> Shader:
    """`file.entry_point`, with those of the constants that the file mentions."""
    file, entry = name.split(".")
    kernel = kernel if "fn kernel_record" in source(file, kernel) else "3dgs"
    used = tuple((word, constants[word]) for word in _capital_words(file, kernel) if word in constants)
    return Shader(file, entry, kernel, used, tuple(bindings), target)


@cache
def source(file: str, kernel: Kernel = "3dgs") -> str:
    """A shader, after common.wgsl and the files that it names with `#include`."""
    texts: dict[str, str] = {}

    def include(name: str) -> None:
        name = f"kernel_{kernel}" if name == "kernel" else name
        text = (files("splatrender.shaders") / f"{name}.wgsl").read_text("utf-8")
        for other in re.findall(r"^#include (\w+)$", text, re.MULTILINE):
            include(other)
        texts[name] = text.replace("#include", "//")

    include("common")
    include(file)
    return "\n".join([*(struct.wgsl for struct in STRUCTS.values()), *texts.values()])


@cache
def _capital_words(file: str, kernel: Kernel) -> list[str]:
    return sorted(set(re.findall(r"\b[A-Z][A-Z0-9_]+\b", re.sub("//.*", "", source(file, kernel)))))


def compile_all(gpu: Gpu, shaders: Iterable[Shader]) -> dict[Shader, Compiled]:
    """Those that the device does not have yet are compiled side by side."""
    known = gpu.pipelines.setdefault(gpu.tuning.uniform_buffers, {})
    if missing := set(shaders) - known.keys():
        with ThreadPoolExecutor(len(missing), "compile") as pool:
            known.update(zip(missing, list(pool.map(lambda each: _compile(gpu, each), missing)), strict=True))
    return known


def _compile(gpu: Gpu, shader: Shader) -> Compiled:
    code = shader.code if gpu.tuning.uniform_buffers else shader.code.replace("var<uniform>", "var<storage>")
    module = native.shader_module(gpu.device, code, gpu.tuning.bounds_checks)
    declared = {name: (int(slot), space) for slot, space, name in _BINDING.findall(code)}
    stages = "VERTEX|FRAGMENT" if shader.target else "COMPUTE"
    layout = gpu.device.create_bind_group_layout(
        entries=[
            {"binding": declared[name][0], "visibility": stages, **_RESOURCES[declared[name][1]]}
            for name in shader.bindings
        ]
    )
    common: Any = {
        "label": shader.entry,
        "layout": gpu.device.create_pipeline_layout(bind_group_layouts=[layout]),
    }
    fragment: Any = {"module": module, "targets": [{"format": shader.target, "blend": _OVER}]}
    pipeline = (
        gpu.device.create_render_pipeline(**common, vertex={"module": module}, fragment=fragment)
        if shader.target
        else gpu.device.create_compute_pipeline(
            **common, compute={"module": module, "entry_point": shader.entry}
        )
    )
    return Compiled(pipeline, layout, {name: declared[name][0] for name in shader.bindings})
