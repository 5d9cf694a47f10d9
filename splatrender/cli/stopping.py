"""Ctrl-C and SIGTERM stop a command wherever they land, and however often they come.

Python raises KeyboardInterrupt once, and loses it if it lands in a finaliser, or in an import that catches
everything. So the signal is repeated until the command has ended, but never interrupts the cleaning up.
"""

import signal
import sys
import time
from _thread import interrupt_main, start_new_thread
from collections.abc import Callable

_REPEAT_SECONDS = 0.05


def run_until_stopped(command: Callable[[], int]) -> int:
    """The command's exit status, or 128 plus the signal's number. Later signals are ignored."""
    received = 0
    running = True

    def stop(number: int, _: object) -> None:
        nonlocal received
        if running and not received:
            received = number
            start_new_thread(repeat, ())  # `threading` takes locks, which the interrupted code may hold
        if running and sys.exception() is None:
            raise KeyboardInterrupt if received == signal.SIGINT else SystemExit

    def repeat() -> None:
        while running:
            time.sleep(_REPEAT_SECONDS)
            interrupt_main(signal.Signals(received))

    sys.unraisablehook = lambda lost: None if received else sys.__unraisablehook__(lost)
    try:
        for number in signal.SIGINT, signal.SIGTERM:
            if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a job in the background
                signal.signal(number, stop)
        status = command()
        running = False
    except BaseException:  # a library may have turned the interrupt into an error of its own
        running = False
        if not received:
            raise
    if received == signal.SIGINT:
        print("error: interrupted", file=sys.stderr)
    return 128 + received if received else status
