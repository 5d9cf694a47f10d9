"""nerfstudio's `camera_path.json`: one entry per frame of a video."""

from pathlib import Path

from splatrender.cameras.readers.camera_file import CameraFile, Fields, each
from splatrender.model.camera import Camera, centre, focal_lengths
from splatrender.model.shot import Shot
from splatrender.settings import Projection

LENSES: dict[str, Projection] = {
    "fisheye": "fisheye",
    "orthographic": "orthographic",
    "equirectangular": "equirectangular",
    "omnidirectional": "equirectangular",
    "vr180": "equirectangular",
}
STEREO = ("omnidirectional", "vr180")


def read(document: dict, path: Path) -> CameraFile:
    top = Fields(document)
    size, kind = top.size("render_width", "render_height"), top.text("camera_type").lower()
    projection = LENSES.get(kind, "perspective")

    def shot(entry: Fields) -> Shot:
        if projection == "equirectangular":
            across, down = focal_lengths(projection, size)
            focal = (2 * across if kind == "vr180" else across), down
        else:  # nerfstudio gives its fisheye the focal length of a perspective lens
            focal = focal_lengths("perspective", size, entry.number("fov"))
        camera = Camera(
            *entry.opengl_pose("camera_to_world"), size, focal, centre(size), projection=projection
        )
        return Shot(camera, entry.number("render_time", 0.0))

    shots = each(top.get("camera_path"), "frame", shot)
    notes = [f"{kind} is a stereo lens, drawn here for one eye"] if kind in STEREO else []
    if "crop" in top:
        notes.append("the path's crop is not applied; use `crop_box`")
    return CameraFile(
        shots,
        "camera_path.json",
        timed=all(entry.get("render_time") is not None for entry in top.get("camera_path")),
        fps=len(shots) / top.positive("seconds") if "seconds" in top else top.positive("fps", 30.0),
        notes=tuple(notes),
    )
