"""Plan shots in other processes. Framing holds the interpreter, so threads gain little.

Unlike those of `multiprocessing`, these workers end however this process does, and print nothing on Ctrl-C.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from splatrender.cameras import Plan
    from splatrender.formats import SceneSource
    from splatrender.model.drawable import Drawable


class PlanningPool:
    def __init__(self, workers: int) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self._processes = [
            subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            for _ in range(workers)
        ]
        self._idle: SimpleQueue[subprocess.Popen] = SimpleQueue()
        for process in self._processes:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(workers, "plan")

    def submit(self, source: "SceneSource", planner: "Callable[[Drawable], Plan]") -> "Future[Plan | None]":
        """`plan_from`, in a worker."""
        return self._threads.submit(self._ask, pickle.dumps((source, planner)))

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            with suppress(OSError), process:  # closes its pipes, and waits for it
                pass

    def _ask(self, question: bytes) -> "Plan | None":
        process = self._idle.get()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(question)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            process.kill()
            return None
        finally:
            self._idle.put(process)


def plan_from(source: "SceneSource", planner: "Callable[[Drawable], Plan]") -> "Plan | None":
    """Load a scene and plan its shots.

    None stands for any failure. The caller then plans for itself, and meets the error there.
    """
    with suppress(Exception):
        return replace(planner(source.load()), why_blank=str)
    return None


def _serve() -> None:
    import splatrender.cameras  # noqa: F401 (while the first question is on its way)

    while True:  # until the pipe closes
        plan = plan_from(*pickle.load(sys.stdin.buffer))
        sys.stdout.buffer.write(pickle.dumps(plan and replace(plan, shots=list(plan.shots))))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
