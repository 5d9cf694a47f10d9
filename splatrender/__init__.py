"""Render Gaussian-splat scenes offline.

Names are imported on first use, so that `splatrender --help` pays for neither NumPy nor wgpu.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from splatrender.errors import SplatError as SplatError
    from splatrender.formats import load as load
    from splatrender.model.camera import Camera as Camera
    from splatrender.model.frame import Frame as Frame
    from splatrender.model.scene import Scene as Scene
    from splatrender.model.shot import Shot as Shot
    from splatrender.model.stage import Key as Key
    from splatrender.model.stage import Placement as Placement
    from splatrender.model.stage import Stage as Stage
    from splatrender.model.transform import Transform as Transform
    from splatrender.render.renderer import Renderer as Renderer
    from splatrender.settings import Sampling as Sampling

_HOMES = {
    "Camera": "model.camera",
    "Frame": "model.frame",
    "Key": "model.stage",
    "Placement": "model.stage",
    "Renderer": "render.renderer",
    "Sampling": "settings",
    "Scene": "model.scene",
    "Shot": "model.shot",
    "SplatError": "errors",
    "Stage": "model.stage",
    "Transform": "model.transform",
    "load": "formats",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'splatrender' has no attribute {name!r}")
    return getattr(import_module(f"splatrender.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
