"""The device's own time for each pass."""

from typing import Any

import numpy as np
import wgpu

from splatrender.timings import Timings

QUERIES = 1024  # in one set


class Timestamps:
    def __init__(self, device: wgpu.GPUDevice, timings: Timings) -> None:
        self._device, self._timings = device, timings
        self._sets: list[tuple[wgpu.GPUQuerySet, list[str]]] = []  # each with the stage of each pass

    @property
    def overdue(self) -> bool:
        return len(self._sets) > 1

    def next_pass(self, stage: str) -> dict[str, Any]:
        if not self._sets or 2 * len(self._sets[-1][1]) == QUERIES:
            self._sets.append((self._device.create_query_set(type="timestamp", count=QUERIES), []))
        queries, stages = self._sets[-1]
        stages.append(stage)
        return {
            "query_set": queries,
            "beginning_of_pass_write_index": 2 * len(stages) - 2,
            "end_of_pass_write_index": 2 * len(stages) - 1,
        }

    def collect(self) -> None:
        """Add the times of the passes so far, which must have ended: until then, macOS resolves zeros."""
        while self._sets:
            queries, stages = self._sets.pop()
            ticks = self._device.create_buffer(size=16 * len(stages), usage="QUERY_RESOLVE|COPY_SRC")
            encoder = self._device.create_command_encoder()
            encoder.resolve_query_set(queries, 0, 2 * len(stages), ticks, 0)
            self._device.queue.submit([encoder.finish()])
            # The ticks are nanoseconds, as `adapters` asked of wgpu.
            spans = np.frombuffer(memoryview(self._device.queue.read_buffer(ticks)), np.int64).reshape(-1, 2)
            for stage, (begin, end) in zip(stages, spans.tolist(), strict=True):
                self._timings.add(stage, max(end - begin, 0) * 1e-9)
