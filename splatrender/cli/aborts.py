"""wgpu answers a device that is lost during a submission by aborting the process. Make that one line too."""

import ctypes
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from splatrender.cli.console import complain
from splatrender.errors import DeviceLostError

_last_word = threading.Lock()  # several threads can meet the loss at once


def give_up() -> NoReturn:
    """End the process without shutting the lost device down, which would abort too."""
    with _last_word:
        complain(str(DeviceLostError()))
        os._exit(1)


@contextmanager
def explained_aborts() -> Iterator[None]:
    """What native code writes to stderr is held back until the block ends. Needs POSIX signals."""
    with tempfile.TemporaryFile() as held:
        stderr = sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
        os.dup2(held.fileno(), 2)

        def release() -> None:
            held.seek(0)
            said = held.read().decode(errors="replace")
            if "Error in wgpuQueueSubmit" in said or "Error in wgpuDevicePoll" in said:
                give_up()
            print(said, end="", file=stderr, flush=True)
            os.dup2(stderr.fileno(), 2)

        # A handler set through `signal` would wait for the main thread, which an abort does not.
        handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(lambda _: release())
        ctypes.CDLL(None).signal(signal.SIGABRT, handler)
        try:
            yield
        finally:
            signal.signal(signal.SIGABRT, signal.SIG_DFL)
            release()
