"""The one frame loop: shots in, files out, on this machine or on a cluster."""

import math
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from splatrender.errors import InfoNote, UsageError
from splatrender.job.fingerprint import identify
from splatrender.job.holdout import Holdout
from splatrender.job.migration import migrate
from splatrender.model.camera import Camera, Size
from splatrender.model.drawable import Drawable
from splatrender.model.frame import Frame
from splatrender.model.shot import Shot
from splatrender.output import Output, files, preview
from splatrender.output.destination import Destination
from splatrender.output.picture import Picture, as_floats
from splatrender.output.writer import Writer
from splatrender.settings import Colour, Settings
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
    settings: Settings  # its `pixel_format` and `channels` are taken from the output instead
    output: Output
    fps: float = 30.0
    inputs: tuple[Path, ...] = ()  # files that no output may replace, besides the scene's own sources
    frame_range: tuple[int | None, int | None] | None = None  # A:B, without B; None leaves an end open
    resume: bool = False
    load: Callable[[], Drawable] | None = None  # picklable; how a cluster's workers get the scene
    holdout: Path | None = None  # an EXR or NPY of depths, or the pattern of a sequence of them
    why_blank: Callable[[], str] = lambda: "check the cameras, the time and the background"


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
    settings = replace(job.settings, pixel_format=job.output.pixel_format, channels=job.output.channels)
    chosen = _frame_numbers(job)
    cameras = (shot.camera for shot in job.shots)
    view_names, sizes = zip(*((camera.name, camera.size) for camera in cameras), strict=True)
    _check_targets(job, {sizes[number] for number in chosen}, len(chosen))
    holdout = Holdout(job.holdout, view_names, job.output.start_frame) if job.holdout else None
    if holdout:
        holdout.check(chosen)
    destinations = _destinations(job, settings, chosen, view_names, holdout.paths if holdout else [])
    for place in destinations:
        if place.other_job == "version":
            note = migrate(place, job.scene, job.shots, settings, bool(holdout))
            if note and job.resume:
                on_note(note)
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
        depth_range = Picture.depth_range
        if any(target.is_depth_preview for target in job.output.targets):
            depth_range = _depth_range(source, job.shots)
            on_note(InfoNote("Depth preview: pale yellow is {:g} away, violet {:g}".format(*depth_range)))
        for place in destinations:
            files.remove_leftovers(place.paths_of(chosen))
        first = job.shots[numbers[0]].camera
        writer = stack.enter_context(
            Writer(
                destinations,
                frames=len(numbers),
                size=first.size,
                fps=job.fps,
                panorama=first.projection == "equirectangular",
                depth_range=depth_range,
                timings=timings,
            )
        )
        cameras_in_flight: deque[Camera] = deque()

        def shot(number: int) -> Shot:
            cameras_in_flight.append((found := job.shots[number]).camera)
            return holdout.attached(number, found) if holdout else found

        background = job.scene.background if isinstance(settings.background, str) else settings.background
        blank = not finished
        frames = source.render_many(map(shot, numbers))
        on_progress(0, len(numbers))
        for done, number in enumerate(numbers, 1):
            frame = next(frames)
            blank = blank and _is_blank(frame.pixels, background)
            writer.write(number, frame, cameras_in_flight.popleft())
            del frame  # one poster is enough to hold
            on_progress(done, len(numbers))
        next(frames, None)  # lets the source come to its own end
    for note in (*job.scene.later_notes, *writer.notes):
        on_note(note)
    if blank:
        cause = "the `holdout` may hide it all, or " * bool(holdout) + job.why_blank()
        on_note(f"nothing shows in {'any frame' if len(numbers) > 1 else 'the picture'}: {cause}")
    return len(numbers)


def _frame_numbers(job: Job) -> range:
    """Which of the shots to draw. The range is given as the files are numbered."""
    first = job.output.start_frame
    end = first + len(job.shots)
    start, stop = job.frame_range or (None, None)
    numbers = range(0 if start is None else start - first, (end if stop is None else min(stop, end)) - first)
    if not numbers or numbers.start < 0:
        asked = ":".join("" if each is None else str(each) for each in (start, stop))
        raise UsageError(
            f"`frame_range` {asked} is outside the frames; A:B leaves out B, and the whole is {first}:{end}"
        )
    return numbers


def _check_targets(job: Job, sizes: set[Size], frames: int) -> None:
    if job.output.transparent != (job.settings.background is None):
        raise UsageError("the output and the settings disagree on whether the background is transparent")
    for target in job.output.targets:
        target.check_frames(sizes, frames, job.fps)
        if job.resume and not target.is_sequence:
            raise UsageError(f"{target.path}: `resume` continues only a sequence, such as frames/%04d.png")


def _destinations(
    job: Job, settings: Settings, numbers: range, view_names: Sequence[str], holdouts: Sequence[Path]
) -> list[Destination]:
    identity = cache(partial(identify, job.scene, job.shots, settings, holdouts))
    destinations = [Destination(target, view_names, identity) for target in job.output.targets]
    paths = [*job.output.others, *(path for place in destinations for path in place.paths_of(numbers))]
    files.check_distinct(paths)
    files.check_replaceable(paths, {*job.scene.sources, *job.inputs, *holdouts})
    return destinations


def _is_blank(pixels: np.ndarray, background: Colour | None) -> bool:
    """Whether the picture is the background alone, to within a level of 8 bits."""
    if pixels.ndim == 2:  # yuv420
        assert background
        luma = np.dot(background, (0.2126, 0.7152, 0.0722))
        blue, red = (background[2] - luma) / 1.8556, (background[0] - luma) / 1.5748
        flat, count = pixels.ravel(), pixels.size // 6
        planes = list(np.split(flat, [4 * count, 5 * count]))
        levels = [(16 + 219 * luma) / 255, (128 + 224 * blue) / 255, (128 + 224 * red) / 255]
    else:
        planes = [pixels[:, :, channel] for channel in (range(3) if background else [3])]
        levels = list(background or [0])
    # The middle of a picture nearly always shows something, so it is looked at first.
    return all(
        abs(as_floats(np.array([part.min(), part.max()])) - level).max() < 1 / 255
        for plane, level in zip(planes, levels, strict=True)
        for part in (plane[len(plane) // 2], plane)
    )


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
            if device is not renderer.gpu:  # whoever opened it knows
                on_note(InfoNote(f"Rendering on {renderer.gpu.name}"))
            yield renderer
    else:
        from splatrender.job.cluster import Assignment, Cluster

        if job.load is None or not isinstance(device, int | str | None):
            raise UsageError("a cluster needs the job's `load`, and its device as an index or a name")
        assignment = Assignment(job.load, job.scene.fingerprint(), settings, device)
        with closing(Cluster(cluster, assignment, on_note)) as workers:
            yield workers


def _depth_range(source: FrameSource, shots: Sequence[Shot]) -> tuple[float, float]:
    """From small renders spread over the whole sequence, so that every part of it finds the same range."""
    count = min(_DEPTH_PROBES, len(shots))
    probes = []
    for shot in (shots[index * (len(shots) - 1) // max(count - 1, 1)] for index in range(count)):
        scale = _PROBE_SIDE / max(shot.camera.size)
        width, height = (2 * math.ceil(side * scale / 2) for side in shot.camera.size)  # even, for video
        probes.append(Shot(shot.camera.resized((width, height)), shot.time, poses=shot.poses))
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
