"""Put frames together in NumPy, from the regions and passes that the device returns."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from splatrender.model.frame import Frame
from splatrender.render.batch import Pass
from splatrender.render.channels import COLOUR, Channel, Reduction
from splatrender.render.regions import Region
from splatrender.render.stages.resolve import pixel_array
from splatrender.settings import Settings

BAND_BYTES = 3 << 19  # a copy of this size repays waking a thread
Copy = tuple[np.ndarray, np.ndarray]  # a target and its source


class Frames:
    def __init__(
        self, count: int, size: tuple[int, int], settings: Settings, channels: Sequence[Channel]
    ) -> None:
        def blank() -> dict[str, np.ndarray]:
            arrays = {"pixels": np.empty(*pixel_array(settings, size))}
            for channel in channels:
                if channel.reduction is not None:
                    allocate = np.zeros if channel.reduction is Reduction.HEAVIEST else np.empty
                    arrays[channel.field] = allocate((*size[::-1], channel.width), np.float32)
            return arrays

        self._arrays = [blank() for _ in range(count)]

    def paste(self, first: int, work: Pass, outputs: list[np.ndarray], threads: Executor) -> None:
        """Copy what `resolve` made into the region's place, in the frames from `first` on."""
        copies = list(self._copies(first, work, outputs))
        if sum(target.nbytes for target, _ in copies) < 2 * BAND_BYTES:
            _copy(copies)
            return
        bands = [band for copy in copies for band in _bands(*copy)]
        shares = min(len(bands), 8)
        others = [threads.submit(_copy, bands[share::shares]) for share in range(1, shares)]
        try:
            _copy(bands[::shares])
        finally:  # the sources are about to be unmapped
            for other in others:
                other.result()

    def finished(self, names: Sequence[str]) -> list[Frame]:
        """`names` are those of the instances."""
        return [
            Frame(**{field: _shaped(field, array, names) for field, array in each.items()})
            for each in self._arrays
        ]

    def _copies(self, first: int, work: Pass, outputs: list[np.ndarray]) -> Iterator[Copy]:
        region, data = work.region, iter(outputs)
        if COLOUR in work.layout:
            shape, dtype = pixel_array(work.settings, region.canvas)
            for arrays, pixels in zip(
                self._arrays[first:], next(data).view(dtype).reshape(-1, *shape), strict=False
            ):
                for target, source, step in zip(
                    _planes(arrays["pixels"]), _planes(pixels), (1, 2, 2), strict=False
                ):
                    yield _placed(target, source, region, step)
        for (channel, _), output in zip(work.layout.outputs, data, strict=True):
            frames = output.view(np.float32).reshape(-1, *region.canvas[::-1], channel.width)
            for arrays, values in zip(self._arrays[first:], frames, strict=False):
                target, source = _placed(arrays[channel.field], values, region)
                if channel.reduction is Reduction.HEAVIEST:  # each pass has a heaviest label of its own
                    np.copyto(
                        target.view(np.uint64),
                        source.view(np.uint64),
                        where=source[..., :1] > target[..., :1],
                    )
                else:
                    yield target[..., channel.columns[0] : channel.columns[-1] + 1], source


def _shaped(field: str, array: np.ndarray, names: Sequence[str]) -> Any:
    match field:
        case "depth" | "coverage":
            return array[..., 0]
        case "mattes":
            return dict(zip(names, np.moveaxis(array, 2, 0), strict=True))
        case "labels":
            return np.where(array[..., 0] > 0, array[..., 1].view(np.int32), -1)
    return array


def _planes(pixels: np.ndarray) -> list[np.ndarray]:
    """The picture itself, or its Y, U and V."""
    if pixels.ndim == 3:
        return [pixels]
    height = len(pixels) * 2 // 3
    return [pixels[:height], *pixels[height:].reshape(2, height // 2, -1)]


def _placed(target: np.ndarray, source: np.ndarray, region: Region, step: int = 1) -> Copy:
    x, y, width, height = (value // step for value in (*region.corner, *region.size))
    return target[y : y + height, x : x + width], source[:height, :width]


def _bands(target: np.ndarray, source: np.ndarray) -> Iterator[Copy]:
    rows = -(-len(target) // max(target.nbytes // BAND_BYTES, 1))
    return ((target[top : top + rows], source[top : top + rows]) for top in range(0, len(target), rows))


def _copy(copies: Sequence[Copy]) -> None:
    for target, source in copies:
        np.copyto(target, source)
