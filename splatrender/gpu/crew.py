"""Painters that take turns, so that one records or copies while the device works for the other."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock

from splatrender.errors import UsageError
from splatrender.frame import Frame
from splatrender.gpu.device import Gpu
from splatrender.gpu.failures import OutOfMemoryError, explained
from splatrender.gpu.painter import Painter
from splatrender.gpu.upload import UploadedScene
from splatrender.gpu.workspace import Workspace
from splatrender.sampling import Sample
from splatrender.settings import Settings
from splatrender.timings import Timings

Task = tuple[UploadedScene, list[Sample]]

PAINTERS = 2
POSTER_PIXELS = 1 << 26  # frames this large are drawn one at a time, to spare memory


class Crew:
    def __init__(self, gpu: Gpu, settings: Settings, timings: Timings | None) -> None:
        self._gpu, self._settings, self._timings = gpu, settings, timings
        self._threads = ThreadPoolExecutor(PAINTERS, "paint")
        self._turn = Lock()
        self._idle: list[Painter] = []
        self._closed = False

    def frames(self, tasks: Iterable[Task], fetch: bool) -> Iterator[Frame]:
        """In order, with a task in flight for each painter."""
        in_flight: deque[tuple[Task, Future[list[Frame]]]] = deque()

        def oldest() -> list[Frame]:
            task, future = in_flight.popleft()
            try:
                return future.result()
            except OutOfMemoryError:
                for _, later in in_flight:
                    later.exception()
            # Batches only add speed, so give all their memory back and go on without them.
            del future
            self._idle.clear()
            self._gpu = self._gpu.limited(batch_bytes=0)
            return self._paint(task, fetch)

        for task in tasks:
            if self._closed:
                raise UsageError("this Renderer was closed while frames were still wanted; read them first")
            in_flight.append((task, self._threads.submit(self._paint, task, fetch)))
            width, height = task[1][0].camera.size
            while len(in_flight) > (PAINTERS if width * height < POSTER_PIXELS else 0):
                yield from oldest()
        while in_flight:
            yield from oldest()

    @contextmanager
    def painter(self) -> Iterator[Painter]:
        """An idle painter, or a new one. One that fails is not used again."""
        with self._turn, explained(self._gpu.name):
            if not self._idle:
                self._idle.append(Painter(Workspace(self._gpu, self._turn, self._timings), self._settings))
            painter = self._idle.pop()
            yield painter
            self._idle.append(painter)

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown()
        self._idle.clear()

    def _paint(self, task: Task, fetch: bool) -> list[Frame]:
        with self.painter() as painter:
            return painter.paint(*task, fetch)
