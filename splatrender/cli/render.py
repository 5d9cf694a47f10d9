"""The `render` command."""

from typing import Any

import click

from splatrender.cli import values
from splatrender.cli.explaining import explain
from splatrender.cli.groups import Command
from splatrender.cli.many_scenes import write_each
from splatrender.cli.options import DRAWING
from splatrender.cli.options.output_options import PICTURE, output
from splatrender.cli.options.scene_options import SCENES, one_scene
from splatrender.cli.request import Request
from splatrender.cli.values import FILE
from splatrender.errors import UsageError
from splatrender.output import PASSES, Output


@click.command(
    cls=Command,
    params=[
        SCENES,
        output("-o --output path", FILE, "A .png, .jpg, .webp or .exr.", metavar="FILE"),
        output("--explain", values.PIXEL, "List the splats behind this pixel, front to back. Needs no -o."),
        *PICTURE,
        *DRAWING,
    ],
)
def render(**given: Any) -> None:
    """Draw one picture.

    SCENE is a scene file, a training folder, a stage, or `demo`.
    Give several with {scene} in the output's name.

    \b
    Examples:
      splatrender render demo -o demo.png
      splatrender render scene.ply -o side.png --eye 3,-1,0 --target 0,0,0
      splatrender render scene.ply -o view.png --cameras cameras.json --view 12
      splatrender render scans/* -o 'stills/{scene}.png'
    """

    def planned(request: Request, files: Output | None) -> Any:
        from splatrender.cameras import plan_still

        scene, plan = request.planned(plan_still)
        if request["explain"]:
            explain(request, scene, plan.shots[0])
        return scene, plan

    request = Request(given)
    if request["explain"] and "{scene}" in str(request["path"]):
        raise UsageError("`explain` follows one scene; drop it, or drop {scene} from the output's name")
    if request["path"]:
        write_each(request, planned)
    elif request["explain"] and not any(request[name] for name in (*PASSES, "holdout", "save_cameras")):
        request.start_gpu()
        planned(request.for_scene(one_scene(request["scenes"])), None)
    else:
        raise UsageError("render needs a file to write; add -o picture.png")
