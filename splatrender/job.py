"""The one frame loop: shots in, files out, on this machine or on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from splatrender.camera import Shot
from splatrender.output import Output
from splatrender.scene import Scene
from splatrender.settings import Settings
from splatrender.timings import Timings

if TYPE_CHECKING:
    from splatrender.gpu.device import Gpu
    from splatrender.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that decides which files are written and what is in them."""

    scene: "Scene | Timeline"
    shots: Sequence[Shot]  # the whole sequence, whatever `frame_range` says
    settings: Settings  # its `pixel_format` and `depth` are taken from the output instead
    output: Output
    fps: float = 30.0
    inputs: tuple[Path, ...] = ()  # files that no output may replace, besides the scene's own sources
    frame_range: tuple[int | None, int | None] | None = None  # A:B, without B; None leaves an end open
    resume: bool = False
    load: "Callable[[], Scene | Timeline] | None" = None  # picklable; how a cluster's workers get the scene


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
    raise NotImplementedError
