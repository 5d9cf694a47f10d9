"""The last stage: from the canvas to the pixels of frames."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from splatrender.model import sampling
from splatrender.model.frame import Frame
from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Resource, Slice
from splatrender.render.layouts import FINISH
from splatrender.render.regions import Region
from splatrender.settings import Settings

_threads = ThreadPoolExecutor(4, "paste")


class Resolver:
    def __init__(self, settings: Settings) -> None:
        self.background = settings.background or (0, 0, 0)
        self.depth = bool(settings.channels)
        self.samples = sampling.count(settings.sampling)
        self.yuv = settings.pixel_format == "yuv420"
        self.dtype = np.dtype("uint8" if self.yuv else settings.pixel_format)
        self.channels = 4 if settings.background is None else 3
        self._constants = {
            "TRANSPARENT": self.channels == 4,
            "AVERAGED": self.samples > 1,
            "SAMPLE_BYTES": self.dtype.itemsize,
        }

    def accumulate(self, batch: Batch, samples_before: int) -> None:
        width, height = batch.region.canvas
        self._dispatch(batch, "accumulate", (width // 32, height // 8), samples_before)

    def resolve(self, batch: Batch) -> list[Slice]:
        """The pixels, and the depth if it is wanted, of each view or of the average of all samples."""
        frames = 1 if self.samples > 1 else batch.views
        width, height = batch.region.canvas
        size = frames * int(np.prod(self._shape(batch.region.canvas))) * self.dtype.itemsize
        outputs = [batch.space.buffer("pixels", size)]
        entry = "write_yuv420" if self.yuv else "write_rgb"
        self._dispatch(batch, entry, (*batch.region.tiles, frames), self.samples, output=outputs[0])
        if self.depth:
            outputs.append(batch.space.buffer("depth", 4 * frames * width * height))
            self._dispatch(
                batch, "write_depth", (width // 32, height // 8, frames), self.samples, output=outputs[1]
            )
        return outputs

    def blank(self, size: tuple[int, int]) -> Frame:
        depth = np.empty(size[::-1], np.float32) if self.depth else None
        return Frame(np.empty(self._shape(size), self.dtype), depth)

    def paste(self, frames: list[Frame], region: Region, outputs: list[np.ndarray]) -> None:
        """Copy what `resolve` made into the region's place in each frame."""
        pixels = outputs[0].view(self.dtype).reshape(len(frames), *self._shape(region.canvas))

        def paste_frame(index: int, frame: Frame) -> None:
            for source, target, step in zip(
                self._planes(pixels[index]), self._planes(frame.pixels), (1, 2, 2), strict=False
            ):
                _paste(source, target, region, step)
            if frame.depth is not None:
                depths = outputs[1].view(np.float32).reshape(len(frames), *region.canvas[::-1])
                _paste(depths[index], frame.depth, region, 1)

        list(_threads.map(paste_frame, range(len(frames)), frames))

    def _shape(self, size: tuple[int, int]) -> tuple[int, ...]:
        width, height = size
        return (height * 3 // 2, width) if self.yuv else (height, width, self.channels)

    def _planes(self, pixels: np.ndarray) -> list[np.ndarray]:
        if not self.yuv:
            return [pixels]
        height = len(pixels) * 2 // 3
        return [pixels[:height], *pixels[height:].reshape(2, height // 2, -1)]

    def _dispatch(
        self, batch: Batch, entry: str, groups: tuple[int, ...], samples: int, **output: Resource
    ) -> None:
        summed = batch.region.canvas_pixels if self.samples > 1 else 1
        batch.dispatch(
            "resolve",
            f"resolve.{entry}",
            groups,
            self._constants,
            finish=FINISH(background=self.background, samples=samples),
            network=batch.scene.network,
            canvas=batch.canvas,
            light_sums=batch.space.buffer("light sums", 16 * summed),
            depth_sums=batch.space.buffer("depth sums", 8 * (summed if self.depth else 1)),
            **output,
        )


def _paste(source: np.ndarray, target: np.ndarray, region: Region, step: int) -> None:
    x, y, width, height = (value // step for value in (*region.corner, *region.size))
    target[y : y + height, x : x + width] = source[:height, :width]
