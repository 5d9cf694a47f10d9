"""Every option, declared once. Its name in Python is that of the field which takes its value."""

from splatrender.cli.options.camera import CAMERA
from splatrender.cli.options.rendering import ENGINE, SAMPLING, TIMINGS, VARIANT
from splatrender.cli.options.scene import CLEANING, LOADING

DRAWING = [*CAMERA, *SAMPLING, *CLEANING, *LOADING, VARIANT, *ENGINE, TIMINGS]
