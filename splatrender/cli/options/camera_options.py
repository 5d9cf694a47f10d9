"""The options that place the camera."""

from pathlib import Path
from typing import get_args

import click

from splatrender.cli import values
from splatrender.cli.groups import under
from splatrender.cli.values import FILE, choice, number
from splatrender.settings import Projection


def _only_one(context: click.Context, option: click.Parameter, paths: tuple[Path, ...]) -> Path | None:
    if len(paths) > 1:
        raise click.UsageError(
            f"{option.opts[0]} is given {len(paths)} times; run one command for each file", context
        )
    return paths[0] if paths else None


ONE_FILE = {"metavar": "FILE", "multiple": True, "callback": _only_one}

camera = under("Camera (whatever you leave out is chosen for you)")
CAMERA = [
    camera("--azimuth", number("DEGREES", "90"), "Move the chosen camera around the subject, to its right."),
    camera("--elevation", number("DEGREES", "30"), "Look from this far above the horizon."),
    camera("--zoom", number("FACTOR", "1.5"), "Show the subject this many times larger."),
    camera("--eye", values.POINT, "Where the camera stands, in the scene file's coordinates."),
    camera("--target", values.POINT, "What it looks at."),
    camera("--up", values.DIRECTION, "Which way is up, such as -y or z."),
    camera("--fov", number("DEGREES", "50"), "The angle from top to bottom. Default: 50."),
    camera(
        "--projection", choice(*get_args(Projection)), f"{', '.join(get_args(Projection))}.", metavar="LENS"
    ),
    camera("--near", number("DISTANCE", "0.2"), "Leave out splats that are nearer."),
    camera("--time", values.TIME, "Scene time, 0 to 1: frozen at T, or from A up to B."),
    camera("--cameras", FILE, "A shot, COLMAP, transforms.json, a glTF camera, ...", **ONE_FILE),
    camera("--view", str, "One view of the camera file.", metavar="INDEX|NAME"),
    camera(
        "--dataparser", FILE, "nerfstudio's dataparser_transforms.json for those cameras.", metavar="FILE"
    ),
    camera("--rotation-order", str.lower, "Of a .chan file. Default: Nuke's, zxy.", metavar="AXES"),
]
