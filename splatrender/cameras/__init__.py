"""From camera files, flags and a scene to a list of shots."""

from splatrender.cameras.file import CameraFile
from splatrender.cameras.inria import cameras_json
from splatrender.cameras.reading import read_cameras

__all__ = ["CameraFile", "cameras_json", "read_cameras"]
