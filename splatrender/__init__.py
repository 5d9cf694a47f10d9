"""Render Gaussian-splat scenes offline.

Names are imported on first use, so that `splatrender --help` pays for neither NumPy nor wgpu.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from splatrender.camera import Camera as Camera
    from splatrender.camera import Shot as Shot
    from splatrender.errors import SplatError as SplatError
    from splatrender.formats import load as load
    from splatrender.frame import Frame as Frame
    from splatrender.gpu.renderer import Renderer as Renderer
    from splatrender.scene import Scene as Scene
    from splatrender.settings import Sampling as Sampling

_HOMES = {
    "Camera": "camera",
    "Frame": "frame",
    "Renderer": "gpu.renderer",
    "Sampling": "settings",
    "Scene": "scene",
    "Shot": "camera",
    "SplatError": "errors",
    "load": "formats",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'splatrender' has no attribute {name!r}")
    return getattr(import_module(f"splatrender.{_HOMES[name]}"), name)
