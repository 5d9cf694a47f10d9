"""The device's own time for each pass."""

from typing import Any

import numpy as np
import wgpu

from splatrender.timings import Timings


class Stopwatch:
    """Times the passes of one submission."""

    def __init__(self, device: wgpu.GPUDevice, stages: list[str], timings: Timings) -> None:
        self._stages, self._timings = stages, timings
        self._queries = device.create_query_set(type="timestamp", count=2 * len(stages))
        self._next = 0
        self.ticks = device.create_buffer(size=16 * len(stages), usage="QUERY_RESOLVE|COPY_SRC")

    def next_pass(self) -> dict[str, Any]:
        self._next += 2
        return {
            "query_set": self._queries,
            "beginning_of_pass_write_index": self._next - 2,
            "end_of_pass_write_index": self._next - 1,
        }

    def stop(self, encoder: wgpu.GPUCommandEncoder) -> None:
        encoder.resolve_query_set(self._queries, 0, self._next, self.ticks, 0)

    def report(self, ticks: np.ndarray) -> None:
        """Take the bytes read from `ticks`. They are nanoseconds, as `adapters` asked of wgpu."""
        for stage, (begin, end) in zip(
            self._stages, ticks.view(np.int64).reshape(-1, 2).tolist(), strict=True
        ):
            self._timings.add(stage, max(end - begin, 0) * 1e-9)
