"""Compile the WGSL files into pipelines."""

import re
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import wgpu
from wgpu.backends.wgpu_native import GPUShaderModule, _api, ffi, lib

from splatrender.render.device.adapters import Gpu
from splatrender.render.layouts import STRUCTS

Constants = Mapping[str, int | bool]

BOUNDS_CHECKS_ONLY = 1
_BINDING = re.compile(r"@binding\((\d+)\) var(?:<(.+?)>)? (\w+)")
_RESOURCES: dict[str, Any] = {
    "uniform": {"buffer": {"type": "uniform"}},
    "storage": {"buffer": {"type": "read-only-storage"}},
    "storage, read_write": {"buffer": {"type": "storage"}},
    "": {"texture": {"sample_type": "unfilterable-float"}},
}
_compilers = ThreadPoolExecutor(8, "compile")


@dataclass(frozen=True, eq=False)
class Kernel:
    pipeline: Any
    layout: wgpu.GPUBindGroupLayout
    slots: dict[str, int]  # the number of each binding, by its name in the WGSL


def kernel(
    gpu: Gpu, name: str, bindings: tuple[str, ...], constants: Constants, target: Any = None
) -> Future[Kernel]:
    """`file.entry_point`, compiling in the background. A colour `target` makes it a render pipeline."""
    file, entry = name.split(".")
    used = tuple((word, constants[word]) for word in _capital_words(file) if word in constants)
    key = (name, used, str(target))
    if key not in gpu.pipelines:
        gpu.pipelines[key] = _compilers.submit(_compile, gpu, file, entry, bindings, dict(used), target)
    return gpu.pipelines[key]


@cache
def source(file: str) -> str:
    """A shader, after common.wgsl and the files that it names with `#include`."""
    texts: dict[str, str] = {}

    def include(name: str) -> None:
        text = (files("splatrender.shaders") / f"{name}.wgsl").read_text("utf-8")
        for other in re.findall(r"^#include (\w+)$", text, re.MULTILINE):
            include(other)
        texts[name] = text.replace("#include", "//")

    include("common")
    include(file)
    return "\n".join([*(struct.wgsl for struct in STRUCTS.values()), *texts.values()])


@cache
def _capital_words(file: str) -> list[str]:
    return sorted(set(re.findall(r"\b[A-Z][A-Z0-9_]+\b", source(file))))


def _compile(
    gpu: Gpu, file: str, entry: str, bindings: tuple[str, ...], constants: Constants, target: Any
) -> Kernel:
    # Constants, not overrides, since they size arrays in structs and in private memory.
    declarations = "".join(
        f"const {word} = {str(value).lower() if isinstance(value, bool) else f'{value}u'};\n"
        for word, value in constants.items()
    )
    code = declarations + source(file)
    if gpu.software:
        # Mesa 22 crashes in some shaders while it specialises them for their uniforms.
        code = code.replace("var<uniform>", "var<storage>")
    module = _module(gpu.device, code)
    declared = {name: (int(slot), space) for slot, space, name in _BINDING.findall(code)}
    stages = "VERTEX|FRAGMENT" if target else "COMPUTE"
    layout = gpu.device.create_bind_group_layout(
        entries=[
            {"binding": declared[name][0], "visibility": stages, **_RESOURCES[declared[name][1]]}
            for name in bindings
        ]
    )
    common: Any = {"label": entry, "layout": gpu.device.create_pipeline_layout(bind_group_layouts=[layout])}
    pipeline = (
        gpu.device.create_render_pipeline(
            **common, vertex={"module": module}, fragment={"module": module, "targets": [target]}
        )
        if target
        else gpu.device.create_compute_pipeline(**common, compute={"module": module, "entry_point": entry})
    )
    return Kernel(pipeline, layout, {name: declared[name][0] for name in bindings})


def _module(device: wgpu.GPUDevice, code: str) -> wgpu.GPUShaderModule:
    """A module with bounds checks, but without the guard against endless loops that web pages need.

    That guard keeps drivers from unrolling any loop, which makes blending five times slower. wgpu's Python
    layer has no switch for it, so this calls the C function beneath.
    """
    text = ffi.new("char[]", code.encode())
    wgsl = ffi.new(
        "WGPUShaderSourceWGSL *",
        {"chain": {"sType": lib.WGPUSType_ShaderSourceWGSL}, "code": {"data": text, "length": len(text) - 1}},
    )
    descriptor = ffi.new("WGPUShaderModuleDescriptor *", {"nextInChain": ffi.addressof(wgsl, "chain")})
    handle = _api.libf.wgpuDeviceCreateShaderModuleTrusted(device._internal, descriptor, BOUNDS_CHECKS_ONLY)
    return GPUShaderModule("", handle, device)
