"""The one frame loop: shots in, files out, on this machine or on a cluster."""

import math
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from splatrender.errors import InfoNote, UsageError
from splatrender.job.preflight import Preflight
from splatrender.model.camera import Camera
from splatrender.model.drawable import Drawable
from splatrender.model.frame import Frame
from splatrender.model.shot import Shot
from splatrender.output import Output, false_colour, files
from splatrender.output.files import Inputs
from splatrender.output.picture import Picture, is_blank
from splatrender.output.writer import Writer
from splatrender.settings import Settings
from splatrender.timings import Timings

if TYPE_CHECKING:
    from splatrender.render.device.adapters import Gpu
    from splatrender.render.renderer import Renderer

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
    inputs: Inputs | tuple[Path, ...] = ()  # what no output may replace, besides the scene's own sources
    frame_range: tuple[int | None, int | None] | None = None  # A:B, without B; None leaves an end open
    resume: bool = False
    load: Callable[[], Drawable] | None = None  # picklable; how a cluster's workers get the scene
    holdout: Path | None = None  # an EXR or NPY of depths, or the pattern of a sequence of them
    # The likely cause, should no frame show anything. A plan has a better one.
    why_blank: Callable[[], str] = lambda: "check the cameras, the time and the background"


def run(
    job: Job,
    *,
    device: "Gpu | int | str | None" = None,
    renderer: "Future[Renderer] | None" = None,
    cluster: str | None = None,
    timings: Timings | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_note: Callable[[str], None] = lambda note: None,
) -> int:
    """Check the job, render it, write its files, and return how many frames were rendered.

    `renderer` is one of the job's scene that is being opened already; it is closed afterwards.
    `cluster` is a Dask scheduler's address; with it, no adapter is opened here. `on_progress` is called
    with (0, total) once the checks have passed, and again after each frame. `on_note` gets lines for the
    user, among them the one that names the adapter. Both are called on this thread. On the main thread,
    SIGTERM cleans up as Ctrl-C does, and raises SystemExit(143).
    """
    settings = job.output.completed(job.settings)
    checked = Preflight(job, settings, on_note)
    numbers = checked.remaining
    if not numbers:
        return 0
    background = job.scene.background if isinstance(settings.background, str) else settings.background
    blank = len(numbers) == len(checked.chosen)
    cameras_in_flight: deque[Camera] = deque()

    def shot(number: int) -> Shot:
        cameras_in_flight.append((found := job.shots[number]).camera)
        return checked.holdout.attached(number, found) if checked.holdout else found

    with (
        _unwinding_on_termination(),
        ExitStack() as writing,  # ends last, so that the renderer closes while the last frames are encoded
        _frame_source(job, settings, device, renderer, cluster, timings, on_note) as source,
    ):
        writer = writing.enter_context(_writer(job, checked, source, timings, on_note))
        frames = source.render_many(map(shot, numbers))
        on_progress(0, len(numbers))
        for done, number in enumerate(numbers, 1):
            frame = next(frames)
            blank = blank and is_blank(frame.pixels, background)
            writer.write(number, frame, cameras_in_flight.popleft())
            del frame  # one poster is enough to hold
            on_progress(done, len(numbers))
        next(frames, None)  # lets the source come to its own end
    for note in (*job.scene.later_notes, *writer.notes):
        on_note(note)
    if blank:
        cause = ("the `holdout` may hide it all; or else " if job.holdout else "") + job.why_blank()
        on_note(f"nothing shows in {'any frame' if len(numbers) > 1 else 'the picture'}: {cause}")
    return len(numbers)


def _writer(
    job: Job, checked: Preflight, source: FrameSource, timings: Timings | None, on_note: Callable[[str], None]
) -> Writer:
    depth_range = Picture.depth_range
    if any(target.is_depth_preview for target in job.output.targets):
        depth_range = _depth_range(source, job.shots)
        on_note(InfoNote("Depth preview: pale yellow is {:g} away, violet {:g}".format(*depth_range)))
    for place in checked.destinations:
        files.remove_leftovers(place.paths_of(checked.chosen))
    first = job.shots[checked.remaining[0]].camera
    return Writer(
        checked.destinations,
        frames=len(checked.remaining),
        size=first.size,
        fps=job.fps,
        panorama=first.projection == "equirectangular",
        depth_range=depth_range,
        timings=timings,
    )


@contextmanager
def _frame_source(
    job: Job,
    settings: Settings,
    device: "Gpu | int | str | None",
    opening: "Future[Renderer] | None",
    cluster: str | None,
    timings: Timings | None,
    on_note: Callable[[str], None],
) -> Iterator[FrameSource]:
    if cluster is None:
        from splatrender.render.renderer import Renderer

        with opening.result() if opening else Renderer(job.scene, device=device, timings=timings) as renderer:
            renderer.settings = settings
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
    return false_colour.depth_range(
        frame.depth for frame in source.render_many(probes) if frame.depth is not None
    )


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
