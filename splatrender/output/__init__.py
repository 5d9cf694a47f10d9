"""Frames to files, in worker threads. Knows nothing of scenes or the GPU, and imports nothing heavy."""

from splatrender.output.files import check_writable, write_file
from splatrender.output.kinds import CODECS, PRESETS
from splatrender.output.specification import DEPTH_MODES, PASSES, Output

__all__ = ["CODECS", "DEPTH_MODES", "PASSES", "PRESETS", "Output", "check_writable", "write_file"]
