"""Cameras as the shaders take them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import get_args

import numpy as np

from splatrender.model.camera import Camera
from splatrender.model.sampling import Sample
from splatrender.render.layouts import VIEW
from splatrender.settings import Projection

LENSES = {name.upper(): number for number, name in enumerate(get_args(Projection))}


def is_distorted(camera: Camera) -> bool:
    return any(camera.radial) or any(camera.tangential)


def lens_constants(camera: Camera) -> dict[str, int | bool]:
    return {**LENSES, "LENS": LENSES[camera.projection.upper()], "DISTORTED": is_distorted(camera)}


def packed_views(samples: Sequence[Sample], origin: np.ndarray) -> np.ndarray:
    cameras = [sample.camera for sample in samples]
    positions = np.array([camera.position for camera in cameras])
    eyes = positions - origin
    polynomials = np.array([_polynomials(camera.radial, camera.projection) for camera in cameras])
    views = VIEW.array(
        len(samples),
        eye=eyes,
        eye_remainder=eyes - eyes.astype(np.float32),
        position=positions,
        time=[sample.time for sample in samples],
        near=[camera.near for camera in cameras],
        inverse_focus=[1 / sample.focus for sample in samples],
        lens_offset=[sample.lens_offset for sample in samples],
        focal=[camera.focal for camera in cameras],
        principal=[camera.principal for camera in cameras],
        tangential=[camera.tangential for camera in cameras],
        radial=polynomials[:, :4],
        radial_divisor=polynomials[:, 4:],
        distortion_limit=[_distortion_limit(camera) for camera in cameras],
    )
    views["world_from_camera"][:, :, :3] = [camera.world_from_camera.T for camera in cameras]
    return views


def _polynomials(radial: tuple[float, ...], projection: Projection) -> tuple[float, ...]:
    """Four terms of the gain's numerator, then four of its denominator."""
    k = (*radial, *[0.0] * 6)
    return (*k[:4], 0, 0, 0, 0) if projection == "fisheye" else (*k[:3], 0, *k[3:6], 0)


def _distortion_limit(camera: Camera) -> float:
    if not is_distorted(camera):
        return np.pi
    # The furthest corner, with the margin that an undistorted lens has before its Jacobian is clamped.
    furthest = np.maximum(camera.principal, np.subtract(camera.size, camera.principal)) / camera.focal
    return _last_rising(camera.radial, camera.projection, round(1.3 * float(np.hypot(*furthest)), 2))


@lru_cache(maxsize=64)
def _last_rising(radial: tuple[float, ...], projection: Projection, wanted: float) -> float:
    """Where the distorted radius reaches `wanted`, or sooner, where the polynomial stops rising."""
    k = _polynomials(radial, projection)
    radii = np.linspace(0, np.pi if projection == "fisheye" else 4 * wanted + 0.1, 4096)
    with np.errstate(all="ignore"):
        bent = radii * np.polyval([*k[3::-1], 1], radii**2) / np.polyval([*k[:3:-1], 1], radii**2)
        holds = (np.diff(bent) > 0.05 * radii[1]) & (bent[:-1] < wanted)
    return float(radii[np.append(holds, False).argmin()])
