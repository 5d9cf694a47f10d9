"""The decoder weights of STG Full, from the `.pt` that `torch.save` wrote.

That file is a ZIP of one pickle and of raw tensors. The two matrices differ in size, which tells them
apart, so the pickle is never run.
"""

from pathlib import PurePosixPath

import numpy as np

from splatrender.formats.reader import Unreadable
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import open_zip, read_member

_SHAPES = ((6, 12), (3, 6))


def read_weights(file: SceneFile) -> tuple[np.ndarray, np.ndarray]:
    """The hidden and the output layer."""
    with file.open() as stream, open_zip(stream) as archive:
        tensors = [each for each in archive.infolist() if PurePosixPath(each.filename).parent.name == "data"]
        tensors.sort(key=lambda each: -each.file_size)
        sizes = [4 * rows * columns for rows, columns in _SHAPES]
        raw = [read_member(archive, t) for t in tensors] if [t.file_size for t in tensors] == sizes else []
    if [len(each) for each in raw] != sizes:
        raise Unreadable(
            "it does not hold the 6x12 and 3x6 float32 layers of STG Full; use the trainer's own"
        )
    hidden, output = (
        np.frombuffer(data, "<f4").reshape(shape) for data, shape in zip(raw, _SHAPES, strict=True)
    )
    if not (np.isfinite(hidden).all() and np.isfinite(output).all()):
        raise Unreadable("its weights are not finite; use an earlier iteration")
    return hidden, output
