"""The one frame loop: shots in, files out, on this machine or on a cluster."""

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from splatrender.errors import InfoNote, UsageError
from splatrender.job.fingerprint import identify
from splatrender.model.drawable import Drawable
from splatrender.model.frame import Frame
from splatrender.model.shot import Shot
from splatrender.output import Output, files, preview
from splatrender.output.destination import Destination
from splatrender.output.writer import Writer
from splatrender.settings import Settings
from splatrender.timings import Timings

if TYPE_CHECKING:
    from splatrender.render.device.adapters import Gpu

_DEPTH_PROBES, _PROBE_SIDE = 8, 256


class FrameSource(Protocol):
    """A renderer, or a cluster of them."""

    def render_many(self, shots: Iterable[Shot]) -> Iterator[Frame]: ...


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that decides which files are written and what is in them."""

    scene: Drawable
    shots: Sequence[Shot]  # the whole sequence, whatever `frame_range` says
    settings: Settings  # its `pixel_format` and `depth` are taken from the output instead
    output: Output
    fps: float = 30.0
    inputs: tuple[Path, ...] = ()  # files that no output may replace, besides the scene's own sources
    frame_range: tuple[int | None, int | None] | None = None  # A:B, without B; None leaves an end open
    resume: bool = False
    load: Callable[[], Drawable] | None = None  # picklable; how a cluster's workers get the scene


def run(
    job: Job,
    *,
    device: "Gpu | int | str | None" = None,
    cluster: str | None = None,
    timings: Timings | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_note: Callable[[str], None] = lambda note: None,
) -> int:
    """Check the job, render it, write its files, and return how many frames were rendered.

    `cluster` is a Dask scheduler's address; with it, no adapter is opened here. `on_progress` is called
    with (0, total) once the checks have passed, and again after each frame. `on_note` gets lines for the
    user, among them the one that names the adapter. Both are called on this thread. On the main thread,
    SIGTERM cleans up as Ctrl-C does, and raises SystemExit(143).
    """
    settings = replace(
        job.settings, pixel_format=job.output.pixel_format, channels=("depth",) if job.output.depth else ()
    )
    chosen = _frame_numbers(job)
    destinations = _checked_destinations(job, settings, chosen)
    finished = set.intersection(*(place.finished(chosen) for place in destinations)) if job.resume else set()
    numbers = [number for number in chosen if number not in finished]
    if finished:
        on_note(f"Resuming: {len(finished):,} of {len(chosen):,} frames are written already")
    for place in destinations:
        for note in place.notes(chosen):
            on_note(note)
    if not numbers:
        return 0
    with ExitStack() as stack:
        stack.enter_context(_unwinding_on_termination())
        source = stack.enter_context(_frame_source(job, settings, device, cluster, timings, on_note))
        depth_range = None
        if any(target.is_preview for target in job.output.targets):
            depth_range = _depth_range(source, job.shots)
            on_note(InfoNote("Depth preview: pale yellow is {:g} away, violet {:g}".format(*depth_range)))
        for place in destinations:
            files.remove_leftovers(place.paths_of(chosen))
        size = job.shots[numbers[0]].camera.size
        writer = stack.enter_context(
            Writer(
                destinations,
                frames=len(numbers),
                size=size,
                fps=job.fps,
                depth_range=depth_range,
                timings=timings or Timings(),
            )
        )
        frames = source.render_many(job.shots[number] for number in numbers)
        on_progress(0, len(numbers))
        for done, number in enumerate(numbers, 1):
            writer.write(number, next(frames))  # not kept in a variable: one poster is enough to hold
            on_progress(done, len(numbers))
        next(frames, None)  # lets the source come to its own end
    for note in job.scene.later_notes:
        on_note(note)
    return len(numbers)


def _frame_numbers(job: Job) -> range:
    count = len(job.shots)
    start, stop = job.frame_range or (None, None)
    numbers = range(start or 0, count if stop is None else min(stop, count))
    if not numbers or numbers.start < 0:
        asked = ":".join("" if end is None else str(end) for end in (start, stop))
        raise UsageError(f"`frame_range` {asked} has no frames; A:B leaves out B, and the whole is 0:{count}")
    return numbers


def _checked_destinations(job: Job, settings: Settings, numbers: range) -> list[Destination]:
    output = job.output
    if output.transparent != (settings.background is None):
        raise UsageError("the output and the settings disagree on whether the background is transparent")
    sizes = {job.shots[number].camera.size for number in numbers}
    for target in output.targets:
        target.check_frames(sizes, len(numbers), job.fps)
        if job.resume and not target.is_sequence:
            raise UsageError(f"{target.path}: `resume` continues only a sequence, such as frames/%04d.png")
    view_names = [shot.camera.name for shot in job.shots]
    identity = cache(partial(identify, job.scene, job.shots, settings))
    destinations = [Destination(target, view_names, identity) for target in output.targets]
    paths = [*output.others, *(path for place in destinations for path in place.paths_of(numbers))]
    files.check_distinct(paths)
    files.check_replaceable(paths, (*job.scene.sources, *job.inputs))
    return destinations


@contextmanager
def _frame_source(
    job: Job,
    settings: Settings,
    device: "Gpu | int | str | None",
    cluster: str | None,
    timings: Timings | None,
    on_note: Callable[[str], None],
) -> Iterator[FrameSource]:
    if cluster is None:
        from splatrender.render.renderer import Renderer

        with Renderer(job.scene, **vars(settings), device=device, timings=timings) as renderer:
            on_note(InfoNote(f"Rendering on {renderer.gpu.name}"))
            yield renderer
    else:
        from splatrender.job.cluster import Assignment, Cluster

        if job.load is None or not isinstance(device, int | str | None):
            raise UsageError("a cluster needs the job's `load`, and its device as an index or a name")
        assignment = Assignment(job.load, Assignment.sizes_of(job.scene), settings, device)
        with closing(Cluster(cluster, assignment, on_note)) as workers:
            yield workers


def _depth_range(source: FrameSource, shots: Sequence[Shot]) -> tuple[float, float]:
    """From small renders spread over the whole sequence, so that every part of it finds the same range."""
    count = min(_DEPTH_PROBES, len(shots))
    probes = []
    for shot in (shots[index * (len(shots) - 1) // max(count - 1, 1)] for index in range(count)):
        scale = _PROBE_SIDE / max(shot.camera.size)
        width, height = (2 * math.ceil(side * scale / 2) for side in shot.camera.size)  # even, for video
        probes.append(Shot(shot.camera.resized((width, height)), shot.time))
    return preview.depth_range(frame.depth for frame in source.render_many(probes) if frame.depth is not None)


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Job schedulers stop a job with SIGTERM, which by default would leave drafts behind."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM):
        yield  # signals are not ours to handle here, or the program that calls us handles this one
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
