"""What becomes of a device that runs out of memory or is lost."""

from collections.abc import Iterator
from contextlib import contextmanager

import wgpu

from splatrender.errors import DeviceLostError, SplatError


class OutOfMemoryError(SplatError):
    pass


@contextmanager
def device_errors(device_name: str) -> Iterator[None]:
    """Turn wgpu's errors into one line. It reports most as failures of validation, whatever their cause."""
    try:
        yield
    except wgpu.GPUError as error:
        cause = " ".join(str(error).split())
        if isinstance(error, wgpu.GPUOutOfMemoryError) or "memory" in cause:
            raise OutOfMemoryError(
                f"out of memory on {device_name}; close other programs, crop the scene, or lower `size`"
            ) from error
        if "device is lost" in cause:
            raise DeviceLostError from error
        raise SplatError(
            f"{device_name} failed ({cause}); update its driver, or try another `device`"
        ) from error
