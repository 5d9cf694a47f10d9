"""One command's options, as the library's objects."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from splatrender.cli.console import Console
from splatrender.cli.groups import Option
from splatrender.cli.options.camera import CAMERA
from splatrender.cli.options.output import SIZE
from splatrender.cli.options.rendering import SAMPLING
from splatrender.cli.options.scene import CLEANING, LOADING
from splatrender.errors import SplatError
from splatrender.settings import Settings
from splatrender.timings import Timings

if TYPE_CHECKING:
    from splatrender.cameras import Plan
    from splatrender.model.drawable import Drawable


class Request:
    """An option that the command does not have reads as None."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        self.console = Console(bool(self["quiet"]))
        self.timings = Timings()

    def __getitem__(self, name: str) -> Any:
        return self._given.get(name)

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

    def planned(self, planner: "Callable[..., Plan]", **motion: Any) -> "tuple[Drawable, Plan]":
        from splatrender.cameras import Viewpoint

        camera = self._values([SIZE, *CAMERA])
        time = camera.pop("time")
        viewpoint, _ = Viewpoint(**camera), self.settings  # a wrong option is told before a long load
        scene = self.scene()
        plan = planner(scene, viewpoint, time=time, **motion)
        self.console.note(*plan.notes)
        return scene, plan

    @cached_property
    def settings(self) -> Settings:
        from splatrender.model.sampling import from_flags

        sampling = from_flags(**self._values(SAMPLING))
        return Settings(self["variant"] or "auto", self["rasterizer"], self["background"], sampling=sampling)

    def loader(self, anywhere: bool = False) -> "Callable[[], Drawable]":
        """What loads the scene: here or, with an absolute path, `anywhere`."""
        from splatrender.cleaning import Cleaning
        from splatrender.formats import load

        name = str(Path(self["scene"]).absolute()) if anywhere and self["scene"] != "demo" else self["scene"]
        return partial(load, name, **self._values(LOADING), cleaning=Cleaning(**self._values(CLEANING)))

    def scene(self) -> "Drawable":
        with self.timings.measure("load"):
            scene = self.loader()()
        self.console.note(*scene.notes)
        return scene

    def _values(self, group: Iterable[Option]) -> dict[str, Any]:
        return {option.name: self[option.name] for option in group if option.name}
