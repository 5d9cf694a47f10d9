"""JPEG through imageio."""

import errno
import os
from typing import Any, BinaryIO

import imageio.v3 as iio

from splatrender.output.encoders import spherical
from splatrender.output.picture import Picture

_END = b"\xff\xd9"


def write(file: BinaryIO, picture: Picture) -> None:
    options: dict[str, Any] = {"quality": 95, "subsampling": "4:4:4"}
    if picture.camera and picture.camera.projection == "equirectangular":
        options["xmp"] = spherical.xmp(picture.camera.size)
    iio.imwrite(file, picture.pixels(), plugin="pillow", extension=".jpeg", is_batch=False, **options)
    file.seek(-len(_END), os.SEEK_END)
    if file.read() != _END:  # Pillow does not notice a last write that falls short
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
