"""The command line: options in, progress and one-line errors out.

Imports wait until they are needed, so that Ctrl-C is handled from the start and `--help` is quick.
"""

import atexit
import gc
import io
import os
import sys
import threading
from contextlib import suppress

from splatrender.cli.stopping import run_until_stopped
from splatrender.errors import DeviceLostError, SplatError, UsageError

EXIT_SECONDS = 3


def program() -> int:
    """Like `main`, where the whole process is ours."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and its idle threads spin
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    status = 1

    def leave() -> None:
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        os._exit(status)

    # This runs after all other exit handlers, and skips freeing the modules and shutting the driver down.
    atexit.register(leave)
    try:
        status = run_until_stopped(main)
    except SystemExit as stop:  # a closed pipe
        status = stop.code if isinstance(stop.code, int) else 1
    # A signal that lands while a pool starts a thread leaves Python waiting for that thread for ever at exit.
    last_resort = threading.Timer(EXIT_SECONDS, leave)
    last_resort.daemon = True
    last_resort.start()
    return status


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    import click

    from splatrender.cli.command_list import commands
    from splatrender.cli.console import complain

    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe takes only the local code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # SCENE may be a glob of frames, which is ours to expand.
        return commands.main(arguments, "splatrender", standalone_mode=False, windows_expand_args=False) or 0
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "splatrender"
        complain(f"{' '.join(error.format_message().split())} (see {command} --help)")
        return 2
    except DeviceLostError as error:
        complain(str(error))
        os._exit(1)  # wgpu would abort the process when it shuts the lost device down
    except SplatError as error:
        complain(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        complain("out of memory; close other programs, or lower `size`")
        return 1
