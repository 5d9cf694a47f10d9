"""The `turntable` command."""

from typing import Any

import click

from splatrender.cli.groups import Command, under
from splatrender.cli.many_scenes import write_each
from splatrender.cli.options import DRAWING
from splatrender.cli.options.output_options import PATH, PICTURE, VIDEO
from splatrender.cli.options.scene_options import SCENES
from splatrender.cli.request import Request
from splatrender.cli.values import number
from splatrender.output import Output

motion = under("Motion")


@click.command(
    cls=Command,
    params=[
        SCENES,
        PATH,
        *PICTURE,
        motion("--frames", int, "Frames in the loop. Default: 120.", metavar="N"),
        motion(
            "--sweep",
            number("DEGREES", "360"),
            "Under 360 sways there and back. Default: 360, or as it was captured.",
        ),
        *VIDEO,
        *DRAWING,
    ],
)
def turntable(**given: Any) -> None:
    """Circle the scene, in a loop.

    SCENE is a scene file, a training folder, a folder of numbered frames, a stage, or `demo`.
    Give several with {scene} in the output's name.

    \b
    Examples:
      splatrender turntable demo -o demo.mp4
      splatrender turntable scene.ply -o frames/%04d.png --frames 240 --elevation 30
      splatrender turntable scene.ply -o sway.gif --sweep 40 --size 640x360
    """

    def planned(request: Request, files: Output) -> Any:
        from splatrender.cameras import plan_turntable

        return request.planned(
            plan_turntable, frames=request["frames"], sweep=request["sweep"], even=files.even
        )

    write_each(Request(given), planned)
