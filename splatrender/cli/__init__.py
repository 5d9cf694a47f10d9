"""The command line: options in, progress and one-line errors out. Heavy imports wait until a command runs."""

import os
import threading

import click

from splatrender.cli import animate, compare, devices, info, render, turntable
from splatrender.cli.console import complain
from splatrender.errors import DeviceLostError, SplatError, UsageError

EXIT_SECONDS = 3


@click.group(
    commands=[
        render.render,
        turntable.turntable,
        animate.animate,
        compare.compare,
        info.info,
        devices.devices,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="splatrender", message="%(prog)s %(version)s")
def commands() -> None:
    """Render Gaussian-splat scenes to pictures and video, on any GPU or on none.

    \b
    Examples:
      splatrender render scene.ply -o picture.png
      splatrender turntable demo -o demo.mp4
    """


def program() -> int:
    """Like `main`, where the whole process is ours."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are tiny, and its idle threads spin
    try:
        status = main()
    except SystemExit as stop:  # SIGTERM, or a closed pipe
        status = stop.code if isinstance(stop.code, int) else 1
    # A signal that lands while a pool starts a thread leaves Python waiting for that thread for ever at exit.
    last_resort = threading.Timer(EXIT_SECONDS, os._exit, [status])
    last_resort.daemon = True
    last_resort.start()
    return status


def main(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        # SCENE may be a glob of frames, which is ours to expand.
        return commands.main(arguments, "splatrender", standalone_mode=False, windows_expand_args=False) or 0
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
        complain("out of memory; close other programs, or lower --size")
        return 1
    except (click.Abort, KeyboardInterrupt):
        complain("interrupted")
        return 130
