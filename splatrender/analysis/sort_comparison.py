"""Time the sort variants against each other, and check that they agree."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from splatrender.model.drawable import Drawable
from splatrender.model.shot import Shot
from splatrender.render.device.adapters import Gpu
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


@dataclass
class _Trial:
    """One variant's times so far, and whether it has agreed with the baseline."""

    settings: Settings
    sort_ms: list[float] = field(default_factory=list)
    frame_ms: list[float] = field(default_factory=list)
    same_order: bool = True
    same_pixels: bool = True

    def draw(self, renderer: Renderer, timings: Timings, shot: Shot) -> tuple[np.ndarray, np.ndarray]:
        """The order and the pixels."""
        renderer.settings = self.settings
        order = renderer.order(shot.camera, shot.time)
        sorting, start = timings.seconds["sort"], perf_counter()
        frame = renderer.render(shot.camera, shot.time)
        self.frame_ms.append(1e3 * (perf_counter() - start))
        self.sort_ms.append(1e3 * (timings.seconds["sort"] - sorting))
        return order, frame.pixels

    def result(self, baseline: "_Trial") -> Result:
        median, p95 = (ms or None for ms in np.percentile(self.sort_ms, [50, 95]).tolist())
        return Result(
            self.settings.variant,
            median,
            p95,
            float(np.median(self.frame_ms)),
            median and float(np.median(baseline.sort_ms)) / median,
            self.same_order,
            self.same_pixels,
            self.same_order and self.same_pixels,
        )


def compare_variants(
    scene: Drawable,
    shots: Sequence[Shot],
    variants: Iterable[Variant],
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    device: Gpu | int | str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """The variants take turns at each shot, so that a change in the machine's load falls on them all."""
    timings, visible = Timings(), []
    with Renderer(scene, device=device, timings=timings) as renderer:
        chosen = []
        for name in (BASELINE, *variants):
            renderer.settings = replace(settings, variant=name)
            renderer.render(shots[0].camera, shots[0].time)  # to warm up
            chosen.append(renderer.settings)
        baseline, *others = trials = list(map(_Trial, dict.fromkeys(chosen)))
        for done, shot in enumerate(shots, 1):
            order, pixels = baseline.draw(renderer, timings, shot)
            visible.append(len(order))
            for other in others:
                their_order, their_pixels = other.draw(renderer, timings, shot)
                other.same_order &= np.array_equal(order, their_order)
                other.same_pixels &= np.array_equal(pixels, their_pixels)
            on_progress(done, len(shots))
    results = [trial.result(baseline) for trial in trials]
    return Report(renderer.gpu.name, len(shots), int(np.median(visible)), results)
