"""A pass as a NumPy array."""

from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from splatrender.output.picture import Picture


def write(file: BinaryIO, picture: Picture) -> None:
    # np.save writes through C's stdio, and can lose the error from a disk that fills up.
    values = np.ascontiguousarray(picture.values(*picture.target.layers))
    npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(values))
    file.write(values.data)
