"""Cameras, and where they see each scene, as the shaders take them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np

from splatrender.model.camera import Camera
from splatrender.model.drawable import Instance
from splatrender.model.sampling import Sample
from splatrender.model.transform import Transform
from splatrender.render.layouts import PLACEMENT, VIEW
from splatrender.render.slabs import MAX_SLABS, Range
from splatrender.settings import Projection

LENSES = {name.upper(): number for number, name in enumerate(get_args(Projection))}
JACOBIAN_MARGIN = 0.15  # of the image, on each side: gsplat's clamp, and Inria's for a centred lens
_NO_TRANSFORM = Transform()


class View(NamedTuple):
    """One picture to draw."""

    sample: Sample
    number: int  # among its frame's samples
    instances: list[Instance]
    holdout: np.ndarray | None = None


class Lens(NamedTuple):
    """What the views of one batch have in common."""

    size: tuple[int, int]
    projection: Projection
    distorted: bool

    @classmethod
    def of(cls, camera: Camera) -> "Lens":
        return cls(camera.size, camera.projection, camera.distorted)

    @property
    def constants(self) -> dict[str, int | bool]:
        return {**LENSES, "LENS": LENSES[self.projection.upper()], "DISTORTED": self.distorted}


def packed_views(views: Sequence[View], slabs: Sequence[Sequence[Range]]) -> np.ndarray:
    def fields(view: View, ranges: Sequence[Range]) -> tuple:
        sample, number, camera = view.sample, view.number, view.sample.camera
        ends = [ranges[min(slab, len(ranges) - 1)].far for slab in range(MAX_SLABS)]
        sides = list(zip(camera.size, camera.principal, camera.focal, strict=True))
        bounds = [
            (edge * size - c) / f for edge in (-JACOBIAN_MARGIN, 1 + JACOBIAN_MARGIN) for size, c, f in sides
        ]
        terms = _polynomials(camera.radial, camera.projection)
        return (
            0, camera.position, camera.near, camera.focal, camera.principal, bounds, sample.lens_offset,
            sample.order_tilt, 1 / sample.focus, number, camera.tangential, terms[:4], terms[4:],
            camera.prism, _distortion_limit(camera), ranges[0].near, (ranges[0].first_row, ranges[0].end_row),
            ends,
        )  # fmt: skip

    packed = np.array(list(map(fields, views, slabs)), VIEW.dtype)
    packed["world_from_camera"][:, :, :3] = [view.sample.camera.world_from_camera.T for view in views]
    return packed


def packed_placements(views: Sequence[View], origins: np.ndarray) -> np.ndarray:
    """(instances, views). The camera is moved into each scene's own axes, so a scene moves with no upload."""
    rows = np.array([_placement_row(view.sample.camera, each) for view in views for each in view.instances])
    rows = rows.reshape(len(views), len(origins), -1, 3).swapaxes(0, 1)
    camera_axes, turns, offsets, scales = rows[:, :, :3], rows[:, :, 3:6], rows[:, :, 6:7], rows[:, :, 7:, 2:]
    eyes = offsets @ turns / scales - origins[:, None, None]
    columns = turns.mT @ camera_axes * scales
    packed = np.zeros(rows.shape[:2], PLACEMENT.dtype)
    packed["camera_from_scene"][..., :3] = columns
    packed["eye"] = eyes[:, :, 0]
    packed["shift"] = ((packed["eye"][:, :, None] - eyes) @ columns)[:, :, 0]
    packed["time"], packed["opacity"], packed["scale"] = rows[:, :, 7].transpose(2, 0, 1)
    return packed


def _placement_row(camera: Camera, instance: Instance) -> np.ndarray:
    """Eight rows of three, so that all placements make one array."""
    transform = instance.transform or _NO_TRANSFORM
    offset, numbers = camera.position - transform.position, (instance.time, instance.opacity, transform.scale)
    return np.concatenate((camera.world_from_camera, transform.matrix, offset, numbers), axis=None)


def _polynomials(radial: tuple[float, ...], projection: Projection) -> tuple[float, ...]:
    """Four terms of the gain's numerator, then four of its denominator. A fisheye's is all numerator."""
    k = (*radial, *[0.0] * 8)
    return k[:8] if projection == "fisheye" else (*k[:3], 0, *k[3:6], 0)


def _distortion_limit(camera: Camera) -> float:
    if not camera.distorted:
        return np.pi
    # The furthest corner, with the margin that an undistorted lens has before its Jacobian is clamped.
    furthest = np.maximum(camera.principal, np.subtract(camera.size, camera.principal)) / camera.focal
    return _last_rising(camera.radial, camera.projection, round(1.3 * float(np.hypot(*furthest)), 2))


@lru_cache(maxsize=64)
def _last_rising(radial: tuple[float, ...], projection: Projection, wanted: float) -> float:
    """Where the distorted radius reaches `wanted`, or sooner, where the polynomial stops rising."""
    k = _polynomials(radial, projection)
    radii = np.linspace(0, np.pi if projection == "fisheye" else 4 * wanted + 0.1, 4096)
    above, below = (k, ()) if projection == "fisheye" else (k[:4], k[4:])
    with np.errstate(all="ignore"):
        bent = radii * np.polyval([*above[::-1], 1], radii**2) / np.polyval([*below[::-1], 1], radii**2)
        holds = (np.diff(bent) > 0.05 * radii[1]) & (bent[:-1] < wanted)
    return float(radii[np.append(holds, False).argmin()])
