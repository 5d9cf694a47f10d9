"""One command's options, as the library's objects."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, Self, TypeVar

from splatrender.cli.console import Console
from splatrender.cli.groups import Option
from splatrender.cli.options.camera_options import CAMERA
from splatrender.cli.options.output_options import SIZE
from splatrender.cli.options.rendering_options import SAMPLING
from splatrender.cli.options.scene_options import CLEANING, LOADING
from splatrender.cli.planning_pool import PlanningPool, plan_from
from splatrender.errors import InfoNote, SplatError
from splatrender.output import Output, check_writable
from splatrender.output.files import Inputs
from splatrender.settings import Settings
from splatrender.timings import Timings

if TYPE_CHECKING:
    from splatrender.cameras import Plan, Viewpoint
    from splatrender.formats import SceneSource
    from splatrender.model.drawable import Drawable
    from splatrender.render.renderer import Renderer

T = TypeVar("T")


class Request:
    """An option that the command does not have reads as None."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        self.console = Console(bool(self["quiet"]))
        self.timings = Timings()
        self.inputs = Inputs()  # every file that has been read, or belongs with one that has
        self.in_batch = False
        self.planning_pool: PlanningPool | None = None
        self.output: Output | None = None  # set by a command that writes frames
        self.renderer: Future[Renderer] | None = None  # for those frames
        self.frames = [0]  # how many each job has drawn

    def __getitem__(self, name: str) -> Any:
        return self._given.get(name)

    def for_scene(self, name: str, label: str | None = None) -> Self:
        """The same command on another scene. One of a batch has a `label`, which {scene} becomes in paths."""
        other = copy(self)
        other._given = self._given | {"scene": name}
        for cached in "source", "viewpoint", "settings":
            vars(other).pop(cached, None)
        if label is not None:
            paths = {key: str(value) for key, value in self._given.items() if isinstance(value, Path)}
            other._given |= {key: Path(path.replace("{scene}", label)) for key, path in paths.items()}
            other.console, other.in_batch = Console(bool(self["quiet"]), subject=name), True
        return other

    def check(self) -> None:
        """Tell of a wrong option now, and not after a long load."""
        _ = self.viewpoint, self.settings

    def check_outputs(self, paths: Iterable[Path]) -> None:
        """Refuse those that cannot be written, or would replace an input. Call it after the reading."""
        for path in paths:
            check_writable(path, self.inputs)

    def start_gpu(self) -> None:
        """Call this first: the driver then starts while NumPy is imported and the scene loads."""
        if self["cluster"]:
            return
        with self.timings.measure("device"):
            from splatrender.render.device.adapters import open_gpu
        logging.getLogger("wgpu").disabled = True  # it repeats at length what our errors say

        def open_early() -> None:
            with self.timings.measure("device"), suppress(SplatError):  # the renderer runs into it again
                open_gpu(self["device"])

        Thread(target=open_early, name="device").start()

    def open_device(self) -> Any:
        """Open it and say which it is; with a cluster, that is left to the workers."""
        if self["cluster"]:
            return self["device"]
        from splatrender.render.device.adapters import open_gpu

        gpu = open_gpu(self["device"])
        self.console.note(InfoNote(f"Rendering on {gpu.name}"))
        return gpu

    def planned(self, planner: "Callable[..., Plan]", **motion: Any) -> "tuple[Drawable, Plan]":
        """The scene and its shots, which `settings` then suits."""
        from splatrender.model.sampling import from_flags

        self.check()
        plan_for = partial(planner, viewpoint=self.viewpoint, time=self["time"], **motion)
        framed, elsewhere = self.source.for_framing() if self.is_framed else self.source, None
        if self.planning_pool:
            elsewhere = self.planning_pool.submit(framed, plan_for)
        elif framed is not self.source:
            elsewhere = _in_background(partial(plan_from, framed, plan_for))
        scene = self.scene()
        if self.output:
            self._get_ready(scene, self.output)
        if plan := elsewhere and elsewhere.result():
            plan = replace(plan, why_blank=lambda: plan_for(scene).why_blank())
        else:
            plan = plan_for(scene)
        self.inputs.add(plan.sources)
        self.settings = replace(self.settings, sampling=from_flags(plan.shots, **self._values(SAMPLING)))
        if plan.background and self.settings.background == "auto":
            self.settings = replace(self.settings, background=plan.background)
        self.console.note(*plan.notes)
        return scene, plan

    @property
    def is_framed(self) -> bool:
        """Whether the camera's place is left to us."""
        return not (self["eye"] or self["cameras"]) and self["view"] is None

    @cached_property
    def viewpoint(self) -> "Viewpoint":
        from splatrender.cameras import Viewpoint

        return Viewpoint(**self._values(option for option in (SIZE, *CAMERA) if option.name != "time"))

    @cached_property
    def settings(self) -> Settings:
        from splatrender.model.sampling import from_flags

        sampling = from_flags(**self._values(SAMPLING))
        return Settings(self["variant"] or "auto", self["rasterizer"], self["background"], sampling=sampling)

    @cached_property
    def source(self) -> "SceneSource":
        """The scene's files. They are chosen once, since a trainer may be adding to its folder."""
        from splatrender.cleaning import Cleaning
        from splatrender.formats import resolve

        crop = self.viewpoint.file.crop if self["cameras"] and self.viewpoint.file else None
        cleaning = Cleaning(**self._values(CLEANING), oriented_box=crop)
        return resolve(self["scene"], **self._values(LOADING), cleaning=cleaning)

    def scene(self) -> "Drawable":
        with self.timings.measure("load"):
            scene = self.source.load()
        self.inputs.add(scene.sources)
        self.console.note(*scene.notes)
        return scene

    def _get_ready(self, scene: "Drawable", output: Output) -> None:
        """Upload, compile and import the encoders in the background, while the shots are planned."""
        output.warm_up()
        if self["cluster"] or self["resume"] or self["explain"] or self.in_batch:
            return
        settings = output.completed(self.settings)

        def prepared() -> "Renderer":
            from splatrender.model.camera import Camera
            from splatrender.render.renderer import Renderer

            timings = self.timings if self["timings"] else None
            renderer = Renderer(scene, **vars(settings), device=self["device"], timings=timings)
            lens = {"size": self["size"], "projection": self["projection"] or "perspective"}
            with suppress(SplatError):  # the first frame runs into it again, unless only this camera does
                renderer.prepare(Camera.look_at((0, 0, -1), (0, 0, 0), **lens))
            return renderer

        self.renderer = _in_background(prepared)

    def _values(self, group: Iterable[Option]) -> dict[str, Any]:
        return {option.name: self[option.name] for option in group if option.name}


def _in_background(work: Callable[[], T]) -> Future[T]:
    pool = ThreadPoolExecutor(1, "request")
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future
