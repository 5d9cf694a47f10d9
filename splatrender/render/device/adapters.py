"""Find an adapter, and open it."""

import os
import sys
import tempfile
import threading
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import wgpu

from splatrender.errors import SplatError, UsageError
from splatrender.render.device import native
from splatrender.render.device.tuning import DISCRETE, INTEGRATED, SOFTWARE, Tuning

KINDS = {"DiscreteGPU": "discrete GPU", "IntegratedGPU": "integrated GPU", "CPU": "software"}
NO_ADAPTER = "no graphics adapter found; install your GPU's " + (
    "Vulkan driver or, to render without a GPU, run: sudo apt install mesa-vulkan-drivers"
    if sys.platform == "linux"
    else "current driver"
)

_opening = threading.Lock()


@dataclass(frozen=True, eq=False)
class Gpu:
    """An open device."""

    device: wgpu.GPUDevice
    name: str
    software: bool
    tuning: Tuning
    pipelines: dict[Any, Any] = field(default_factory=dict, repr=False)

    def tuned(self, base: Tuning | None = None, **changes: Any) -> Self:
        """The same device, with other limits or shapes of work."""
        return replace(self, tuning=replace(base or self.tuning, **changes))


@cache
def _starting_process() -> int:
    return os.getpid()


def check_not_forked() -> None:
    """A driver's threads do not survive a fork, so a child that used it would wait for ever."""
    if _starting_process() != os.getpid():
        raise SplatError(
            "this process was forked after its parent opened a graphics driver, and cannot render; "
            'start workers with multiprocessing.get_context("spawn"), or fork before the first Renderer'
        )


@cache
def adapters() -> list[wgpu.GPUAdapter]:
    """The fastest kind first. A card that two backends drive is listed under each."""
    check_not_forked()
    if sys.platform == "linux":
        # Mesa complains on stderr when this is unset, though nothing here needs a display.
        os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    native.start(backends=["Primary"], flags=["AutomaticTimestampNormalization"])
    found = wgpu.gpu.enumerate_adapters_sync()
    if not found:
        raise SplatError(NO_ADAPTER)
    # Second backends come after every card's first, so that the indices from 0 are different cards.
    rank = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
    first_backend = {adapter.info.device: adapter.info["backend_type"] for adapter in reversed(found)}
    return sorted(
        found,
        key=lambda adapter: (
            adapter.info["backend_type"] != first_backend[adapter.info.device],
            rank.get(adapter.info["adapter_type"], 2),
        ),
    )


def describe(adapter: wgpu.GPUAdapter) -> str:
    info = adapter.info
    return f"{info.device} ({KINDS.get(info['adapter_type'], 'GPU')}, {info['backend_type']})"


def open_gpu(choice: Gpu | int | str | None = None) -> Gpu:
    """The adapter with this index or part of a description, by default the first. Each is opened once."""
    check_not_forked()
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
            "update its driver, or choose another adapter with `device`"
        ) from error
    usual = {"CPU": SOFTWARE, "DiscreteGPU": DISCRETE}.get(adapter.info["adapter_type"], INTEGRATED)
    return Gpu(device, describe(adapter), usual is SOFTWARE, usual).tuned(
        binding_bytes=min(device.limits["max-storage-buffer-binding-size"], usual.binding_bytes),
        float32_blending="float32-blendable" in features,
        bounds_checks=adapter.info["backend_type"] != "Vulkan",
    )
