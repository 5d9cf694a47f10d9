"""nerfstudio's `camera_path.json`: one entry per frame of a video."""

import numpy as np

from splatrender.cameras.readers.camera_file import (
    DEFAULT_FPS,
    CameraFile,
    each,
    opengl_pose,
    size_of,
)
from splatrender.cameras.tracks import track_through
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields, located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera, centre, focal_lengths
from splatrender.model.pose import matrix_from_degrees
from splatrender.model.shot import Shot
from splatrender.settings import Colour, Projection

LENSES: dict[str, Projection] = {
    "fisheye": "fisheye",
    "orthographic": "orthographic",
    "equirectangular": "equirectangular",
    "omnidirectional": "equirectangular",
    "vr180": "equirectangular",
}
STEREO = ("omnidirectional", "vr180")


def read(document: dict, source: SceneFile) -> CameraFile:
    top = Fields(document)
    size, kind = size_of(top, "render_width", "render_height"), top.text("camera_type").lower()
    projection = LENSES.get(kind, "perspective")

    def shot(entry: Fields) -> Shot:
        if projection == "equirectangular":
            across, down = focal_lengths(projection, size)
            focal = (2 * across if kind == "vr180" else across), down
        else:  # nerfstudio gives its fisheye the focal length of a perspective lens
            focal = focal_lengths("perspective", size, entry.number("fov"))
        camera = Camera(
            *opengl_pose(entry, "camera_to_world"), size, focal, centre(size), projection=projection
        )
        return Shot(camera, entry.number("render_time", 0.0))

    shots = each(top.get("camera_path"), "frame", shot)
    fps = len(shots) / top.positive("seconds") if "seconds" in top else top.positive("fps", DEFAULT_FPS)
    crop = top.section("crop") if "crop" in top else None
    with located('"crop"'):
        box, background = (_box(crop), _background(crop)) if crop else (None, None)
    return CameraFile(
        shots,
        "camera_path.json",
        timed=all(entry.get("render_time") is not None for entry in top.get("camera_path")),
        fps=fps,
        track=track_through(shots, fps),
        crop=box,
        background=background,
        notes=(f"{kind} is a stereo lens, drawn here for one eye",) if kind in STEREO else (),
    )


def _box(crop: Fields) -> tuple[float, ...]:
    """The rows of the 3x4 matrix that takes the crop box to the cube from -1 to 1."""
    sides = crop.numbers("crop_scale", 3)
    if sides.min() < 1e-9:
        raise SplatError('"crop_scale" must be three lengths above 0')
    axes = matrix_from_degrees(np.degrees(crop.numbers("crop_rot", 3, default=(0, 0, 0))))
    box_from_world = np.column_stack([axes.T, -crop.numbers("crop_center", 3) @ axes]) * (2 / sides)[:, None]
    return tuple(box_from_world.ravel().tolist())


def _background(crop: Fields) -> Colour | None:
    if "crop_bg_color" not in crop:
        return None
    red, green, blue = (min(max(crop.section("crop_bg_color").number(key) / 255, 0.0), 1.0) for key in "rgb")
    return red, green, blue
