"""The `animate` command."""

from typing import Any

import click

from splatrender.cli import values
from splatrender.cli.groups import Command, under
from splatrender.cli.options import DRAWING
from splatrender.cli.options.output_options import PATH, PICTURE, VIDEO
from splatrender.cli.options.scene_options import SCENE
from splatrender.cli.request import Request
from splatrender.cli.writing import output_of, write
from splatrender.errors import UsageError

motion = under("Motion")


def _eye_and_target(text: str) -> tuple[Any, Any]:
    eye, target = map(values.POINT.parse, text.split(":"))
    return eye, target


KEY = values.Parsed("EYE:TARGET", "0,-1,-4:0,0,0", _eye_and_target)


@click.command(
    cls=Command,
    params=[
        SCENE,
        PATH,
        *PICTURE,
        motion("--key", KEY, "A keyframe: where to stand and what to look at. Give several.", multiple=True),
        motion("--seconds", values.number("SECONDS", "10"), "Stretch the motion to this length. Keys: 10."),
        motion("--frames", int, "Stretch the clip, or fly through the views, over this many.", metavar="N"),
        motion("--every", int, "Take every Nth view of the camera file, from the first.", metavar="N"),
        *VIDEO,
        *DRAWING,
    ],
)
def animate(**given: Any) -> None:
    """Fly through keyframes or a camera file, or play a clip.

    SCENE is a scene file, a training folder, a folder of numbered frames, or `demo`.

    \b
    Examples:
      splatrender animate demo -o clip.mp4
      splatrender animate demo --key 0,-1,-4:0,0,0 --key 3,-2,-1:0,0,0 --seconds 4 -o shot.mp4
      splatrender animate scene.ply --cameras shot.json -o shot.mp4
      splatrender animate scene.ply --cameras sparse/0 -o 'views/{name}.png'
      splatrender animate scene.ply --cameras cameras.json --frames 600 -o flight.mp4
    """
    request = Request(given)
    files = output_of(request)
    request.start_gpu()
    from splatrender.cameras import Key, Keyframes, plan_animation

    keys: list[Key] = []
    for eye, target in request["key"]:
        if eye == target:
            raise UsageError(f"key {len(keys)}: the eye and the target are the same point; move one of them")
        keys.append(Key(eye, target))
    scene, plan = request.planned(
        plan_animation,
        keyframes=Keyframes(keys) if keys else None,
        **{name: request[name] for name in ("frames", "seconds", "fps", "every")},
        one_size=files.one_size,
        even=files.even,
    )
    write(request, scene, plan, files)
