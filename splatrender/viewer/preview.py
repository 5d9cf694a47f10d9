"""Answer the page's requests: draw, pick a point, and edit the shot. Knows nothing of the network."""

import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from splatrender.cameras.framing import find_up
from splatrender.errors import SplatError
from splatrender.model import sampling
from splatrender.model.camera import Size, Vector, default_size
from splatrender.model.frame import Frame
from splatrender.model.shot import Shot
from splatrender.output.images import png_bytes
from splatrender.render.renderer import Renderer
from splatrender.settings import Sampling
from splatrender.viewer.free_camera import FreeCamera
from splatrender.viewer.shot_editor import Picture, ShotEditor
from splatrender.viewer.stand_in import StandIn

Reply = dict[str, Any]  # JSON, but for the bytes of a "picture"
Quality = Literal["draft", "sharp", "final"]  # a JPEG of one sample, a PNG of one, and a PNG of them all

PICK_HEIGHT = 270
JPEG_QUALITY = 85


class Preview:
    """Each name in `REQUESTS` is a method that takes a request's fields. Call them from one thread.

    `up`, `size` and `near` are those that the user gave. `sampling_flags` are keywords of `from_flags`.
    `arguments` are the scene's name, and the flags that the commands shown on the page must repeat.
    """

    REQUESTS = ("start", "ping", "draw", "pick", "edit", "open", "save")

    def __init__(
        self,
        renderer: Renderer,
        start: Shot,
        *,
        up: Vector | None = None,
        size: Size | None = None,
        near: float | None = None,
        shot_path: Path | None = None,
        sampling_flags: dict[str, Any] | None = None,
        arguments: Sequence[str] = ("scene",),
    ) -> None:
        self._renderer, self._scene = renderer, renderer.scene
        self._sampling_flags, self._arguments = sampling_flags or {}, arguments
        self._home = FreeCamera.of(start, up or find_up(self._scene).vector)
        picture = Picture(self._home.up, size or default_size("perspective"), start.camera.near)
        given = [name for name, value in (("up", up), ("size", size), ("near", near)) if value]
        self._film_sampling = lru_cache(1)(
            lambda plan: sampling.from_flags(plan.shots, **self._sampling_flags)
        )
        self.editor = ShotEditor(self._scene, shot_path, picture, given)
        self._drafter = renderer
        if renderer.gpu.software and (stand_in := StandIn(self._scene)).merged:
            self._drafter = Renderer(stand_in, background=renderer.settings.background, device=renderer.gpu)

    def close(self) -> None:
        if self._drafter is not self._renderer:
            self._drafter.close()

    def start(self) -> Reply:
        clip = self._scene.clip
        return {
            "scene": self._arguments[0],
            "splats": sum(len(instance.scene) for instance in self._scene.instances(0.0)),
            "device": self._renderer.gpu.name,
            "clip": asdict(clip) if clip and self._scene.dynamic else None,
            "home": asdict(self._home),
            "file": self.editor.path and str(self.editor.path),
            **self._shot(),
        }

    def ping(self) -> Reply:
        """The page times this, to tell a slow link from a slow adapter."""
        return {}

    def draw(
        self,
        camera: dict | None = None,
        frame: int = 0,
        quality: Quality = "final",
        height: int | None = None,
    ) -> Reply:
        """The free camera's picture or else a frame of the shot. A draft may ask for a smaller `height`."""
        began = time.perf_counter()
        shot, free, final = self._subject(camera, frame)
        size = shot.camera.size
        if quality == "sharp" and sampling.count(final) == 1 and not final.shutter:
            quality = "final"
        if quality == "draft":
            drawn = _render(self._drafter, _smaller(shot, height), sampling=Sampling())
        else:
            drawn = _render(self._renderer, shot, sampling=final if quality == "final" else Sampling())
        drawing = time.perf_counter() - began
        picture = _jpeg(drawn.rgb) if quality == "draft" else png_bytes(drawn)
        flags = [*free.flags(shot.camera.near), *(["--time", str(free.time)] if self._scene.dynamic else [])]
        if size != default_size("perspective"):
            flags += ["--size", f"{size[0]}x{size[1]}"]
        return {
            "picture": picture,
            "quality": quality,
            "samples": sampling.count(final),
            "drawing": 1e3 * drawing,
            "camera": asdict(free),
            "command": self._command("render", *flags, "-o", "picture.png"),
            "milliseconds": 1e3 * (time.perf_counter() - began),
        }

    def pick(self, camera: dict, x: float, y: float) -> Reply:
        """The depth of the surface at a place in the picture, from 0 to 1 each way. 0 if there is none."""
        shot = self._subject(camera, 0)[0]
        how = {"sampling": Sampling(), "rasterizer": "tiles", "channels": ("median_depth",)}
        depth = _render(self._renderer, _smaller(shot, PICK_HEIGHT), **how).depth
        assert depth is not None
        row, column = (
            min(max(int(at * side), 0), side - 1) for at, side in zip((y, x), depth.shape, strict=True)
        )
        return {"depth": float(depth[row, column])}

    def edit(self, document: dict | None) -> Reply:
        self.editor.edit(document)
        return self._shot()

    def open(self) -> Reply:
        self.editor.open()
        return self._shot()

    def save(self, overwrite: bool = False) -> Reply:
        return {"saved": self.editor.save(overwrite), **self._shot()}

    def _shot(self) -> Reply:
        path = str(self.editor.path or "shot.json")
        return {
            **self.editor.describe(),
            "size": self.editor.picture.size,
            "command": self._command("animate", "--cameras", path, "-o", "film.mp4"),
        }

    def _subject(self, camera: dict | None, frame: int) -> tuple[Shot, FreeCamera, Sampling]:
        """What to draw, the free camera that stands there, and the sampling of its final picture."""
        if camera is not None:
            free = FreeCamera(**camera)
            shot = free.shot(self.editor.picture.size, self.editor.picture.near)
            clip = self._scene.clip  # as in `render`, motion blur covers a frame of the clip
            shot = replace(
                shot, following=replace(shot, time=shot.time + (clip.end / clip.frames if clip else 0))
            )
            return shot, free, sampling.from_flags([shot], **self._sampling_flags)
        if not (plan := self.editor.plan):
            raise SplatError("the shot has no keys yet; add one")
        shot = plan.shots[min(max(frame, 0), len(plan.shots) - 1)]
        return shot, FreeCamera.of(shot, self.editor.picture.up), self._film_sampling(plan)

    def _command(self, name: str, *flags: str) -> str:
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        return join(["splatrender", name, *self._arguments, *flags])


def _render(renderer: Renderer, shot: Shot, **changes: Any) -> Frame:
    settings = renderer.settings
    renderer.settings = replace(settings, **changes)
    try:
        return renderer.render(shot)
    finally:
        renderer.settings = settings


def _smaller(shot: Shot, height: int | None) -> Shot:
    across, down = shot.camera.size
    scale = min(1, (height or down) / down)
    return Shot(shot.camera.resized((max(1, round(scale * across)), max(1, round(scale * down)))), shot.time)


def _jpeg(rgb: np.ndarray) -> bytes:
    Image.fromarray(rgb).save(file := BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()
