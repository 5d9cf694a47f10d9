"""Another renderer's depth, from one EXR or NPY file or a sequence, behind which no splat is drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from splatrender.errors import SplatError, UsageError
from splatrender.model.camera import Size
from splatrender.model.shot import Shot
from splatrender.output import names


class Holdout:
    """A pattern is filled in as an output's is."""

    def __init__(self, pattern: Path, view_names: Sequence[str], start_frame: int) -> None:
        if pattern.suffix.lower() not in (".exr", ".npy"):
            raise UsageError(f"{pattern}: `holdout` takes depth as numbers, in an .exr or .npy file")
        self.paths = [
            pattern.with_name(name) for name in names.file_names(pattern.name, view_names, start_frame)
        ]
        self._read = lru_cache(1)(read_depth)

    def check(self, numbers: Iterable[int]) -> None:
        """A missing file is better found now than hours into the job."""
        for path in dict.fromkeys(self.paths[number] for number in numbers):
            if not path.is_file():
                raise SplatError(
                    f"{path}: no such holdout; a sequence needs a file for each frame, numbered as the output"
                )

    def attached(self, number: int, shot: Shot) -> Shot:
        return replace(shot, holdout=self._read(self.paths[number], shot.camera.size))


def read_depth(path: Path, size: Size) -> np.ndarray:
    """Where the other renderer saw nothing (0, infinity or NaN), the result is 0, which hides nothing."""
    try:
        depth = (_read_exr if path.suffix.lower() == ".exr" else _read_npy)(path, size)
    except SplatError:
        raise
    except Exception as error:  # both libraries have many kinds for a damaged file
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise SplatError(f"{path}: cannot read this holdout ({reason}); save it again") from None
    with np.errstate(over="ignore"):
        depth = np.nan_to_num(depth.astype(np.float32), posinf=0, neginf=0)
    if depth.min() < 0 and depth.max() <= 0:
        raise SplatError(f"{path}: its depths are negative; a holdout holds distances in front of the camera")
    return depth.clip(0)


def _read_npy(path: Path, size: Size) -> np.ndarray:
    depth = np.lib.format.open_memmap(path, "r")
    if depth.dtype.kind != "f" or depth.ndim < 2 or depth.shape[2:] not in ((), (1,)):
        raise SplatError(
            f"{path}: it holds {depth.shape} of {depth.dtype}; a holdout is (height, width) floats"
        )
    _check_size(path, depth.shape[1::-1], size)
    return np.array(depth).reshape(depth.shape[:2])


def _read_exr(path: Path, size: Size) -> np.ndarray:
    """Only the data window is stored, which may be smaller or larger than the picture."""
    import OpenEXR

    with path.open("rb") as file:
        low, high = OpenEXR.File(file, header_only=True).header()["displayWindow"]
        _check_size(path, (high.astype(int) - low + 1).tolist(), size)
        file.seek(0)
        parts = OpenEXR.File(file, separate_channels=True).parts
    found = {name: (channel.pixels, part.header) for part in parts for name, channel in part.channels.items()}
    if not found:
        raise ValueError("its pixels are damaged")
    pixels, header = found[_depth_channel(path, {name: pixels for name, (pixels, _) in found.items()})]
    if pixels.dtype.kind != "f":
        raise ValueError("its depth is deep or integer data")
    left, top = (header["dataWindow"][0].astype(int) - low).tolist()
    depth = np.zeros(size[::-1], np.float32)
    inside = pixels[max(-top, 0) : max(size[1] - top, 0), max(-left, 0) : max(size[0] - left, 0)]
    depth[max(top, 0) :, max(left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return depth


def _depth_channel(path: Path, channels: dict[str, np.ndarray]) -> str:
    """Z; Nuke's depth.Z or Blender's ViewLayer.Depth.Z; or the one value of a grey picture."""
    if "Z" in channels:
        return "Z"
    visible = {name: pixels for name, pixels in channels.items() if name.split(".")[-1] != "A"}
    layered = [name for name in visible if {"depth", "z"} & {*name.lower().split(".")[-2:][:1]}]
    candidates = layered or list(visible or channels)
    if not all(
        np.array_equal(channels[name], channels[candidates[0]], equal_nan=True) for name in candidates[1:]
    ):
        raise SplatError(
            f"{path}: cannot tell which of {', '.join(candidates[:8])} is depth; name that channel Z"
        )
    return candidates[0]


def _check_size(path: Path, found: Sequence[int], size: Size) -> None:
    if tuple(found) != tuple(size):
        raise SplatError(
            "{}: the holdout is {}x{} and the picture {}x{}; give both the same `size`".format(
                path, *found, *size
            )
        )
