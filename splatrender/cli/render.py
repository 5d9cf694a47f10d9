"""The `render` command."""

from typing import Any

import click

from splatrender.cli import values
from splatrender.cli.explaining import explain
from splatrender.cli.groups import Command
from splatrender.cli.options import DRAWING
from splatrender.cli.options.output import PICTURE, output
from splatrender.cli.options.scene import SCENE
from splatrender.cli.request import Request
from splatrender.cli.values import FILE
from splatrender.cli.writing import output_of, write
from splatrender.errors import UsageError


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
