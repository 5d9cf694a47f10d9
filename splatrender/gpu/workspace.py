"""One thread's buffers, and the commands that it has yet to submit."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import wgpu

from splatrender.errors import SplatError
from splatrender.gpu.device import Gpu
from splatrender.gpu.kernels import Kernel
from splatrender.gpu.layouts import round_up
from splatrender.timings import Timings

STORAGE = "STORAGE|COPY_SRC|COPY_DST"
ARGUMENTS = "UNIFORM|STORAGE|COPY_DST"
MAX_BIND_GROUPS = 256


class Slice(NamedTuple):
    """The bytes of a buffer that a shader sees."""

    buffer: wgpu.GPUBuffer
    offset: int
    size: int

    def part(self, offset: int, size: int) -> "Slice":
        return Slice(self.buffer, self.offset + offset, size)


Resource: TypeAlias = Slice | bytes | wgpu.GPUTextureView  # bytes are a struct of arguments


class _Dispatch(NamedTuple):
    kernel: Future[Kernel]
    groups: tuple[int, ...]
    resources: dict[str, Resource]


class _Pass(NamedTuple):
    stage: str
    dispatches: list[_Dispatch]
    attachment: Any = None  # of a render pass, whose dispatches are draws


class Workspace:
    """Commands are encoded only when they are submitted, so that their pipelines compile side by side.

    The user of a workspace holds `turn`, which `read` gives up while it waits. Threads that took no turns
    would fall into step, and all be recording while the device stood idle.
    """

    def __init__(self, gpu: Gpu, turn: Lock, timings: Timings | None) -> None:
        self.gpu = gpu
        self.timings = timings
        self._turn = turn
        self._device = gpu.device
        self._buffers: dict[str, wgpu.GPUBuffer] = {}
        self._targets: dict[str, wgpu.GPUTextureView] = {}
        self._bind_groups: dict[Any, wgpu.GPUBindGroup] = {}
        self._steps: list[_Pass | Callable[[wgpu.GPUCommandEncoder], None]] = []
        self._stamps: list[tuple[list[str], wgpu.GPUBuffer]] = []

    def buffer(self, name: str, size: int, usage: str = STORAGE) -> Slice:
        """The buffer of this name. It keeps its contents unless it has to grow."""
        size = round_up(max(size, 4), 4)
        if name not in self._buffers or self._buffers[name].size < size:
            if size > self._device.limits["max-buffer-size"]:
                raise SplatError(
                    f"{self.gpu.name} has no room for a buffer of {size >> 20:,} MiB; "
                    "crop the scene, or choose another adapter with --device"
                )
            self.forget_bindings()
            self._buffers.pop(name, None)
            self._buffers[name] = self._device.create_buffer(label=name, size=size, usage=usage)
        return Slice(self._buffers[name], 0, size)

    def target(self, name: str, size: tuple[int, int], form: Any) -> wgpu.GPUTextureView:
        """The texture of this name, to draw into."""
        if name not in self._targets or self._targets[name].size[:2] != size:
            self.forget_bindings()
            usage = "RENDER_ATTACHMENT|TEXTURE_BINDING"
            texture = self._device.create_texture(label=name, size=(*size, 1), format=form, usage=usage)
            self._targets[name] = texture.create_view()
        return self._targets[name]

    def forget_bindings(self) -> None:
        """Let go of the buffers that only bind groups still hold."""
        self._bind_groups.clear()

    def write(self, target: Slice, data: Any) -> None:
        """Takes effect before the commands that are not yet submitted."""
        self._device.queue.write_buffer(target.buffer, target.offset, data)

    def wait_for(self, work: Future[None]) -> None:
        """Submit nothing more before `work` is done."""
        self._steps.append(lambda _: work.result())

    def clear(self, target: Slice) -> None:
        self._steps.append(lambda encoder: encoder.clear_buffer(*target))

    def dispatch(
        self, stage: str, kernel: Future[Kernel], groups: tuple[int, ...], resources: dict[str, Resource]
    ) -> None:
        last = self._steps[-1] if self._steps else None
        if not (isinstance(last, _Pass) and last.stage == stage and last.attachment is None):
            self._steps.append(last := _Pass(stage, []))
        last.dispatches.append(_Dispatch(kernel, groups, resources))

    def draw(
        self,
        stage: str,
        kernel: Future[Kernel],
        vertices: int,
        resources: dict[str, Resource],
        attachment: Any,
    ) -> None:
        self._steps.append(_Pass(stage, [_Dispatch(kernel, (vertices,), resources)], attachment))

    def submit(self) -> None:
        steps, self._steps = self._steps, []
        stages = [step.stage for step in steps if isinstance(step, _Pass)]
        queries = None
        if stages and self.timings and "timestamp-query" in self._device.features:
            queries = self._device.create_query_set(type="timestamp", count=2 * len(stages))
        encoder = self._device.create_command_encoder()
        stamp = 0
        for step in steps:
            if isinstance(step, _Pass):
                writes = {"beginning_of_pass_write_index": stamp, "end_of_pass_write_index": stamp + 1}
                self._encode(encoder, step, queries and {"query_set": queries, **writes})
                stamp += 2
            else:
                step(encoder)
        if queries:
            ticks = self._device.create_buffer(size=8 * stamp, usage="QUERY_RESOLVE|COPY_SRC")
            encoder.resolve_query_set(queries, 0, stamp, ticks, 0)
            self._stamps.append((stages, ticks))
        self._device.queue.submit([encoder.finish()])

    @contextmanager
    def read(self, *sources: Slice) -> Iterator[list[np.ndarray]]:
        """Submit, wait, and lend the bytes of each source. They are gone when the block ends."""
        if self.timings:
            self.submit()
        stamps, self._stamps = self._stamps, []
        wanted = [*sources, *(Slice(ticks, 0, ticks.size) for _, ticks in stamps)]
        offsets = np.cumsum([0, *(round_up(source.size, 16) for source in wanted)]).tolist()
        staging = self.buffer("staging", round_up(offsets[-1] + 1, 4096), "MAP_READ|COPY_DST")

        def copy(encoder: wgpu.GPUCommandEncoder) -> None:
            for source, offset in zip(wanted, offsets, strict=False):
                encoder.copy_buffer_to_buffer(
                    source.buffer, source.offset, staging.buffer, offset, source.size
                )

        self._steps.append(copy)
        self.submit()
        mapping = staging.buffer.map_async("READ", 0, staging.size)
        self._turn.release()
        try:
            mapping.sync_wait()
            data = np.frombuffer(staging.buffer.read_mapped(0, staging.size, copy=False), np.uint8)
            parts = [
                data[offset : offset + source.size] for source, offset in zip(wanted, offsets, strict=False)
            ]
            for (stages, _), ticks in zip(stamps, parts[len(sources) :], strict=True):
                for stage, (begin, end) in zip(
                    stages, ticks.view(np.int64).reshape(-1, 2).tolist(), strict=True
                ):
                    assert self.timings
                    self.timings.add(stage, max(end - begin, 0) * 1e-9)
            yield parts[: len(sources)]
        finally:
            self._turn.acquire()
            if staging.buffer.map_state == "mapped":
                staging.buffer.unmap()

    def measure(self, stage: str) -> AbstractContextManager[None]:
        """Time some work that the host does."""
        return self.timings.measure(stage) if self.timings else nullcontext()

    def _encode(self, encoder: wgpu.GPUCommandEncoder, step: _Pass, stamps: Any) -> None:
        recorder: Any
        if step.attachment:
            recorder = encoder.begin_render_pass(
                label=step.stage, color_attachments=[step.attachment], timestamp_writes=stamps
            )
        else:
            recorder = encoder.begin_compute_pass(label=step.stage, timestamp_writes=stamps)
        for kernel, groups, resources in step.dispatches:
            recorder.set_pipeline(kernel.result().pipeline)
            recorder.set_bind_group(0, self._bind_group(kernel.result(), resources))
            (recorder.draw if step.attachment else recorder.dispatch_workgroups)(*groups)
        recorder.end()

    def _bind_group(self, kernel: Kernel, resources: dict[str, Resource]) -> wgpu.GPUBindGroup:
        key = (kernel, *resources.values())
        if key not in self._bind_groups:
            if len(self._bind_groups) >= MAX_BIND_GROUPS:
                self.forget_bindings()
            entries: Any = [
                {"binding": kernel.slots[name], "resource": self._binding(resource)}
                for name, resource in resources.items()
            ]
            self._bind_groups[key] = self._device.create_bind_group(layout=kernel.layout, entries=entries)
        return self._bind_groups[key]

    def _binding(self, resource: Resource) -> Any:
        if isinstance(resource, bytes):
            return {"buffer": self._device.create_buffer_with_data(data=resource, usage=ARGUMENTS)}
        if isinstance(resource, Slice):
            assert resource.size <= self.gpu.binding_bytes, f"{resource.buffer.label} outgrew a binding"
            return resource._asdict()
        return resource
