"""The scene, and the options that apply as it loads."""

from typing import get_args

import click

from splatrender.cli import values
from splatrender.cli.groups import under
from splatrender.cli.values import choice, number
from splatrender.settings import DecoderForm


def _one_scene(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> str:
    if len(names) > 1:
        raise click.UsageError(
            f"{len(names)} scenes were given ({names[0]}, {names[1]}); give one. Numbered frames are "
            "one scene: name their folder, or put the pattern in quotes, as you would a name with spaces"
        )
    return names[0]


SCENE = click.Argument(["scene"], nargs=-1, required=True, callback=_one_scene, metavar="SCENE")

cleaning = under("Cleaning")
CLEANING = [
    cleaning("--crop-box", values.BOX, "Keep the splats between two corners."),
    cleaning("--crop-sphere", values.SPHERE, "Keep the splats within a sphere."),
    cleaning("--min-opacity", number("OPACITY", "0.1"), "Drop fainter splats.", default=0.0),
    cleaning("--max-scale", number("LENGTH", "0.5"), "Drop splats with a longer axis."),
    cleaning("--sh-degree", int, "Use view-dependent colour only up to this degree.", metavar="0-3"),
]

loading = under("What a scene file may not say")
LOADING = [
    loading("--antialias/--no-antialias", bool, "Whether it was trained antialiased.", default=None),
    loading(
        "--low-pass", number("VARIANCE", "0.3"), "Its trainer's screen filter, in square pixels. Usually 0.3."
    ),
    loading("--spz-axes", str, "Where an SPZ's X, Y and Z point, such as RUB or RDF.", metavar="AXES"),
    loading("--duration", int, "A dynamic clip's length.", metavar="FRAMES"),
    loading(
        "--decoder",
        choice(*get_args(DecoderForm)),
        f"STG Full's: {', '.join(get_args(DecoderForm))}.",
        metavar="FORM",
    ),
]
