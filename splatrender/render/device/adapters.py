"""Find an adapter, open it, and say how much may be asked of it at once."""

import os
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self
from weakref import WeakValueDictionary

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from splatrender.errors import SplatError, UsageError

KINDS = {"DiscreteGPU": "discrete GPU", "IntegratedGPU": "integrated GPU", "CPU": "software"}
NO_ADAPTER = "no graphics adapter found; install your GPU's " + (
    "Vulkan driver or, to render without a GPU, run: sudo apt install mesa-vulkan-drivers"
    if sys.platform == "linux"
    else "current driver"
)

_opening = threading.Lock()


@dataclass(frozen=True, eq=False)
class Gpu:
    """An open device, and the limits that work is split to meet."""

    device: wgpu.GPUDevice
    name: str
    software: bool
    binding_bytes: int
    batch_bytes: int  # working memory that several views in one batch may take
    list_entries: int  # in all the lists of one submission
    blended_pixels: int  # summed over the splats of one submission
    float32_blending: bool
    pipelines: dict[Any, Any] = field(default_factory=dict, repr=False)
    # Renderers of one scene share its upload.
    uploads: WeakValueDictionary[Any, Any] = field(default_factory=WeakValueDictionary, repr=False)

    def limited(self, **limits: Any) -> Self:
        """The same device with lower limits, so that small scenes take the paths of huge ones."""
        return replace(self, **limits)


@cache
def adapters() -> list[wgpu.GPUAdapter]:
    """Each device once, the fastest kind first."""
    if sys.platform == "linux":
        # Mesa complains on stderr when this is unset, though nothing here needs a display.
        os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    with suppress(RuntimeError):  # The program that calls us has started wgpu already.
        set_instance_extras(backends=["Primary"], flags=["AutomaticTimestampNormalization"])
    found = wgpu.gpu.enumerate_adapters_sync()
    if not found:
        raise SplatError(NO_ADAPTER)
    first_backend: dict[str, str] = {}
    unique = [
        adapter
        for adapter in found
        if first_backend.setdefault(adapter.info.device, adapter.info["backend_type"])
        == adapter.info["backend_type"]
    ]
    rank = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
    return sorted(unique, key=lambda adapter: rank.get(adapter.info["adapter_type"], 2))


def describe(adapter: wgpu.GPUAdapter) -> str:
    info = adapter.info
    return f"{info.device} ({KINDS.get(info['adapter_type'], 'GPU')}, {info['backend_type']})"


def open_gpu(choice: Gpu | int | str | None = None) -> Gpu:
    """The adapter with this index or part of a name, by default the first. Each is opened once."""
    if isinstance(choice, Gpu):
        return choice
    with _opening:
        return _opened(_index_of(str(choice or 0)))


def _index_of(wanted: str) -> int:
    for index, adapter in enumerate(adapters()):
        if wanted == str(index) or (not wanted.isdigit() and wanted.lower() in describe(adapter).lower()):
            return index
    listing = "; ".join(f"{index}: {describe(adapter)}" for index, adapter in enumerate(adapters()))
    raise UsageError(f"no adapter matches {wanted!r}; choose from {listing}")


@cache
def _opened(index: int) -> Gpu:
    adapter = adapters()[index]
    features = adapter.features & {"float32-blendable", "timestamp-query"}
    try:
        device = adapter.request_device_sync(required_features=list(features))
    except RuntimeError as error:
        raise SplatError(
            f"{describe(adapter)} could not be opened ({str(error).splitlines()[-1].strip(' .')}); "
            "update its driver, or choose another adapter with --device"
        ) from error
    software = adapter.info["adapter_type"] == "CPU"
    discrete = adapter.info["adapter_type"] == "DiscreteGPU"
    return Gpu(
        device,
        describe(adapter),
        software,
        binding_bytes=min(device.limits["max-storage-buffer-binding-size"], 1 << 31),
        batch_bytes=0 if software else 2 << 30 if discrete else 384 << 20,
        # The 27 bits of a cursor in bin.wgsl, or few enough segments for lavapipe's loops in merge.wgsl.
        list_entries=1 << 27 if discrete else 1 << 25,
        # At 16 instructions a pixel, about a second on a slow card; Windows resets a GPU after two.
        blended_pixels=1 << 35 if discrete else 1 << 32,
        float32_blending="float32-blendable" in features,
    )
