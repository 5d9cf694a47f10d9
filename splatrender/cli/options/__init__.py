"""Every option, declared once. Its name in Python is that of the field which takes its value."""

from splatrender.cli.options.camera_options import CAMERA
from splatrender.cli.options.rendering_options import ENGINE, SAMPLING, TIMINGS, VARIANT
from splatrender.cli.options.scene_options import CLEANING, LOADING

DRAWING = [*CAMERA, *SAMPLING, *CLEANING, *LOADING, VARIANT, *ENGINE, TIMINGS]
