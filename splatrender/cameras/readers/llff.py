"""LLFF's `poses_bounds.npy`, as Neural 3D Video ships it."""

import warnings
from tokenize import TokenError

import numpy as np

from splatrender.cameras.readers.camera_file import (
    CameraFile,
    check_frame_count,
)
from splatrender.errors import SplatError
from splatrender.formats.fields import located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera, centre
from splatrender.model.checks import LARGEST
from splatrender.model.shot import Shot

MAGIC = b"\x93NUMPY"


def read(source: SceneFile) -> CameraFile:
    try:
        # Mapped, so that a header's claim is checked against the file before any memory is taken.
        with warnings.catch_warnings(action="ignore"):
            table = np.load(source.path, mmap_mode="r", allow_pickle=False)
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError, EOFError, OSError):
        raise SplatError("is cut off or is not a plain NumPy array; export it again") from None
    if table.ndim != 2 or table.shape[1] != 17 or not len(table) or table.dtype.kind not in "fiu":
        raise SplatError(f"holds {table.dtype.name} of shape {table.shape}; LLFF's poses are N x 17 numbers")
    check_frame_count(len(table))
    with np.errstate(all="ignore"):
        matrices = np.array(table[:, :15], float).reshape(-1, 3, 5)
    shots = []
    for index, matrix in enumerate(matrices):
        with located(f"row {index}"):
            if not (abs(matrix) < LARGEST).all():
                raise SplatError("holds a value that is not a finite number")
            down, right, back, position, lens = matrix.T
            height, width, focal = lens.tolist()
            size = round(width), round(height)
            axes = np.stack([right, down, -back], axis=1)
            shots.append(Shot(Camera(position, axes, size, (focal, focal), centre(size))))
    return CameraFile(shots, "poses_bounds.npy", training=True)
