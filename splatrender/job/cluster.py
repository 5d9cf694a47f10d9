"""Frames from the workers of a Dask cluster, in order, as if from one renderer."""

import asyncio
import logging
import math
import os
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from splatrender.errors import InfoNote, SplatError
from splatrender.model.drawable import Drawable
from splatrender.model.frame import Frame
from splatrender.model.shot import Shot
from splatrender.settings import Settings

if TYPE_CHECKING:
    from splatrender.render.renderer import Renderer

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60
LOST_WORKERS_SECONDS = 600  # a job under way has more to lose, and its workers may only be requeued

_CHUNK_FRAMES, _CHUNK_PIXELS = 8, 1 << 24
_CHUNKS_PER_WORKER = 2  # one to render while the other travels


@dataclass(frozen=True)
class Assignment:
    """What a worker needs in order to open its renderer."""

    load: Callable[[], Drawable]
    fingerprint: int  # of the scene here, to notice another under the same path there
    settings: Settings
    device: int | str | None
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class Cluster:
    """A connection to a scheduler. Dask places the chunks, and renders a lost worker's again elsewhere."""

    def __init__(self, address: str, assignment: Assignment, on_note: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError as error:
            raise SplatError("`cluster` needs Dask; run: pip install distributed") from error
        self._address, self._assignment, self._on_note = address, assignment, on_note
        self._adapters: set[str] = set()
        self._patience = FIRST_WORKER_SECONDS
        self._quiet = ExitStack()  # Dask logs tracebacks for failures that are told here in one line
        self._quiet.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # Dask has a different one for each way in which an address can be wrong
            self._quiet.close()
            raise SplatError(
                f"{address}: no Dask scheduler answers ({_one_line(error)}); "
                "start one with `dask scheduler`, and give its tcp://HOST:PORT"
            ) from error

    def render_many(self, shots: Iterable[Shot]) -> Iterator[Frame]:
        """Finished chunks wait on their workers, so only one at a time is held here."""
        pending: deque[Any] = deque()
        with self._cluster_errors():
            for chunk in _chunks(shots, self._count_workers()):
                pending.append(self._client.submit(_render_chunk, self._assignment, chunk, pure=False))
                while len(pending) > _CHUNKS_PER_WORKER * self._count_workers():
                    yield from self._frames(pending.popleft())
            while pending:
                yield from self._frames(pending.popleft())

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # a worker that misses this lets go when its next job arrives
                self._client.run(_release_soon, self._assignment.token, callback_timeout=CONNECT_SECONDS)
        with self._quiet:
            self._client.close()

    def _frames(self, future: Any) -> list[Frame]:
        # Not future.result(), which waits for ever if the last worker goes before it has sent its frames.
        gathering = self._client.gather(future, asynchronous=True)
        arrival = asyncio.run_coroutine_threadsafe(gathering, self._client.loop.asyncio_loop)
        while not wait([arrival], timeout=1).done:
            self._count_workers()
        adapter, frames = arrival.result()
        if adapter not in self._adapters:
            self._adapters.add(adapter)
            self._on_note(InfoNote(f"Rendering on {adapter}, through {self._address}"))
        return frames

    def _count_workers(self) -> int:
        """How many there are, once there are any."""
        if not (workers := self._client.nthreads()):
            self._on_note(f"{self._address}: no workers; waiting up to {self._patience} s for one")
            deadline = time.monotonic() + self._patience
            while not (workers := self._client.nthreads()):
                if time.monotonic() > deadline:
                    raise SplatError(
                        f"{self._address}: no workers; start one with `dask worker {self._address}`"
                    )
                time.sleep(0.2)
        self._patience = LOST_WORKERS_SECONDS
        return len(workers)

    @contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except SplatError:
            raise
        except KilledWorker as error:
            raise SplatError(
                f"{self._address}: the same frames killed several workers; see their logs and --memory-limit"
            ) from error
        except Exception as error:
            if isinstance(error, CommClosedError) or self._client.status != "running":
                raise SplatError(
                    f"{self._address}: the scheduler went away; restart it and run again"
                ) from error
            raise SplatError(
                f"{self._address}: the cluster failed ({_one_line(error)}); "
                "check that the scheduler and every worker have this version of splatrender"
            ) from error


def _chunks(shots: Iterable[Shot], workers: int) -> Iterator[list[Shot]]:
    """Short at first, so that a small job is shared out too; then long enough to keep a renderer busy."""
    chunk: list[Shot] = []
    for count, shot in enumerate(shots):
        chunk.append(shot)
        pixels = sum(math.prod(each.camera.size) for each in chunk)
        if len(chunk) >= min(_CHUNK_FRAMES, count // (4 * workers)) or pixels >= _CHUNK_PIXELS:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


# What follows runs on the workers.

_renderers: "dict[str, Renderer]" = {}  # at most one, by its assignment's token
_renderer_lock = threading.Lock()
_open_renderer = ExitStack()


def _render_chunk(assignment: Assignment, shots: list[Shot]) -> tuple[str, list[Frame]]:
    from distributed import get_worker

    with _renderer_lock:
        try:
            renderer = _renderers.get(assignment.token) or _open(assignment)
            return renderer.gpu.name, list(renderer.render_many(shots))
        except SplatError as error:
            _release()
            raise SplatError(f"worker {get_worker().address}: {error}") from error


def _open(assignment: Assignment) -> "Renderer":
    from splatrender.render.renderer import Renderer

    _release()
    scene = _open_renderer.enter_context(closing(assignment.load()))
    if scene.fingerprint() != assignment.fingerprint:
        name = scene.sources[0] if scene.sources else "what `load` gives"
        raise SplatError(
            f"{name} is another scene here; share one copy with every worker, and leave it unchanged"
        )
    device = os.environ.get("SPLATRENDER_DEVICE") or assignment.device
    renderer = _open_renderer.enter_context(Renderer(scene, **vars(assignment.settings), device=device))
    _renderers[assignment.token] = renderer
    return renderer


def _release() -> None:
    _renderers.clear()
    _open_renderer.close()


def _release_soon(token: str) -> None:
    """Dask calls this on a worker's event loop, which must not wait for a chunk to finish."""

    def release() -> None:
        with _renderer_lock:
            if token in _renderers:
                _release()

    threading.Thread(target=release).start()
