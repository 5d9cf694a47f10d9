"""PSNR and SSIM of two 8-bit pictures, computed on the GPU by score.wgsl."""

import math
import threading
from contextlib import closing
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np

from splatrender.render.device import native
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.failures import device_errors
from splatrender.render.layouts import pieces

TILE, REACH, SSIM_ONE = 16, 5, 1 << 20  # as in the shader
BAND_PIXELS = 1 << 21  # a larger picture is scored in bands of rows, which bounds memory and submission time
HIGHEST_PSNR = 100.0  # stands for the infinity of two equal pictures


class Score(NamedTuple):
    psnr: float
    ssim: float


class _Buffers(NamedTuple):
    band: Any
    first: Any
    second: Any
    sums: Any
    readback: Any


class Scorer:
    """Several threads may score at once; each has its own buffers."""

    def __init__(self, gpu: Gpu, band_pixels: int = BAND_PIXELS) -> None:
        self._gpu, self._device, self._band_pixels = gpu, gpu.device, band_pixels
        with device_errors(gpu.name):
            code = (files("splatrender.shaders") / "score.wgsl").read_text("utf-8")
            stage: Any = {"module": native.shader_module(gpu.device, code)}
            self._pipeline = gpu.device.create_compute_pipeline(label="score", layout="auto", compute=stage)
        self._by_thread: dict[int, tuple[tuple[int, int], _Buffers, Any]] = {}

    def score(self, first: np.ndarray, second: np.ndarray) -> Score:
        """Each picture is (height, width, 3 or 4) of uint8. A fourth channel is ignored."""
        height, width = first.shape[:2]
        step = min(height, max(TILE, self._band_pixels // width))
        with device_errors(self._gpu.name):
            bands = [self._sums(first, second, top, step) for top in range(0, height, step)]
        error, similarity = np.sum(bands, axis=0).tolist()
        count = 3 * width * height
        psnr = 10 * math.log10(255**2 * count / error) if error else HIGHEST_PSNR
        return Score(min(psnr, HIGHEST_PSNR), similarity / SSIM_ONE / count)

    def close(self) -> None:
        for _, buffers, _ in self._by_thread.values():
            for buffer in buffers:
                buffer.destroy()
        self._by_thread.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sums(self, first: np.ndarray, second: np.ndarray, top: int, step: int) -> np.ndarray:
        """The squared error and the fixed-point SSIM, summed over `step` rows from `top`."""
        height, width = first.shape[:2]
        start, end, stop = max(top - REACH, 0), min(top + step, height), min(top + step + REACH, height)
        buffers, bindings = self._buffers(width, step)
        queue = self._device.queue
        band = (width, stop - start, top - start, end - start, first.shape[2], second.shape[2])
        queue.write_buffer(buffers.band, 0, np.array(band, np.uint32))
        for buffer, picture in (buffers.first, first), (buffers.second, second):
            data = picture[start:stop].reshape(-1)
            queue.write_buffer(buffer, 0, np.pad(data, (0, -data.size % 4)) if data.size % 4 else data)

        tiles = pieces(width, TILE), pieces(end - top, TILE)
        encoder = self._device.create_command_encoder()
        native.compute_pass(encoder, [(self._pipeline, bindings, (*tiles, 1))], None)
        encoder.copy_buffer_to_buffer(buffers.sums, 0, buffers.readback, 0, buffers.sums.size)
        submission = native.submit(self._device, encoder)
        with closing(
            native.Mapping(self._device, buffers.readback, 8 * math.prod(tiles), submission)
        ) as sums:
            return sums.wait().view(np.int32).reshape(-1, 2).sum(axis=0, dtype=np.int64)

    def _buffers(self, width: int, rows: int) -> tuple[_Buffers, Any]:
        thread = threading.get_ident()
        if thread not in self._by_thread or self._by_thread[thread][0] != (width, rows):
            picture, sums = 4 * width * (rows + 2 * REACH), 8 * pieces(width, TILE) * pieces(rows, TILE)
            uses = [(size, "STORAGE|COPY_DST") for size in (24, picture, picture)]
            uses += [(sums, "STORAGE|COPY_SRC"), (sums, "MAP_READ|COPY_DST")]
            buffers = _Buffers(*(self._device.create_buffer(size=size, usage=use) for size, use in uses))
            bindings = self._device.create_bind_group(
                layout=self._pipeline.get_bind_group_layout(0),
                entries=[{"binding": i, "resource": {"buffer": each}} for i, each in enumerate(buffers[:4])],
            )
            self._by_thread[thread] = (width, rows), buffers, bindings
        return self._by_thread[thread][1:]
