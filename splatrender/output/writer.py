"""Encodes frames on worker threads while the next ones are rendered, with a bounded number waiting."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from splatrender.errors import SplatError
from splatrender.model.camera import Camera
from splatrender.model.frame import Frame
from splatrender.output import files
from splatrender.output.destination import Destination
from splatrender.output.encoders.animation import Animation
from splatrender.output.picture import Picture
from splatrender.output.target import Target
from splatrender.parallel import CORES
from splatrender.timings import Timings

_WAITING_BYTES = 512 << 20
_WAITING_PICTURES = 2 * CORES + 2


class Writer:
    """A context in which to `write` frames. Videos get their names only when it ends without an error."""

    def __init__(
        self,
        destinations: Sequence[Destination],
        *,
        frames: int,
        size: tuple[int, int],
        fps: float,
        panorama: bool = False,
        depth_range: tuple[float, float] = Picture.depth_range,
        timings: Timings | None = None,
    ) -> None:
        self._destinations = destinations
        self._frames, self._size, self._fps, self._panorama = frames, size, fps, panorama
        self.notes: set[str] = set()  # complete when the context has ended
        self._depth_range = depth_range
        self._timings = timings or Timings()
        self._workers = ThreadPoolExecutor(CORES, "encode")
        self._bands = ThreadPoolExecutor(CORES, "band")  # apart, because the workers wait for these
        self._animations: dict[Destination, tuple[ThreadPoolExecutor, Future[Animation]]] = {}
        self._waiting: deque[tuple[Future[None], int]] = deque()
        self._written = 0
        self._stopped = False
        self._drafts = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as drafts:
            for destination in self._destinations:
                target = destination.target
                if target.is_animation(self._frames):
                    draft = drafts.enter_context(files.whole(target.path))
                    in_order = ThreadPoolExecutor(1, "animation")
                    self._animations[destination] = in_order, in_order.submit(self._open, draft, target)
            drafts.callback(self._stop)
            self._drafts = drafts.pop_all()
        return self

    def write(self, number: int, frame: Frame, camera: Camera | None = None) -> None:
        """Hand over a frame, and wait until there is room for another. Raises what an encoder has raised."""
        for destination in self._destinations:
            picture = Picture(
                frame, destination.target, self._bands, camera, self._depth_range, self.notes.add
            )
            if not self._written:  # not sooner, so that a job that draws nothing leaves the earlier record
                destination.claim()
            if destination in self._animations:
                in_order, opened = self._animations[destination]
                prepared = self._workers.submit(self._prepare, opened, picture, self._written)
                done = in_order.submit(self._append, destination.target, opened, prepared)
            else:
                done = self._workers.submit(self._write_picture, destination, number, picture)
            self._waiting.append((done, _bytes_of(frame) // len(self._destinations)))
        self._written += 1
        while self._waiting and (self._waiting[0][0].done() or self._is_full()):
            self._waiting.popleft()[0].result()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error:
            self._drafts.__exit__(kind, error, trace)
            return
        with self._drafts:
            ends = [
                in_order.submit(self._finish, destination.target, opened)
                for destination, (in_order, opened) in self._animations.items()
            ]
            for done in [done for done, _ in self._waiting] + ends:
                done.result()

    def _is_full(self) -> bool:
        return (
            len(self._waiting) > _WAITING_PICTURES or sum(size for _, size in self._waiting) > _WAITING_BYTES
        )

    def _stop(self) -> None:
        """Drop the work that has not begun, and wait for the rest to let go of its files."""
        self._stopped = True
        self._workers.shutdown(wait=False, cancel_futures=True)
        for in_order, opened in self._animations.values():
            in_order.shutdown(cancel_futures=True)
            with suppress(Exception):  # it is closed already, or something has failed that says more
                opened.result().close()
        self._workers.shutdown()
        self._bands.shutdown()

    def _write_picture(self, destination: Destination, number: int, picture: Picture) -> None:
        target, path = destination.target, destination.paths[number]
        with files.whole(path) as draft:
            with self._encoding(target, path), draft.open("w+b") as file:
                target.encoder().write(file, picture)
            if self._stopped:
                raise CancelledError
            if destination.record:  # before the file has its name, so that no frame is ever unaccounted for
                destination.record.add(number, draft)

    def _open(self, draft: Path, target: Target) -> Animation:
        with self._encoding(target, target.path):
            return target.encoder().Encoder(draft, target, self._size, self._fps, self._panorama)

    def _prepare(self, opened: Future[Animation], picture: Picture, number: int) -> object:
        animation = opened.result()
        with self._encoding(picture.target, picture.target.path):
            return animation.prepare(picture.pixels(), number)

    def _append(self, target: Target, opened: Future[Animation], prepared: Future[object]) -> None:
        frame = prepared.result()
        with self._encoding(target, target.path):
            opened.result().append(frame)

    def _finish(self, target: Target, opened: Future[Animation]) -> None:
        animation = opened.result()
        with self._encoding(target, target.path):
            animation.finish()
            animation.close()

    @contextmanager
    def _encoding(self, target: Target, path: Path) -> Iterator[None]:
        """Time an encoder's work, and tell of its failure in one line."""
        try:
            with self._timings.measure("encode"), files.write_errors(path):
                yield
        except SplatError:
            raise
        except Exception as error:  # each library has its own kinds
            reason = " ".join(str(error).split()) or type(error).__name__
            raise SplatError(
                f"{path}: the {target.kind.label} encoder failed ({reason}); try another format or size"
            ) from error


def _bytes_of(frame: Frame) -> int:
    held = [*vars(frame).values(), *(frame.mattes or {}).values()]
    return sum(getattr(array, "nbytes", 0) for array in held)
