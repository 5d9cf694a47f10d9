"""Keep two tasks in flight, so that the host can work for one while the device draws the other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

from splatrender.errors import UsageError
from splatrender.model.frame import Frame
from splatrender.render.batch import Host, Pass
from splatrender.render.device.adapters import Gpu, check_not_forked
from splatrender.render.device.failures import OutOfMemoryError, device_errors
from splatrender.render.device.workspace import Waiting, Workspace
from splatrender.render.packed_views import View
from splatrender.render.pipeline import Pipeline
from splatrender.render.readback import Frames
from splatrender.timings import Timings

T = TypeVar("T")

IN_FLIGHT = 2
POSTER_PIXELS = 1 << 26  # frames this large are drawn one at a time, to spare memory


class Task(NamedTuple):
    """Views that differ only in their cameras and times: a frame each, or all the samples of one."""

    passes: Sequence[Pass]
    views: list[View]
    blank: Callable[[], Frames] | None  # None leaves the frames on the device


class _Flight:
    """A task under way."""

    def __init__(self, task: Task, steps: Waiting[list[Frame]]) -> None:
        self.task, self._steps = task, steps
        self.frames: list[Frame] | None = None

    def advance(self) -> None:
        """Go on to the next wait, or to the end."""
        if self.frames is None:
            try:
                next(self._steps)
            except StopIteration as end:
                self.frames = end.value


class FrameScheduler:
    def __init__(self, gpu: Gpu, host: Host, timings: Timings | None) -> None:
        self._gpu, self._host, self._timings = gpu, host, timings
        self._idle: dict[int, Pipeline] = {}  # by their ages
        self._ages = count()
        self._batches = True
        self._closed = False

    def frames(self, tasks: Iterable[Task]) -> Iterator[Frame]:
        """In order."""
        waiting: deque[Task] = deque()
        flights: deque[_Flight] = deque()
        tasks = iter(tasks)
        while True:
            while len(flights) < self._room(flights) and (
                task := waiting.popleft() if waiting else next(tasks, None)
            ):
                flights.append(_Flight(task, self._steps(self._drawn, task)))
                self._advance([flights[-1]], flights, waiting)
            if not flights and not waiting:
                break
            if flights and flights[0].frames is not None:
                yield from flights.popleft().frames or ()
            else:
                self._advance(flights, flights, waiting)
        self._collect_timestamps()

    def run(self, work: Callable[[Pipeline], Waiting[T]]) -> T:
        """One piece of work, to its end."""
        steps = self._steps(work)
        while True:
            try:
                next(steps)
            except StopIteration as end:
                self._collect_timestamps()
                return end.value

    def check_usable(self) -> None:
        check_not_forked()
        if self._closed:
            raise UsageError("this Renderer is closed; read its frames before closing it, or open another")

    def close(self) -> None:
        self._closed = True
        self._idle.clear()

    def _room(self, flights: deque[_Flight]) -> int:
        width, height = flights[0].task.passes[0].lens.size if flights else (1, 1)
        return IN_FLIGHT if self._batches and width * height < POSTER_PIXELS else 1

    def _advance(self, some: Iterable[_Flight], flights: deque[_Flight], waiting: deque[Task]) -> None:
        try:
            for flight in some:
                self.check_usable()
                flight.advance()
                if flight.frames is not None and flight is flights[0]:
                    return
        except OutOfMemoryError:
            if not self._batches:
                raise
            # Batches only add speed, so give all their memory back and go on without them.
            self._batches = False
            waiting.extendleft(flight.task for flight in reversed(flights))
            flights.clear()
            self._idle.clear()

    def _drawn(self, pipeline: Pipeline, task: Task) -> Waiting[list[Frame]]:
        frames = task.blank() if task.blank else None
        yield from pipeline.draw(task.passes, task.views, frames)
        return frames.finished([instance.name for instance in task.views[0].instances]) if frames else []

    def _steps(self, work: Callable[..., Waiting[T]], *arguments: object) -> Waiting[T]:
        """Run `work` on an idle pipeline, or a new one. One that fails or is abandoned is not used again."""
        self.check_usable()
        # The oldest goes first, so that a job that is run again meets the programs that it recorded.
        age = min(self._idle, default=next(self._ages))
        pipeline = self._idle.pop(age, None) or Pipeline(
            Workspace(self._gpu, self._timings), self._host, self._batches
        )
        with device_errors(self._gpu.name):
            result = yield from work(pipeline, *arguments)
            if (stamps := pipeline.space.timestamps) and stamps.overdue:
                stamps.collect()
        self._idle[age] = pipeline
        return result

    def _collect_timestamps(self) -> None:
        for pipeline in list(self._idle.values()):
            if pipeline.space.timestamps:
                pipeline.space.timestamps.collect()
