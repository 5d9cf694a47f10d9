"""Time the sort variants against each other, and check that they agree."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from splatrender.model.scene import Scene
from splatrender.model.shot import Shot
from splatrender.model.timeline import Timeline
from splatrender.render.device.adapters import Gpu, open_gpu
from splatrender.render.renderer import Renderer
from splatrender.settings import Settings, Variant
from splatrender.timings import Timings

BASELINE: Variant = "comparison"


@dataclass(frozen=True)
class Result:
    """Times are medians, in milliseconds. Those of `gpu` are None on a device without timestamps."""

    variant: str
    sort_ms: float | None
    sort_p95_ms: float | None
    frame_ms: float  # one frame alone, from the call to the pixels in NumPy
    speedup: float | None  # the baseline's sort time over this one's
    same_order: bool
    same_pixels: bool
    identical: bool


@dataclass(frozen=True)
class Report:
    adapter: str
    frames: int
    visible_splats: int  # the median over the frames
    variants: list[Result]


class _Contestant:
    def __init__(self, scene: Scene | Timeline, settings: Settings, gpu: Gpu) -> None:
        self._timings = Timings()
        self.renderer = Renderer(scene, **vars(settings), device=gpu, timings=self._timings)
        self.sort_ms: list[float] = []
        self.frame_ms: list[float] = []
        self.same_order = self.same_pixels = True

    def draw(self, shot: Shot) -> tuple[np.ndarray, np.ndarray]:
        """The order and the pixels."""
        order = self.renderer.order(shot.camera, shot.time)
        sorting, start = self._timings.seconds["sort"], perf_counter()
        frame = self.renderer.render(shot.camera, shot.time)
        self.frame_ms.append(1e3 * (perf_counter() - start))
        self.sort_ms.append(1e3 * (self._timings.seconds["sort"] - sorting))
        return order, frame.pixels

    def result(self, baseline: "_Contestant") -> Result:
        median, p95 = (ms or None for ms in np.percentile(self.sort_ms, [50, 95]).tolist())
        return Result(
            self.renderer.settings.variant,
            median,
            p95,
            float(np.median(self.frame_ms)),
            median and float(np.median(baseline.sort_ms)) / median,
            self.same_order,
            self.same_pixels,
            self.same_order and self.same_pixels,
        )


def compare_variants(
    scene: Scene | Timeline,
    shots: Sequence[Shot],
    variants: Iterable[Variant],
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    device: Gpu | int | str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """The variants take turns at each shot, so that a change in the machine's load falls on them all."""
    gpu = open_gpu(device)
    chosen = dict.fromkeys(
        replace(settings, variant=name).chosen_for(scene.background, gpu.software)
        for name in (BASELINE, *variants)
    )
    visible = []
    with ExitStack() as stack:
        baseline, *others = everyone = [_Contestant(scene, each, gpu) for each in chosen]
        for contestant in everyone:
            stack.enter_context(contestant.renderer).render(shots[0].camera, shots[0].time)
        for done, shot in enumerate(shots, 1):
            order, pixels = baseline.draw(shot)
            visible.append(len(order))
            for other in others:
                their_order, their_pixels = other.draw(shot)
                other.same_order &= np.array_equal(order, their_order)
                other.same_pixels &= np.array_equal(pixels, their_pixels)
            on_progress(done, len(shots))
    return Report(gpu.name, len(shots), int(np.median(visible)), [each.result(baseline) for each in everyone])
