"""One thread's buffers, and the commands that it has yet to submit."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate
from threading import Lock
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import wgpu

from splatrender.errors import SplatError, UsageError
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.shaders import Kernel
from splatrender.render.device.timestamps import Stopwatch
from splatrender.render.layouts import round_up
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


class Turns:
    """The user of a workspace holds `lock`, which `read` gives up while it waits. Threads that took no
    turns would fall into step, and all be recording while the device stood idle.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.closed = False  # ends the work at its next submission, so that Ctrl-C waits for no long frame

    def check_open(self) -> None:
        if self.closed:
            raise UsageError("this Renderer is closed; read its frames before closing it, or open another")


class Workspace:
    """Commands are encoded only when they are submitted, so that their pipelines compile side by side."""

    def __init__(self, gpu: Gpu, turns: Turns, timings: Timings | None) -> None:
        self.gpu = gpu
        self._timings = timings
        self._turns = turns
        self._device = gpu.device
        self._buffers: dict[str, wgpu.GPUBuffer] = {}
        self._targets: dict[str, wgpu.GPUTextureView] = {}
        self._bind_groups: dict[Any, wgpu.GPUBindGroup] = {}
        self._steps: list[_Pass | Callable[[wgpu.GPUCommandEncoder], None]] = []
        self._watches: list[Stopwatch] = []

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
        self._turns.check_open()
        steps, self._steps = self._steps, []
        stages = [step.stage for step in steps if isinstance(step, _Pass)]
        watch = None
        if stages and self._timings and "timestamp-query" in self._device.features:
            self._watches.append(watch := Stopwatch(self._device, stages, self._timings))
        encoder = self._device.create_command_encoder()
        for step in steps:
            if isinstance(step, _Pass):
                self._encode(encoder, step, watch and watch.next_pass())
            else:
                step(encoder)
        if watch:
            watch.stop(encoder)
        self._device.queue.submit([encoder.finish()])

    @contextmanager
    def read(self, *sources: Slice) -> Iterator[list[np.ndarray]]:
        """Submit, wait, and lend the bytes of each source. They are gone when the block ends."""
        if self._timings:
            self.submit()
        watches, self._watches = self._watches, []
        staging, places = self._staged(
            [*sources, *(Slice(watch.ticks, 0, watch.ticks.size) for watch in watches)]
        )
        self.submit()
        mapping = staging.buffer.map_async("READ", 0, staging.size)
        self._turns.lock.release()
        try:
            mapping.sync_wait()
            data = np.frombuffer(staging.buffer.read_mapped(0, staging.size, copy=False), np.uint8)
            for watch, place in zip(watches, places[len(sources) :], strict=True):
                watch.report(data[place])
            yield [data[place] for place in places[: len(sources)]]
        finally:
            self._turns.lock.acquire()
            if staging.buffer.map_state == "mapped":
                staging.buffer.unmap()

    def measure(self, stage: str) -> AbstractContextManager[None]:
        """Time some work that the host does."""
        return self._timings.measure(stage) if self._timings else nullcontext()

    def _staged(self, sources: list[Slice]) -> tuple[Slice, list[slice]]:
        """Copy the sources into the one buffer that the host can map, and say where each lies."""
        *starts, end = accumulate((round_up(source.size, 16) for source in sources), initial=0)
        staging = self.buffer("staging", round_up(end + 1, 4096), "MAP_READ|COPY_DST")
        placed = list(zip(sources, starts, strict=True))

        def copy(encoder: wgpu.GPUCommandEncoder) -> None:
            for (buffer, offset, size), start in placed:
                encoder.copy_buffer_to_buffer(buffer, offset, staging.buffer, start, size)

        self._steps.append(copy)
        return staging, [slice(start, start + source.size) for source, start in placed]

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
