"""The commands that write pictures. They differ only in how they plan their shots."""

from typing import Any

import click

from splatrender.cli import values
from splatrender.cli.explaining import explain
from splatrender.cli.groups import Command, under
from splatrender.cli.options import DRAWING, FILE, PATH, PICTURE, SCENE, VIDEO, output
from splatrender.cli.request import Request
from splatrender.cli.values import number
from splatrender.cli.writing import output_of, write
from splatrender.errors import UsageError

motion = under("Motion")


@click.command(
    cls=Command,
    params=[
        SCENE,
        output("-o --output path", FILE, "A .png, .jpg, .webp or .exr.", metavar="FILE"),
        *PICTURE,
        output("--explain", values.PIXEL, "List the splats behind this pixel, front to back. Needs no -o."),
        *DRAWING,
    ],
)
def render(**given: Any) -> None:
    """Draw one picture.

    SCENE is a scene file, a training folder, or `demo`.

    \b
    Examples:
      splatrender render demo -o demo.png
      splatrender render scene.ply -o side.png --eye 3,-1,0 --target 0,0,0
      splatrender render scene.ply -o view.png --cameras cameras.json --view 12
    """
    request = Request(given)
    if not request["path"] and (not request["explain"] or request["depth"] or request["save_cameras"]):
        raise UsageError("render needs a file to write; add -o picture.png")
    files = output_of(request) if request["path"] else None
    request.start_gpu()
    from splatrender.cameras import plan_still

    scene, plan = request.planned(plan_still)
    if request["explain"]:
        explain(request, scene, plan.shots[0])
    if files:
        write(request, scene, plan, files)


@click.command(
    cls=Command,
    params=[
        SCENE,
        PATH,
        *PICTURE,
        motion("--frames", int, "Frames in the loop. Default: 120.", metavar="N"),
        motion(
            "--elevation", number("DEGREES", "15"), "Above the horizon. Default: 15, or as it was captured."
        ),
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

    SCENE is a scene file, a training folder, a folder of numbered frames, or `demo`.

    \b
    Examples:
      splatrender turntable demo -o demo.mp4
      splatrender turntable scene.ply -o frames/%04d.png --frames 240 --elevation 30
      splatrender turntable scene.ply -o sway.gif --sweep 40 --size 640x360
    """
    request = Request(given)
    files = output_of(request)
    request.start_gpu()
    from splatrender.cameras import plan_turntable

    orbit = {name: request[name] for name in ("frames", "elevation", "sweep")}
    write(request, *request.planned(plan_turntable, **orbit, even=files.even), files)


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
