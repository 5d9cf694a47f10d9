"""Run the stages, one batch after another."""

from collections.abc import Sequence

import numpy as np

from splatrender.model.frame import Frame
from splatrender.model.sampling import Sample
from splatrender.render.batch import MAX_VIEWS, Batch, record_bytes
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.workspace import Workspace
from splatrender.render.regions import CANVAS_PIXEL_BYTES, Region, regions
from splatrender.render.stages.bin import load_of
from splatrender.render.stages.explain import probe
from splatrender.render.stages.project import project
from splatrender.render.stages.rasterize import Rasterizer
from splatrender.render.stages.resolve import Resolver
from splatrender.render.stages.sort import Sorter
from splatrender.render.upload import UploadedScene
from splatrender.settings import Settings


def views_per_batch(gpu: Gpu, scene: UploadedScene, size: tuple[int, int], settings: Settings) -> int:
    layers = scene.colour_layers + bool(settings.channels)
    region, *others = regions(gpu, size, layers)
    if others:
        return 1
    records, canvas = scene.count * record_bytes(layers), region.canvas_pixels * layers * CANVAS_PIXEL_BYTES
    # Beside its record, a splat has a depth, a box, a place in the order, two pairs and a few list entries.
    everything = records + scene.count * 40 + canvas * 3 // 2
    return max(min(MAX_VIEWS, gpu.batch_bytes // everything, gpu.binding_bytes // max(records, canvas)), 1)


class Painter:
    """Draws on one thread, with buffers of its own. Several painters keep the device busy between them."""

    def __init__(self, space: Workspace, settings: Settings) -> None:
        self.space, self.settings = space, settings
        self._sorter = Sorter(space, settings.variant)
        self._rasterizer = Rasterizer(settings.rasterizer == "quads")
        self._resolver = Resolver(settings)
        self._scene: UploadedScene | None = None

    def paint(self, scene: UploadedScene, samples: Sequence[Sample], fetch: bool) -> list[Frame]:
        """A frame for each sample or, where frames are averages, one of them all."""
        if scene is not self._scene:
            self._scene = scene
            self.space.forget_bindings()
        size, resolver = samples[0].camera.size, self._resolver
        frames = [resolver.blank(size) for _ in range(len(samples) // resolver.samples if fetch else 0)]
        gpu, layers = self.space.gpu, scene.colour_layers + bool(self.settings.channels)
        at_once = (
            self.settings.rasterizer == "tiles" and scene.count * record_bytes(layers) <= gpu.binding_bytes
        )
        for region in regions(gpu, size, layers):
            if not (at_once and self._paint_region(scene, samples, region, frames, at_once=True)):
                self._paint_region(scene, samples, region, frames, at_once=False)
        return frames

    def order(self, scene: UploadedScene, sample: Sample) -> np.ndarray:
        """The visible splats, nearest first."""
        batch = Batch(self.space, scene, [sample], Region((0, 0), sample.camera.size), depth=False)
        project(batch)
        visible = self._sort_and_count(batch)
        with self.space.read(batch.order) as (order,):
            return order.view(np.uint32)[:visible].copy()

    def probe(
        self, scene: UploadedScene, sample: Sample, pixel: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        return probe(Batch(self.space, scene, [sample], Region(pixel, (1, 1)), depth=False))

    def _paint_region(
        self,
        scene: UploadedScene,
        samples: Sequence[Sample],
        region: Region,
        frames: list[Frame],
        at_once: bool,
    ) -> bool:
        """Several views at once, which fails if they prove too much, or else one view at a time, in steps.

        Only a lone view is ever split, so a frame's bytes do not depend on the frames around it.
        """
        resolver = self._resolver
        room = views_per_batch(self.space.gpu, scene, samples[0].camera.size, self.settings)
        step = min(room, self._rasterizer.views) if at_once else 1
        for first in range(0, len(samples), step):
            batch = Batch(
                self.space, scene, samples[first : first + step], region, bool(self.settings.channels)
            )
            project(batch)
            if at_once:
                self._sorter.sort(batch)
                reports = [self._sorter.report, *self._rasterizer.at_once(batch)]
            else:
                self._rasterizer.in_steps(batch, self._sort_and_count(batch))
                reports = []

            if resolver.samples == 1:
                outputs, targets = resolver.resolve(batch), frames[first : first + step]
            else:
                resolver.accumulate(batch, first)
                outputs, targets = (
                    (resolver.resolve(batch), frames) if first + step >= len(samples) else ([], [])
                )

            with self.space.read(*reports, *(outputs if targets else [])) as data:
                if at_once and not self._confirm(batch, *data[: len(reports)]):
                    return False
                if targets:
                    with self.space.measure("readback"):
                        resolver.paste(targets, region, data[len(reports) :])
        return True

    def _confirm(self, batch: Batch, sort_report: np.ndarray, *bin_reports: np.ndarray) -> bool:
        return self._sorter.confirm(sort_report) and self._rasterizer.confirm(
            batch, load_of(batch, *bin_reports)
        )

    def _sort_and_count(self, batch: Batch) -> int:
        """Sort, wait, and return how many splats the one view sees."""
        while True:
            self._sorter.sort(batch)
            with self.space.read(self._sorter.report, batch.visible) as (report, visible):
                if self._sorter.confirm(report):
                    return visible.view(np.uint32).item()
