"""The `animate` command."""

from typing import Any

import click

from splatrender.cli.groups import Command, under
from splatrender.cli.options import DRAWING
from splatrender.cli.options.output import PATH, PICTURE, VIDEO
from splatrender.cli.options.scene import SCENE
from splatrender.cli.request import Request
from splatrender.cli.writing import output_of, write

motion = under("Motion")


@click.command(
    cls=Command,
    params=[
        SCENE,
        PATH,
        *PICTURE,
        motion("--frames", int, "Stretch the clip, or fly through the views, over this many.", metavar="N"),
        *VIDEO,
        *DRAWING,
    ],
)
def animate(**given: Any) -> None:
    """Play a dynamic scene, or follow a camera file.

    SCENE is a scene file, a training folder, a folder of numbered frames, or `demo`.

    \b
    Examples:
      splatrender animate demo -o clip.mp4
      splatrender animate scene.ply --cameras sparse/0 -o 'views/{name}.png'
      splatrender animate scene.ply --cameras cameras.json --frames 600 -o flight.mp4
    """
    request = Request(given)
    files = output_of(request)
    request.start_gpu()
    from splatrender.cameras import plan_animation

    scene, plan = request.planned(
        plan_animation, frames=request["frames"], one_size=files.one_size, even=files.even
    )
    write(request, scene, plan, files)
