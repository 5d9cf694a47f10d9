"""The scene, and the options that apply as it loads."""

from collections.abc import Sequence
from typing import get_args

import click

from splatrender.cli import values
from splatrender.cli.groups import under
from splatrender.cli.values import choice, number
from splatrender.settings import DecoderForm, Kernel


def one_scene(names: Sequence[str]) -> str:
    if len(names) > 1:
        raise click.UsageError(
            f"{len(names)} scenes were given ({names[0]}, {names[1]}); give one, or put {{scene}} in the "
            "output's name to draw each. Numbered frames are one scene: name their folder, or put the "
            "pattern in quotes, as you would a name with spaces"
        )
    return names[0]


SCENE = click.Argument(
    ["scene"], nargs=-1, required=True, callback=lambda _, __, names: one_scene(names), metavar="SCENE"
)
SCENES = click.Argument(["scenes"], nargs=-1, required=True, metavar="SCENE...")

cleaning = under("Cleaning")
CLEANING = [
    cleaning("--clean", bool, "Remove detached floaters and faint haze.", is_flag=True),
    cleaning("--crop-box", values.BOX, "Keep the splats between two corners."),
    cleaning("--crop-sphere", values.SPHERE, "Keep the splats within a sphere."),
    cleaning("--min-opacity", number("OPACITY", "0.1"), "Drop fainter splats.", default=0.0),
    cleaning("--max-scale", number("LENGTH", "0.5"), "Drop splats with a longer axis."),
    cleaning("--sh-degree", int, "Use view-dependent colour only up to this degree.", metavar="0-3"),
]

loading = under("What a scene file may not say")
LOADING = [
    loading(
        "--kernel",
        choice(*get_args(Kernel)),
        f"How its trainer drew a splat: {', '.join(get_args(Kernel))}.",
        metavar="NAME",
    ),
    loading("--antialias/--no-antialias", bool, "Whether it was trained antialiased.", default=None),
    loading(
        "--low-pass", number("VARIANCE", "0.3"), "Its trainer's screen filter, in square pixels. Usually 0.3."
    ),
    loading("--spz-axes", str, "Where an SPZ's X, Y and Z point, such as RUB or RDF.", metavar="AXES"),
    loading("--lod", int, "A streamed SOG's level of detail. 0 is the finest.", metavar="LEVEL"),
    loading("--duration", int, "A dynamic clip's length.", metavar="FRAMES"),
    loading(
        "--decoder",
        choice(*get_args(DecoderForm)),
        f"STG Full's: {', '.join(get_args(DecoderForm))}.",
        metavar="FORM",
    ),
]
