"""Shots to frames."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple, Self

import numpy as np

from splatrender.errors import UsageError
from splatrender.model import sampling as sampler
from splatrender.model.camera import Camera
from splatrender.model.drawable import Drawable
from splatrender.model.explanation import Explanation
from splatrender.model.frame import Frame
from splatrender.model.scene import Scene
from splatrender.model.shot import Shot
from splatrender.parallel import CORES
from splatrender.render import channels as layers
from splatrender.render.batch import Host, Pass
from splatrender.render.device.adapters import Gpu, open_gpu
from splatrender.render.device.failures import device_errors
from splatrender.render.device.workspace import Waiting
from splatrender.render.packed_views import Lens, View
from splatrender.render.pipeline import Pipeline
from splatrender.render.readback import Frames
from splatrender.render.regions import CANVAS_PIXEL_BYTES, Region, regions
from splatrender.render.scheduler import FrameScheduler, Task
from splatrender.render.upload import Upload
from splatrender.settings import Background, Channel, PixelFormat, Rasterizer, Sampling, Settings, Variant
from splatrender.timings import Timings


class _Kind(NamedTuple):
    """What frames must have in common to be drawn together."""

    settings: Settings
    scenes: tuple[Scene, ...]
    lens: Lens
    holdout: bool


class _Recipe(NamedTuple):
    kind: _Kind
    channels: list[layers.Channel]
    passes: list[Pass]


class Renderer:
    """Draws one scene. Close it, or use it as a context manager, to free the device's memory.

    `background` is RGB from 0 to 1, None for transparent, or by default what the scene was trained on.
    `depth=True` is short for `channels=["depth"]`. `device` is an adapter's index or part of its name. The
    time of each stage is added to `timings`. The scene's arrays are copied when it is first drawn.
    """

    # With slots, `renderer.background = ...` is an error, not an attribute that nothing reads.
    __slots__ = (
        "__weakref__",
        "_gpu",
        "_host",
        "_preparing",
        "_recipe",
        "_scheduler",
        "_settings",
        "_uploads",
        "scene",
    )

    def __init__(
        self,
        scene: Drawable,
        *,
        variant: Variant = "auto",
        rasterizer: Rasterizer = "auto",
        background: Background = "auto",
        pixel_format: PixelFormat = "uint8",
        depth: bool = False,
        channels: Iterable[Channel] = (),
        sampling: Sampling = Sampling(),  # noqa: B008 (it is frozen)
        device: Gpu | int | str | None = None,
        timings: Timings | None = None,
    ) -> None:
        if not hasattr(scene, "instances"):
            raise UsageError(
                f"a Renderer draws a Scene, a Timeline or a Stage, not {type(scene).__name__}; see `load`"
            )
        asked = Settings(variant, rasterizer, background, pixel_format, channels, sampling)  # type: ignore[arg-type]
        self.scene = scene
        self._gpu = open_gpu(device)
        self.settings = replace(asked, channels=(*asked.channels, "depth")) if depth else asked
        self._host = Host(ThreadPoolExecutor(min(CORES, 16) + 1, "render"), timings or Timings())
        self._scheduler = FrameScheduler(self._gpu, self._host, timings)
        self._uploads: dict[Scene, Upload] = {}
        self._recipe: _Recipe | None = None
        self._preparing: Future[None] | None = None

    @property
    def gpu(self) -> Gpu:
        return self._gpu

    @property
    def settings(self) -> Settings:
        """Assign new ones to change the frames that follow, with no new upload."""
        return self._settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        sampler.count(settings.sampling)
        self._settings = settings.chosen_for(self.scene.background, self._gpu.tuning.host_sort)

    def render(self, camera: Camera | Shot, time: float = 0.0) -> Frame:
        [frame] = self.render_many([camera if isinstance(camera, Shot) else Shot(camera, time)])
        return frame

    def render_many(self, shots: Iterable[Shot | Camera]) -> Iterator[Frame]:
        """A frame for each shot. Only a few batches are drawn ahead, so `shots` may be endless."""
        return self._scheduler.frames(self._tasks(shots, fetch=True))

    def rehearse(self, shots: Iterable[Shot | Camera]) -> None:
        """Draw the shots to the end, but leave the frames on the device. For measuring."""
        list(self._scheduler.frames(self._tasks(shots, fetch=False)))

    def prepare(self, camera: Camera, time: float = 0.0) -> None:
        """Start uploading, and compiling for cameras of this size and lens, in the background."""
        task = next(self._tasks([Shot(camera, time)], fetch=True))

        def link(pipeline: Pipeline) -> Waiting[None]:
            pipeline.prepare(task.passes[0], task.views[:1])
            yield

        self._preparing = self._host.threads.submit(self._scheduler.run, link)

    def order(self, camera: Camera, time: float = 0.0) -> np.ndarray:
        """The indices of the visible splats, nearest first, as this renderer's variant sorts them."""
        rows, _, _ = self._inspect(Shot(camera, time), None)
        return rows

    def explain(self, camera: Camera, pixel: tuple[int, int], time: float = 0.0) -> Explanation:
        """The splats behind one pixel, as one sample of it sees them."""
        if not all(0 <= at < side for at, side in zip(pixel, camera.size, strict=True)):
            width, height = camera.size
            raise UsageError(
                f"pixel {pixel[0]},{pixel[1]} is outside the image; use 0,0 to {width - 1},{height - 1}"
            )
        indices, probes, scenes = self._inspect(Shot(camera, time), (int(pixel[0]), int(pixel[1])))
        hits = probes["alpha"] > 0
        rows = np.concatenate([np.arange(len(each)) if each.rows is None else each.rows for each in scenes])
        depths, opacities, alphas, colours = (
            probes[field][hits].astype(float) for field in ("depth", "opacity", "alpha", "colour")
        )
        assert not isinstance(self.settings.background, str)
        return Explanation(rows[indices[hits]], depths, opacities, alphas, colours, self.settings.background)

    def close(self) -> None:
        self._host.threads.shutdown(cancel_futures=True)
        self._scheduler.close()
        self._uploads, self._recipe = {}, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _inspect(
        self, shot: Shot, pixel: tuple[int, int] | None
    ) -> tuple[np.ndarray, np.ndarray, Sequence[Scene]]:
        kind, [view] = self._views_of(shot, replace(self.settings, sampling=Sampling(), rasterizer="tiles"))
        region = Region(pixel, (1, 1)) if pixel else Region((0, 0), kind.lens.size)
        colour = layers.Layout([layers.COLOUR])
        work = replace(self._recipe_for(kind).passes[0], layout=colour, region=region, keeps_rows=True)
        return *self._scheduler.run(lambda pipeline: pipeline.inspect(work, view, bool(pixel))), kind.scenes

    def _tasks(self, shots: Iterable[Shot | Camera], fetch: bool) -> Iterator[Task]:
        """Runs of shots that can share a batch or, where frames are averages, the samples of one shot."""
        frames = (
            self._views_of(each if isinstance(each, Shot) else Shot(each), self.settings) for each in shots
        )
        for kind, alike in groupby(frames, lambda frame: frame[0]):
            _, channels, passes = self._recipe_for(kind)
            size, tuning = kind.lens.size, self._gpu.tuning
            frame_bytes = size[0] * size[1] * CANVAS_PIXEL_BYTES * sum(channel.layers for channel in channels)
            most = (
                1
                if passes[0].samples > 1
                else max(min(tuning.max_views, tuning.batch_bytes // frame_bytes), 1)
            )
            while run := [views for _, views in islice(alike, most)]:
                blank = partial(Frames, len(run), size, kind.settings, channels) if fetch else None
                yield Task(passes, list(chain(*run)), blank)

    def _views_of(self, shot: Shot, settings: Settings) -> tuple[_Kind, list[View]]:
        """They are copies, so the caller may edit its camera and holdout for the next shot."""
        self._scheduler.check_usable()
        holdout = None
        if shot.holdout is not None:  # 0 and NaN hide nothing
            holdout = np.where(shot.holdout > 0, np.minimum(shot.holdout, 1e38), 1e38).astype(np.float32)
        views = [
            View(sample, number, self.scene.instances(sample.time, shot.time, sample.poses), holdout)
            for number, sample in enumerate(sampler.samples(shot, settings.sampling))
        ]
        scenes = tuple(instance.scene for instance in views[0].instances)
        return _Kind(settings, scenes, Lens.of(shot.camera), holdout is not None), views

    def _recipe_for(self, kind: _Kind) -> _Recipe:
        """The passes that draw this kind of frame. Its scenes are uploaded, and any others let go."""
        if self._preparing:
            wait([self._preparing])  # if it failed, the frame runs into the same error
            self._preparing = None
        if (last := self._recipe) and last.kind == kind:
            return last
        settings, scenes, lens, holdout = kind
        if settings.pixel_format == "yuv420" and (lens.size[0] % 2 or lens.size[1] % 2):
            raise UsageError(f"yuv420 needs an even size, not {lens.size[0]}x{lens.size[1]}")
        with device_errors(self._gpu.name):
            self._uploads = known = {
                scene: self._uploads.get(scene) or Upload(self._gpu, scene, *self._host)
                for scene in dict.fromkeys(scenes)
            }
        uploads, tuning = tuple(map(known.__getitem__, scenes)), self._gpu.tuning
        channels = layers.channels_of(settings, uploads)
        passes = [
            Pass(tuning, settings, uploads, lens, holdout, layout, region)
            for layout in layers.passes(channels)
            for region in regions(tuning, lens.size, len(layout.sources))
        ]
        self._recipe = recipe = _Recipe(kind, channels, passes)
        return recipe
