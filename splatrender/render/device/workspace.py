"""The buffers of one batch in flight, and running recorded commands on them."""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np
import wgpu

from splatrender.errors import SplatError
from splatrender.render.device import native
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.commands import Commands, Dispatch, Resource, Slice, Submission, Texture
from splatrender.render.device.shaders import Compiled, compile_all
from splatrender.render.device.timestamps import Timestamps
from splatrender.render.layouts import round_up
from splatrender.timings import Timings

T = TypeVar("T")
# Work that yields wherever it is about to wait for the device, so that other work can be submitted first.
Waiting = Generator[None, None, T]

USAGE = "UNIFORM|STORAGE|COPY_SRC|COPY_DST"
MAX_PROGRAMS, MAX_BIND_GROUPS = 32, 1024


class _Pass(NamedTuple):
    first: Dispatch
    bound: list[native.Dispatch]


@dataclass
class _Linked:
    submission: Submission
    passes: list[_Pass]
    places: list[slice]  # of each read in the staging buffer
    runs: int = 0
    encoded: wgpu.GPUCommandEncoder | None = None  # ready for its next run


Program = list[_Linked]


class Workspace:
    def __init__(self, gpu: Gpu, timings: Timings | None) -> None:
        self.gpu, self._device = gpu, gpu.device
        timed = timings and "timestamp-query" in gpu.device.features
        self.timestamps = Timestamps(gpu.device, timings) if timings and timed else None
        self._buffers: dict[str, wgpu.GPUBuffer] = {}
        self._textures: dict[str, wgpu.GPUTextureView] = {}
        self._bind_groups: dict[Any, wgpu.GPUBindGroup] = {}
        self._programs: dict[Hashable, Program] = {}
        self._mapping: native.Mapping | None = None

    def program(self, key: Hashable, record: Callable[[], Commands]) -> Program:
        """The commands that `record` gives, compiled and bound. They are kept for the next equal `key`."""
        if key not in self._programs:
            if len(self._programs) >= MAX_PROGRAMS or len(self._bind_groups) >= MAX_BIND_GROUPS:
                self._forget_bindings()
            self._programs[key] = self._linked(record())
        return self._programs[key]

    def forget_programs(self) -> None:
        """Let go of the scenes that they are bound to."""
        self._programs.clear()

    def write(self, name: str, data: Any, offset: int = 0) -> None:
        native.write(self._device, self._buffers[name], offset, data)

    def run(self, program: Program) -> Waiting[list[np.ndarray]]:
        """Return the bytes that the last submission read. They are valid until the next program."""
        data = []
        for each in program:
            self._unmap()
            commands, each.encoded = each.encoded or self._encoded(each), None
            index = native.submit(self._device, commands)
            each.runs += 1
            if each.places:
                size = round_up(each.places[-1].stop, 16)
                self._mapping = native.Mapping(self._device, self._buffers["staging"], size, index)
                # It will likely run again, and the host is idle now.
                if each.runs > 1 and not self.timestamps:
                    each.encoded = self._encoded(each)
                yield
                staged = self._mapping.wait()
                data = [staged[place] for place in each.places]
            for target, values in each.submission.then(*data) if each.submission.then else ():
                self.write(str(target.buffer), values, target.offset)
        return data

    def _encoded(self, linked: _Linked) -> wgpu.GPUCommandEncoder:
        encoder = self._device.create_command_encoder()
        for buffer, offset, size in linked.submission.clears:
            encoder.clear_buffer(self._buffer(buffer), offset, size)
        for each in linked.passes:
            self._encode(encoder, each)
        for (buffer, offset, size), place in zip(linked.submission.reads, linked.places, strict=True):
            encoder.copy_buffer_to_buffer(
                self._buffer(buffer), offset, self._buffers["staging"], place.start, size
            )
        return encoder

    def _linked(self, commands: Commands) -> Program:
        self._unmap()
        submissions = [each for each in commands.submissions if each.dispatches or each.reads]
        dispatches = [dispatch for each in submissions for dispatch in each.dispatches]
        compiled = compile_all(self.gpu, (dispatch.shader for dispatch in dispatches))
        starts = [
            list(accumulate((round_up(read.size, 16) for read in each.reads), initial=0))
            for each in submissions
        ]
        for name, size in commands.sizes.items():
            self._reserve(name, size, USAGE)
        self._reserve("staging", max(each[-1] for each in starts), "MAP_READ|COPY_DST")
        return [
            _Linked(
                each,
                self._passes(each.dispatches, compiled),
                [slice(start, start + read.size) for start, read in zip(offsets, each.reads, strict=False)],
            )
            for each, offsets in zip(submissions, starts, strict=True)
        ]

    def _passes(self, dispatches: list[Dispatch], compiled: dict[Any, Compiled]) -> list[_Pass]:
        """A pass for each draw, and for each run of dispatches or, where they are timed, of one stage's."""

        def kind(dispatch: Dispatch) -> object:
            return dispatch.target or (dispatch.stage if self.timestamps else None)

        def bound(dispatch: Dispatch) -> native.Dispatch:
            shader = compiled[dispatch.shader]
            return shader.pipeline, self._bind_group(shader, dispatch.resources), (*dispatch.groups, 1, 1)[:3]

        runs = (list(run) for _, run in groupby(dispatches, kind))
        return [_Pass(run[0], list(map(bound, run))) for run in runs]

    def _encode(self, encoder: wgpu.GPUCommandEncoder, step: _Pass) -> None:
        stamps: Any = self.timestamps and self.timestamps.next_pass(step.first.stage)
        if step.first.target is None:
            native.compute_pass(encoder, step.bound, stamps)
            return
        attachment: Any = {
            "view": self._texture(step.first.target),
            "clear_value": (0, 0, 0, 1),
            "load_op": "clear" if step.first.clears else "load",
            "store_op": "store",
        }
        recorder = encoder.begin_render_pass(color_attachments=[attachment], timestamp_writes=stamps)
        for pipeline, bind_group, (vertices, *_) in step.bound:
            recorder.set_pipeline(pipeline)
            recorder.set_bind_group(0, bind_group)
            recorder.draw(vertices)
        recorder.end()

    def _reserve(self, name: str, size: int, usage: str) -> None:
        if size <= (self._buffers[name].size if name in self._buffers else 0):
            return
        if size > self._device.limits["max-buffer-size"]:
            raise SplatError(
                f"{self.gpu.name} has no room for a buffer of {size >> 20:,} MiB; "
                "crop the scene, or choose another adapter with `device`"
            )
        if self._buffers.pop(name, None):
            self._forget_bindings()
        self._buffers[name] = self._device.create_buffer(label=name, size=size, usage=usage)

    def _buffer(self, buffer: str | wgpu.GPUBuffer) -> wgpu.GPUBuffer:
        return self._buffers[buffer] if isinstance(buffer, str) else buffer

    def _texture(self, texture: Texture) -> wgpu.GPUTextureView:
        name, size, form = texture
        if name not in self._textures or self._textures[name].size[:2] != size:
            self._forget_bindings()
            usage = "RENDER_ATTACHMENT|TEXTURE_BINDING"
            created = self._device.create_texture(label=name, size=(*size, 1), format=form, usage=usage)
            self._textures[name] = created.create_view()
        return self._textures[name]

    def _bind_group(self, shader: Compiled, resources: dict[str, Resource]) -> wgpu.GPUBindGroup:
        key = (shader.pipeline, *resources.values())
        if key in self._bind_groups:
            return self._bind_groups[key]
        entries: Any = [
            {"binding": shader.slots[name], "resource": self._binding(resource)}
            for name, resource in resources.items()
        ]
        group = self._device.create_bind_group(layout=shader.layout, entries=entries)
        # One that holds a scene's buffer lives only as long as its program.
        if not any(
            isinstance(each, Slice) and not isinstance(each.buffer, str) for each in resources.values()
        ):
            self._bind_groups[key] = group
        return group

    def _binding(self, resource: Resource) -> Any:
        if isinstance(resource, bytes):
            return {"buffer": self._device.create_buffer_with_data(data=resource, usage=USAGE)}
        if isinstance(resource, Texture):
            return self._texture(resource)
        assert resource.size <= self.gpu.tuning.binding_bytes, f"{resource.buffer} outgrew a binding"
        return resource._asdict() | {"buffer": self._buffer(resource.buffer)}

    def _forget_bindings(self) -> None:
        self._programs.clear()
        self._bind_groups.clear()

    def _unmap(self) -> None:
        if self._mapping:
            self._mapping.close()
            self._mapping = None
