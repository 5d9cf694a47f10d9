"""Painters that take turns, so that one records or copies while the device works for the other."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from splatrender.model.frame import Frame
from splatrender.model.sampling import Sample
from splatrender.render.device.adapters import Gpu
from splatrender.render.device.failures import OutOfMemoryError, explained
from splatrender.render.device.workspace import Turns, Workspace
from splatrender.render.pipeline import Painter
from splatrender.render.upload import UploadedScene
from splatrender.settings import Settings
from splatrender.timings import Timings

Task = tuple[UploadedScene, list[Sample]]

PAINTERS = 2
POSTER_PIXELS = 1 << 26  # frames this large are drawn one at a time, to spare memory


class Crew:
    def __init__(self, gpu: Gpu, settings: Settings, timings: Timings | None) -> None:
        self._gpu, self._settings, self._timings = gpu, settings, timings
        self._threads = ThreadPoolExecutor(PAINTERS, "paint")
        self._turns = Turns()
        self._idle: list[Painter] = []

    def frames(self, tasks: Iterable[Task], fetch: bool) -> Iterator[Frame]:
        """In order, with a task in flight for each painter."""
        in_flight: deque[tuple[Task, Future[list[Frame] | None]]] = deque()

        def oldest() -> list[Frame]:
            task, future = in_flight.popleft()
            if (frames := future.result()) is not None:
                return frames
            # Batches only add speed, so give all their memory back and go on without them.
            wait([later for _, later in in_flight])
            self._idle.clear()
            self._gpu = self._gpu.limited(batch_bytes=0)
            return self._paint(task, fetch)

        for task in tasks:
            self._turns.check_open()
            in_flight.append((task, self._threads.submit(self._paint_if_room, task, fetch)))
            width, height = task[1][0].camera.size
            while len(in_flight) > (PAINTERS if width * height < POSTER_PIXELS else 0):
                yield from oldest()
        while in_flight:
            yield from oldest()

    @contextmanager
    def painter(self) -> Iterator[Painter]:
        """An idle painter, or a new one. One that fails is not used again."""
        with self._turns.lock, explained(self._gpu.name):
            if not self._idle:
                self._idle.append(Painter(Workspace(self._gpu, self._turns, self._timings), self._settings))
            painter = self._idle.pop()
            yield painter
            self._idle.append(painter)

    def close(self) -> None:
        self._turns.closed = True
        self._threads.shutdown()
        self._idle.clear()

    def _paint(self, task: Task, fetch: bool) -> list[Frame]:
        with self.painter() as painter:
            return painter.paint(*task, fetch)

    def _paint_if_room(self, task: Task, fetch: bool) -> list[Frame] | None:
        with suppress(OutOfMemoryError):  # kept in a future, its traceback would hold on to the memory
            return self._paint(task, fetch)
        return None
