"""The last stage: from the canvas to the bytes of frames."""

from math import prod

import numpy as np

from splatrender.render.batch import Batch, Pass
from splatrender.render.channels import COLOUR
from splatrender.render.device.commands import Resource, Slice
from splatrender.render.layouts import SPAN
from splatrender.render.regions import CANVAS_PIXEL_BYTES
from splatrender.settings import Settings


def pixel_array(settings: Settings, size: tuple[int, int]) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of a frame's pixels."""
    width, height = size
    if settings.pixel_format == "yuv420":
        return (height * 3 // 2, width), np.dtype(np.uint8)
    return (height, width, 4 if settings.background is None else 3), np.dtype(settings.pixel_format)


def constants(work: Pass) -> dict[str, int | bool]:
    _, dtype = pixel_array(work.settings, work.region.canvas)
    return {"TRANSPARENT": work.settings.background is None, "COMPONENT_BYTES": dtype.itemsize}


def tiles_can_finish(work: Pass) -> bool:
    """Whether a pixel's bytes follow from its blended colour alone, and nothing else needs the canvas."""
    return work.layout == (COLOUR,) and work.samples == 1 and work.settings.pixel_format != "yuv420"


def pixels(batch: Batch) -> Slice:
    shape, dtype = pixel_array(batch.work.settings, batch.region.canvas)
    return batch.buffer("pixels", _frames(batch) * prod(shape) * dtype.itemsize)


def accumulate(batch: Batch) -> None:
    _dispatch(batch, "accumulate", batch.region.groups(32, 8), {})


def resolve(batch: Batch) -> list[Slice]:
    """The pixels, if this pass has the colour, and then each of its other outputs.

    They hold a frame for each view, or the average of all samples.
    """
    work, frames, outputs = batch.work, _frames(batch), []
    if COLOUR in work.layout:
        entry = "write_yuv420" if work.settings.pixel_format == "yuv420" else "write_rgb"
        outputs.append(pixels(batch))
        _dispatch(batch, entry, (*batch.region.groups(32, 32), frames), {}, output=outputs[-1])
    for channel, layer in work.layout.outputs:
        outputs.append(batch.buffer(channel.field, 4 * frames * batch.region.canvas_pixels * channel.width))
        _dispatch(
            batch,
            "write_channel",
            (*batch.region.groups(32, 8), frames),
            {"REDUCTION": int(channel.reduction or 0)},
            channel=SPAN(first=layer, count=len(channel.columns)),
            columns=work.layout.packed_columns,
            output=outputs[-1],
        )
    return outputs


def _frames(batch: Batch) -> int:
    return 1 if batch.work.samples > 1 else batch.views


def _dispatch(
    batch: Batch, entry: str, groups: tuple[int, ...], variant: dict[str, int | bool], **resources: Resource
) -> None:
    work = batch.work
    averaged = work.samples > 1
    batch.dispatch(
        "resolve",
        f"resolve.{entry}",
        groups,
        constants(work) | {"REDUCTION": 0} | variant,
        network=work.uploads[0].network,
        canvas=batch.canvas,
        light_sums=batch.buffer("light sums", averaged * batch.region.canvas_pixels * CANVAS_PIXEL_BYTES),
        layer_sums=batch.buffer("layer sums", (averaged and bool(work.layout.outputs)) * work.canvas_bytes),
        **resources,
    )
