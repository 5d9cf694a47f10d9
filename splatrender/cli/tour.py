"""The `tour` command."""

from typing import Any

import click

from splatrender.cli.groups import Command, under
from splatrender.cli.options import DRAWING
from splatrender.cli.options.output_options import PATH, PICTURE, VIDEO
from splatrender.cli.options.scene_options import SCENE
from splatrender.cli.request import Request
from splatrender.cli.values import FILE, number
from splatrender.cli.writing import output_of, write
from splatrender.output import write_file

motion = under("Motion")


@click.command(
    cls=Command,
    params=[
        SCENE,
        PATH,
        *PICTURE,
        motion("--seconds", number("SECONDS", "20"), "The length of the film. Default: 20."),
        motion("--save-shot", FILE, "Write its keyframes, for animate --cameras or view.", metavar="FILE"),
        *VIDEO,
        *DRAWING,
    ],
)
def tour(**given: Any) -> None:
    """Film a capture, with no camera work.

    In a place, the camera links good viewpoints, and cuts where there is no way through. Around an object,
    it moves from the whole to a detail and back.

    \b
    Examples:
      splatrender tour demo -o tour.mp4 --seconds 4
      splatrender tour house.sog -o tour.mp4 --seconds 60 --save-shot shot.json
    """
    request = Request(given)
    files = output_of(request)
    request.start_gpu()
    from splatrender.cameras import shot_json
    from splatrender.cameras.tour_plan import Tour, plan_tour

    scene, plan = request.planned(plan_tour, seconds=request["seconds"], fps=request["fps"], even=files.even)
    write(request, scene, plan, files)
    if request["save_shot"]:
        assert isinstance(plan, Tour)
        write_file(request["save_shot"], shot_json(plan.keyframes).encode())
