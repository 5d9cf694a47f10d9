"""From camera files, flags and a scene to a list of shots."""

from splatrender.cameras.keyframes import Key, Keyframes
from splatrender.cameras.plans import Plan, plan_animation, plan_still, plan_turntable
from splatrender.cameras.readers import read_cameras
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.readers.inria import cameras_json
from splatrender.cameras.readers.shot_file import parse_shot, read_shot, shot_document, shot_json
from splatrender.cameras.tour_plan import plan_tour
from splatrender.cameras.viewpoint import Viewpoint

__all__ = [
    "CameraFile",
    "Key",
    "Keyframes",
    "Plan",
    "Viewpoint",
    "cameras_json",
    "parse_shot",
    "plan_animation",
    "plan_still",
    "plan_tour",
    "plan_turntable",
    "read_cameras",
    "read_shot",
    "shot_document",
    "shot_json",
]
