"""The options that place the camera."""

from typing import get_args

from splatrender.cli import values
from splatrender.cli.groups import under
from splatrender.cli.values import FILE, choice, number
from splatrender.settings import Projection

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
    camera("--cameras", FILE, "cameras.json, COLMAP, transforms.json, a camera path, ...", metavar="FILE"),
    camera("--view", str, "One view of the camera file.", metavar="INDEX|NAME"),
    camera(
        "--dataparser", FILE, "nerfstudio's dataparser_transforms.json for those cameras.", metavar="FILE"
    ),
]
