"""OpenEXR with ZIP compression: linear premultiplied colour, or depth as channel Z."""

from functools import partial
from typing import BinaryIO

import numpy as np
import OpenEXR

from splatrender.output.encoders.bands import CORES, converted
from splatrender.output.picture import Picture

OpenEXR.set_global_thread_count(CORES)


def write(file: BinaryIO, picture: Picture) -> None:
    pixels, target = picture.pixels(), picture.target
    if target.is_depth:
        channels = {"Z": np.ascontiguousarray(pixels)}
    else:
        linear = converted(picture.pool, partial(_linear, f"float{target.bits}"), pixels)
        channels = {"RGBA"[: linear.shape[2]]: linear}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(
        file
    )


def _linear(dtype: str, pixels: np.ndarray) -> np.ndarray:
    light = np.exp(2.4 * np.log((np.maximum(pixels, 0.04045) + 0.055) / 1.055))  # faster than ** 2.4
    np.copyto(light, pixels / 12.92, where=pixels <= 0.04045)
    if pixels.shape[2] == 4:
        light *= pixels[:, :, 3:]
        light[:, :, 3] = pixels[:, :, 3]
    return light.astype(dtype, copy=False)
