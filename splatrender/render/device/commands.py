"""Commands as plain values. They name their buffers, so they can be recorded once and run for many frames."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import wgpu

from splatrender.render.device.shaders import Shader
from splatrender.render.layouts import round_up


class Slice(NamedTuple):
    """The bytes of a buffer that a shader sees. A workspace's own buffer is given by its name."""

    buffer: str | wgpu.GPUBuffer
    offset: int
    size: int

    def part(self, offset: int, size: int) -> "Slice":
        return Slice(self.buffer, self.offset + offset, size)


class Texture(NamedTuple):
    name: str
    size: tuple[int, int]
    format: str


Resource: TypeAlias = Slice | Texture | bytes  # bytes are a struct of arguments


class Dispatch(NamedTuple):
    stage: str
    shader: Shader
    groups: tuple[int, ...]  # of workgroups; for a draw, its vertices
    resources: dict[str, Resource]
    target: Texture | None = None  # which makes it a draw
    clears: bool = False  # whether the target is cleared first


@dataclass(eq=False)
class Submission:
    clears: tuple[Slice, ...] = ()
    dispatches: list[Dispatch] = field(default_factory=list)
    reads: tuple[Slice, ...] = ()
    then: Callable[..., list[tuple[Slice, np.ndarray]]] | None = None


class Commands:
    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self.submissions = [Submission()]

    def buffer(self, name: str, size: int) -> Slice:
        """The workspace's buffer of this name. It keeps its contents unless it has to grow."""
        size = round_up(max(size, 16), 4)
        self.sizes[name] = max(size, self.sizes.get(name, 0))
        return Slice(name, 0, size)

    def clear(self, *targets: Slice) -> None:
        """Before this submission's dispatches."""
        self.submissions[-1].clears += targets

    def add(self, dispatch: Dispatch) -> None:
        self.submissions[-1].dispatches.append(dispatch)

    def submit(
        self, *reads: Slice, then: Callable[..., list[tuple[Slice, np.ndarray]]] | None = None
    ) -> None:
        """End a submission. `then` takes the bytes of each of `reads`, and returns what to write where."""
        self.submissions[-1].reads, self.submissions[-1].then = reads, then
        self.submissions.append(Submission())
