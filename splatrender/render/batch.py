"""What every stage works on: one region of the image, seen from several views at once."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from splatrender.model.sampling import Sample
from splatrender.render.device.shaders import Constants, Kernel, kernel
from splatrender.render.device.workspace import ARGUMENTS, Resource, Slice, Workspace
from splatrender.render.layouts import BATCH, VIEW, round_up
from splatrender.render.regions import CANVAS_PIXEL_BYTES, MAX_CELLS_ACROSS, TILE_SIDE, Region
from splatrender.render.upload import UploadedScene
from splatrender.render.views import lens_constants, packed_views

MAX_VIEWS = 16
PANORAMA_COST = 3  # its alpha takes about this many times the arithmetic
LONG_DISPATCH = 1 << 23  # splats


def record_bytes(layers: int) -> int:
    """The size of a `Record` in splat.wgsl."""
    return round_up(24 + 8 * layers, 16)


class Batch:
    """The buffers that stages hand to one another. Each holds the first view's elements, then the next's."""

    def __init__(
        self, space: Workspace, scene: UploadedScene, samples: Sequence[Sample], region: Region, depth: bool
    ) -> None:
        self.space, self.gpu, self.scene, self.region = space, space.gpu, scene, region
        self.views = len(samples)
        self.layers = scene.colour_layers + depth
        self.pixel_cost = self.layers * (
            PANORAMA_COST if samples[0].camera.projection == "equirectangular" else 1
        )
        self.record_bytes = record_bytes(self.layers)
        self.depths = self.per_splat("depths", 4)
        self.boxes = self.per_splat("boxes", 4)
        self.order = self.per_splat("order", 4)
        self.visible = space.buffer("visible", 4 * self.views)
        self._constants = {
            **scene.constants,
            **lens_constants(samples[0].camera),
            "MAX_VIEWS": MAX_VIEWS,
            "MAX_CELLS_ACROSS": MAX_CELLS_ACROSS,
            "TILE_SIDE": TILE_SIDE,
            "LAYERS": self.layers,
            "DEPTH": depth,
        }
        self._uniforms: dict[str, Any] = {
            "batch": space.buffer("batch", BATCH.size, ARGUMENTS),
            "views": space.buffer("views", MAX_VIEWS * VIEW.size, ARGUMENTS),
        }
        description = BATCH(
            image=samples[0].camera.size,
            corner=region.corner,
            region=region.size,
            canvas=region.canvas,
            cells=region.cells,
            log2_cell_side=region.cell_side.bit_length() - 1,
            views=self.views,
            layers=self.layers,
            splats=scene.count,
            low_pass=scene.low_pass,
        )
        space.write(self._uniforms["batch"], description)
        space.write(self._uniforms["views"], packed_views(samples, scene.origin).tobytes())

    @property
    def canvas(self) -> Slice:
        pixels = self.views * self.layers * self.region.canvas_pixels
        return self.space.buffer("canvas", pixels * CANVAS_PIXEL_BYTES)

    def per_splat(self, name: str, size: int) -> Slice:
        return self.space.buffer(name, self.views * max(self.scene.count, 1) * size)

    def pause_if_long(self) -> None:
        """After a pass over the splats: give a huge scene's passes a submission each, for the watchdog."""
        if self.scene.count > LONG_DISPATCH:
            self.space.submit()

    def dispatch(
        self, stage: str, name: str, groups: tuple[int, ...], constants: Constants, /, **resources: Resource
    ) -> None:
        """Run the entry point `name`, with `resources` bound by their names in its WGSL file."""
        resources |= self._uniforms
        self.space.dispatch(stage, self._kernel(name, constants, resources), groups, resources)

    def draw(
        self, stage: str, name: str, vertices: int, target: Any, attachment: Any, /, **resources: Resource
    ) -> None:
        resources |= self._uniforms
        self.space.draw(stage, self._kernel(name, {}, resources, target), vertices, resources, attachment)

    def _kernel(
        self, name: str, constants: Constants, resources: dict[str, Resource], target: Any = None
    ) -> Future[Kernel]:
        return kernel(self.gpu, name, tuple(resources), {**self._constants, **constants}, target)
