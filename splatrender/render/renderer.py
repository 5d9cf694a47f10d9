"""Shots to frames."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Self

import numpy as np

from splatrender.errors import UsageError
from splatrender.model.camera import Camera
from splatrender.model.explanation import Explanation
from splatrender.model.frame import Frame
from splatrender.model.sampling import Sample, count, samples
from splatrender.model.scene import Scene
from splatrender.model.shot import Shot
from splatrender.model.timeline import Timeline
from splatrender.render.device.adapters import Gpu, open_gpu
from splatrender.render.device.failures import explained
from splatrender.render.pipeline import views_per_batch
from splatrender.render.scheduler import Crew, Task
from splatrender.render.upload import UploadedScene
from splatrender.render.views import is_distorted
from splatrender.settings import Background, Channel, PixelFormat, Rasterizer, Sampling, Settings, Variant
from splatrender.timings import Timings


class Renderer:
    """Draws one scene. Close it, or use it as a context manager, to free the device's memory.

    `background` is RGB from 0 to 1, None for transparent, or by default what the scene was trained on.
    `device` is an adapter's index or part of its name. The time of each stage is added to `timings`.
    """

    def __init__(
        self,
        scene: Scene | Timeline,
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
        channels = (*channels, "depth") if depth else tuple(channels)
        settings = Settings(variant, rasterizer, background, pixel_format, channels, sampling)
        self.scene = scene
        self.gpu = open_gpu(device)
        self.settings = settings.chosen_for(scene.background, self.gpu.software)
        self._timings = timings
        self._samples = count(sampling)
        self._uploaded: UploadedScene | None = None
        self._crew = Crew(self.gpu, self.settings, timings)

    def render(self, camera: Camera, time: float = 0.0) -> Frame:
        [frame] = self.render_many([Shot(camera, time)])
        return frame

    def render_many(self, shots: Iterable[Shot | Camera]) -> Iterator[Frame]:
        """A frame for each shot. Only a few batches are drawn ahead, so `shots` may be endless."""
        return self._crew.frames(self._tasks(shots), fetch=True)

    def rehearse(self, shots: Iterable[Shot]) -> None:
        """Draw the shots to the end, but leave the frames on the device. For measuring."""
        list(self._crew.frames(self._tasks(shots), fetch=False))

    def order(self, camera: Camera, time: float = 0.0) -> np.ndarray:
        """The indices of the visible splats, nearest first, as this renderer's variant sorts them."""
        scene, time = self._locate(time)
        with self._crew.painter() as painter:
            return painter.order(self._upload(scene), Sample(camera, time))

    def explain(self, camera: Camera, pixel: tuple[int, int], time: float = 0.0) -> Explanation:
        """The splats behind one pixel, as one sample of it sees them."""
        if not all(0 <= at < side for at, side in zip(pixel, camera.size, strict=True)):
            width, height = camera.size
            raise UsageError(
                f"pixel {pixel[0]},{pixel[1]} is outside the image; use 0,0 to {width - 1},{height - 1}"
            )
        scene, time = self._locate(time)
        with self._crew.painter() as painter:
            indices, probes = painter.probe(self._upload(scene), Sample(camera, time), pixel)
        rows = indices if scene.rows is None else scene.rows[indices]
        depths, opacities, alphas, colours = (
            probes[field].astype(float) for field in ("depth", "opacity", "alpha", "colour")
        )
        assert not isinstance(self.settings.background, str)
        return Explanation(rows, depths, opacities, alphas, colours, self.settings.background)

    def close(self) -> None:
        self._crew.close()
        self._uploaded = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tasks(self, shots: Iterable[Shot | Camera]) -> Iterator[Task]:
        """Runs of shots that can share a batch or, where frames are averages, the samples of one shot."""

        def kind(shot: Shot) -> tuple:
            camera = shot.camera
            return self._locate(shot.time)[0], camera.size, camera.projection, is_distorted(camera)

        as_shots = (Shot(shot) if isinstance(shot, Camera) else shot for shot in shots)
        for (scene, size, *_), alike in groupby(as_shots, kind):
            if self.settings.pixel_format == "yuv420" and (size[0] % 2 or size[1] % 2):
                raise UsageError(f"yuv420 needs an even size, not {size[0]}x{size[1]}")
            uploaded = self._upload(scene)
            most = 1 if self._samples > 1 else views_per_batch(self.gpu, uploaded, size, self.settings)
            while run := list(islice(alike, most)):
                yield uploaded, [sample for shot in run for sample in self._samples_of(shot, scene)]

    def _samples_of(self, shot: Shot, scene: Scene) -> list[Sample]:
        found = samples(shot, self.settings.sampling)
        if not isinstance(self.scene, Timeline):
            return found
        # A shutter that is open across a join stays in the shot's own scene.
        _, time = self.scene.locate(shot.time)
        pace = self.scene.clip.frames * scene.clip.end / scene.clip.frames if scene.clip else 0
        return [sample._replace(time=time + pace * (sample.time - shot.time)) for sample in found]

    def _locate(self, time: float) -> tuple[Scene, float]:
        if not np.isfinite(time):
            raise UsageError(f"the time must be a finite number, not {time}")
        if not isinstance(self.scene, Timeline):
            return self.scene, time
        index, time = self.scene.locate(time)
        return self.scene.scene(index), time

    def _upload(self, scene: Scene) -> UploadedScene:
        key = scene, self.gpu.binding_bytes
        with explained(self.gpu.name):
            uploaded = self.gpu.uploads.get(key) or UploadedScene(self.gpu, scene, self._timings or Timings())
        self._uploaded = self.gpu.uploads[key] = uploaded
        return uploaded
