"""The one place that calls the C functions beneath wgpu's Python API.

That API has no way to compile a shader without its loop guard or to wait for one submission among several,
and it costs more for each command than a small frame takes to draw. tests/render/test_native.py says what
to mend when wgpu changes.
"""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from time import perf_counter
from typing import TYPE_CHECKING, Any

import wgpu
from cffi.cparser import Parser
from wgpu.backends.wgpu_native import GPUShaderModule, ffi, lib
from wgpu.backends.wgpu_native._api import libf as checked  # the same functions, but raising wgpu's errors
from wgpu.backends.wgpu_native.extras import set_instance_extras

from splatrender.errors import DeviceLostError

if TYPE_CHECKING:
    import numpy as np

BOUNDS_CHECKS = 1  # of WGPUShaderRuntimeChecks
SPIN_SECONDS = (
    0.0015  # a wait within this time of its submission polls, as waking takes a fifth of a millisecond
)

Dispatch = tuple[Any, Any, tuple[int, ...]]  # a pipeline, its bind group, and three counts of workgroups

_tickets = count(1)
_map_statuses: dict[int, int] = {}
_interruptions: list[BaseException] = []


def _parse_type(text: str) -> Any:
    """cffi parses all of the header's typedefs again for each type that it is first asked for, which adds up
    to 0.4 s before a first frame. This parses only those that the text names.
    """
    known, parser = ffi._parser._declarations, Parser()
    names = (
        f"{kind} {word}"
        for word in re.findall(r"\w+", text)
        for kind in ("typedef", "struct", "union", "enum")
    )
    parser._declarations = {name: known[name] for name in names if name in known}
    return parser.parse_type(text)


ffi._parser.parse_type = _parse_type


def start(backends: list[str], flags: list[str]) -> None:
    with suppress(RuntimeError):  # the program that calls us has started wgpu already
        set_instance_extras(backends=backends, flags=flags)


def shader_module(device: wgpu.GPUDevice, code: str, bounds_checks: bool = True) -> wgpu.GPUShaderModule:
    """A module without the guard against endless loops that web pages need.

    That guard keeps drivers from unrolling any loop, which makes blending five times slower.
    """
    text = ffi.new("char[]", code.encode())
    wgsl = ffi.new(
        "WGPUShaderSourceWGSL *",
        {"chain": {"sType": lib.WGPUSType_ShaderSourceWGSL}, "code": {"data": text, "length": len(text) - 1}},
    )
    descriptor = ffi.new("WGPUShaderModuleDescriptor *", {"nextInChain": ffi.addressof(wgsl, "chain")})
    checks = BOUNDS_CHECKS if bounds_checks else 0
    handle = checked.wgpuDeviceCreateShaderModuleTrusted(device._internal, descriptor, checks)
    return GPUShaderModule("", handle, device)


def compute_pass(encoder: wgpu.GPUCommandEncoder, dispatches: Sequence[Dispatch], stamps: Any) -> None:
    """Encode the dispatches. wgpu reports any error in them when the encoder is finished."""
    timed = stamps and encoder.begin_compute_pass(timestamp_writes=stamps)
    recorder = (
        timed._internal if timed else lib.wgpuCommandEncoderBeginComputePass(encoder._internal, ffi.NULL)
    )
    for pipeline, bind_group, groups in dispatches:
        lib.wgpuComputePassEncoderSetPipeline(recorder, pipeline._internal)
        lib.wgpuComputePassEncoderSetBindGroup(recorder, 0, bind_group._internal, 0, ffi.NULL)
        lib.wgpuComputePassEncoderDispatchWorkgroups(recorder, *groups)
    checked.wgpuComputePassEncoderEnd(recorder)
    if not timed:
        lib.wgpuComputePassEncoderRelease(recorder)


def write(device: wgpu.GPUDevice, buffer: wgpu.GPUBuffer, offset: int, data: Any) -> None:
    raw = ffi.from_buffer(data)
    checked.wgpuQueueWriteBuffer(device.queue._internal, buffer._internal, offset, raw, len(raw))


def submit(device: wgpu.GPUDevice, encoder: wgpu.GPUCommandEncoder) -> int:
    """Return the submission's index. wgpu never frees commands that are finished but not submitted."""
    commands = checked.wgpuCommandEncoderFinish(encoder._internal, ffi.NULL)
    try:
        return checked.wgpuQueueSubmitForIndex(device.queue._internal, 1, [commands])
    finally:
        lib.wgpuCommandBufferRelease(commands)


def _on_map(status: int, message: Any, ticket: Any, _: Any) -> None:
    _map_statuses[int(ffi.cast("uintptr_t", ticket))] = status


# Python raises Ctrl-C in the first code that it runs after a wait, which is this callback.
_map_callback = ffi.callback(
    "WGPUBufferMapCallback", _on_map, onerror=lambda kind, error, trace: _interruptions.append(error)
)


class Mapping:
    """The first `size` bytes of a buffer, on their way to the host once a submission is done."""

    def __init__(self, device: wgpu.GPUDevice, buffer: wgpu.GPUBuffer, size: int, submission: int) -> None:
        self._device, self._buffer, self._size, self._submission = device, buffer, size, submission
        self._ticket, self._spin_until = next(_tickets), perf_counter() + SPIN_SECONDS
        callback = {
            "mode": lib.WGPUCallbackMode_AllowProcessEvents,
            "callback": _map_callback,
            "userdata1": ffi.cast("void *", self._ticket),
        }
        checked.wgpuBufferMapAsync(buffer._internal, lib.WGPUMapMode_Read, 0, size, callback)

    def wait(self) -> "np.ndarray":
        """The bytes, which are valid until `close`. Later submissions go on meanwhile."""
        import numpy as np  # here, so that the device can start opening before NumPy is imported

        index = ffi.new("WGPUSubmissionIndex *", self._submission)
        while self._ticket not in _map_statuses:
            sleeps = perf_counter() > self._spin_until
            checked.wgpuDevicePoll(self._device._internal, sleeps, index if sleeps else ffi.NULL)
            if _interruptions and threading.current_thread() is threading.main_thread():
                raise _interruptions.pop()
        if _map_statuses.pop(self._ticket) != lib.WGPUMapAsyncStatus_Success:
            raise DeviceLostError
        address = checked.wgpuBufferGetConstMappedRange(self._buffer._internal, 0, self._size)
        return np.frombuffer(ffi.buffer(address, self._size), np.uint8)

    def close(self) -> None:
        checked.wgpuBufferUnmap(self._buffer._internal)
