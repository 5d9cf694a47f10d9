"""A camera file's views, with the flags and the scene applied to them."""

from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.readers.inria import TRAINER_NEAR
from splatrender.cameras.viewpoint import Viewpoint
from splatrender.errors import UsageError
from splatrender.model.camera import NO_PRISM, Camera, Size, centre, default_size, focal_lengths
from splatrender.model.pose import axes_along


def pick(file: CameraFile, view: str | int) -> int:
    """An exact name wins over an index, and an index over a name without its folder or extension."""
    wanted, count = str(view), len(file.shots)
    names = [shot.camera.name for shot in file.shots] if file.shots[0].camera.name else []
    if isinstance(view, str) and wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and len(wanted) < 20 and int(wanted) < count:
        return int(wanted)
    short = PurePosixPath(wanted)
    alike = [
        i
        for i, name in enumerate(map(PurePosixPath, names))
        if {short.name, short.stem} & {name.name, name.stem}
    ]
    if len(alike) == 1:
        return alike[0]
    by_name = f" or a name such as {names[alike[0] if alike else 0]!r}" if names else ""
    problem = f"{len(alike)} views are called {wanted!r}" if alike else f"there is no view {wanted!r}"
    raise UsageError(f"{file.title}: {problem}; give `view` an index from 0 to {count - 1}{by_name}")


def every(file: CameraFile, step: int) -> list[int]:
    """The index of every `step`th view from the first, in the order in which trainers pick test views."""
    if step < 1:
        raise UsageError(f"`every` must be 1 or more, not {step}")
    order = list(range(len(file.shots)))
    if file.split_by_name:
        order.sort(key=lambda index: file.shots[index].camera.name)
    return sorted(order[::step])


def near_plane(file: CameraFile, camera: Camera, subject: Subject) -> float:
    if file.has_near:
        return camera.near
    return TRAINER_NEAR if file.training and subject.spacetime else subject.near


def own_size(camera: Camera, viewpoint: Viewpoint) -> Size:
    to_panorama = viewpoint.projection == "equirectangular" != camera.projection
    return viewpoint.size or (default_size("equirectangular") if to_panorama else camera.size)


def adapted(camera: Camera, file: CameraFile, viewpoint: Viewpoint, subject: Subject, size: Size) -> Camera:
    """One of the file's cameras at `size`, with a near plane and a focus, and any lens that was asked for."""
    focus = camera.focus or subject.distance_from(camera)
    projection = viewpoint.projection or camera.projection
    if projection != camera.projection or viewpoint.fov:
        flat = {projection, camera.projection} <= {"perspective", "orthographic"}
        fov = viewpoint.fov or (camera.unchecked_replace(focus=focus).fov_y_degrees if flat else None)
        focal = focal_lengths(projection, size, fov, focus)
        camera = replace(camera, size=size, focal=focal, principal=centre(size), projection=projection,
                         radial=(), tangential=(0.0, 0.0), prism=NO_PRISM)  # fmt: skip
    elif file.fixed_side != "height" and projection != "equirectangular":
        scale = size[0] / camera.size[0] if file.fixed_side == "width" else max(size) / max(camera.size)
        principal = np.add(centre(size), scale * np.subtract(camera.principal, centre(camera.size)))
        camera = _scaled(camera, scale).unchecked_replace(size=size, principal=tuple(principal.tolist()))
    camera = camera.resized(size)
    if viewpoint.zoom and projection != "equirectangular":
        camera = _scaled(camera, viewpoint.zoom)
    return camera.unchecked_replace(near=viewpoint.near or near_plane(file, camera, subject), focus=focus)


def levelled(camera: Camera, up: np.ndarray) -> Camera:
    """The camera with its heading, but no pitch or roll."""
    _, down, forward = camera.world_from_camera.T
    # Where it looks almost straight up or down, the top of its picture tells the heading.
    ahead = forward + down * (forward @ up) ** 9
    return camera.unchecked_replace(world_from_camera=axes_along(ahead - up * (ahead @ up), up))


def _scaled(camera: Camera, scale: float) -> Camera:
    return camera.unchecked_replace(focal=(scale * camera.focal[0], scale * camera.focal[1]))
