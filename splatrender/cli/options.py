"""Every option, declared once. Its name in Python is that of the field which takes its value."""

from pathlib import Path
from typing import get_args

import click

from splatrender.cli import values
from splatrender.cli.groups import under
from splatrender.cli.values import number
from splatrender.output import CODECS, PRESETS
from splatrender.settings import DecoderForm, Projection, Rasterizer, Variant


def _choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


def _one_scene(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> str:
    if len(names) > 1:
        raise click.UsageError(
            f"{len(names)} scenes were given ({names[0]}, {names[1]}); give one. Numbered frames are "
            "one scene: name their folder, or put the pattern in quotes, as you would a name with spaces"
        )
    return names[0]


FILE = click.Path(path_type=Path, readable=False)
SCENE = click.Argument(["scene"], nargs=-1, required=True, callback=_one_scene, metavar="SCENE")

output = under("Output")
PATH_HELP = "A picture, a video, or a sequence such as frames/%04d.png. The name picks the format."
PATH = output("-o --output path", FILE, PATH_HELP, required=True, metavar="FILE")
SIZE = output("--size", values.SIZE, "In pixels. Default: a camera file's own, else 1920x1080.")
BACKGROUND = output(
    "--background",
    values.BACKGROUND,
    "A name, #rrggbb or transparent. Default: black, or white if trained on it.",
    default="auto",
)
PICTURE = [
    SIZE,
    BACKGROUND,
    output(
        "--depth", FILE, "Also write depth: numbers in .exr or .npy, else a coloured preview.", metavar="FILE"
    ),
    output(
        "--bit-depth", click.Choice([8, 16, 32]), "Bits a channel: 16 for PNG, 32 for EXR.", metavar="BITS"
    ),
    output("--save-cameras", FILE, "Also write the shots as a cameras.json.", metavar="FILE"),
]
AS_JSON = output("--json as_json", bool, "Print JSON.", is_flag=True)

video = under("Video and sequences")
VIDEO = [
    video("--fps", values.RATE, "Frames a second. Default: the clip's or camera file's own, else 30."),
    video("--codec", _choice(*CODECS), f"{', '.join(CODECS)}. Default: by the file's name.", metavar="NAME"),
    video("--crf", int, "Quality: lower is better and larger. Default: 18 for H.264.", metavar="N"),
    video(
        "--preset", _choice(*PRESETS), "ultrafast to veryslow, as in x264. Default: medium.", metavar="NAME"
    ),
    video("--frame-range", values.FRAME_RANGE, "Only frames A to B - 1, numbered as in the whole."),
    video("--resume", bool, "Skip the frames of a sequence that this job wrote before.", is_flag=True),
    video("--cluster", str, "Render on the workers of this Dask scheduler.", metavar="ADDRESS"),
]

camera = under("Camera (whatever you leave out is chosen for you)")
CAMERA = [
    camera("--eye", values.POINT, "Where the camera stands, in the scene file's coordinates."),
    camera("--target", values.POINT, "What it looks at."),
    camera("--up", values.DIRECTION, "Which way is up, such as -y or z."),
    camera("--fov", number("DEGREES", "50"), "The angle from top to bottom. Default: 50."),
    camera(
        "--projection", _choice(*get_args(Projection)), f"{', '.join(get_args(Projection))}.", metavar="LENS"
    ),
    camera("--near", number("DISTANCE", "0.2"), "Leave out splats that are nearer."),
    camera("--time", values.TIME, "Scene time, 0 to 1: frozen at T, or from A up to B."),
    camera("--cameras", FILE, "cameras.json, COLMAP, transforms.json, a camera path, ...", metavar="FILE"),
    camera("--view", str, "One view of the camera file.", metavar="INDEX|NAME"),
    camera(
        "--dataparser", FILE, "nerfstudio's dataparser_transforms.json for those cameras.", metavar="FILE"
    ),
]

sampling = under("Blur and supersampling")
SAMPLING = [
    sampling(
        "--quality",
        _choice("draft", "good", "best"),
        "draft, good or best: picks the sample counts.",
        metavar="LEVEL",
    ),
    sampling("--shutter", number("FRACTION", "0.5"), "Motion blur over this much of a frame."),
    sampling(
        "--aperture", number("DIAMETER", "0.05"), "Depth of field, from a lens this wide in scene units."
    ),
    sampling("--focus", number("DISTANCE", "3"), "What stays sharp. Default: the target."),
    sampling("--supersample", int, "Sample each pixel on a K x K grid.", metavar="K"),
    sampling("--samples", int, "Pictures averaged into each frame.", metavar="N"),
]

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
        _choice(*get_args(DecoderForm)),
        f"STG Full's: {', '.join(get_args(DecoderForm))}.",
        metavar="FORM",
    ),
]

engine = under("Rendering")
VARIANT = engine(
    "--variant",
    _choice(*get_args(Variant)),
    f"Who sorts: {', '.join(get_args(Variant))}.",
    default="auto",
    metavar="NAME",
)
ENGINE = [
    engine(
        "--rasterizer",
        _choice(*get_args(Rasterizer)),
        "auto, tiles (compute) or quads (hardware blending).",
        default="auto",
        metavar="NAME",
    ),
    engine("--device", str, "An adapter from `splatrender devices`.", metavar="INDEX|NAME"),
    engine("-q --quiet", bool, "Show no progress, and only the notes that warn.", is_flag=True),
]
TIMINGS = engine("--timings", bool, "Show where the time went.", is_flag=True)

DRAWING = [*CAMERA, *SAMPLING, *CLEANING, *LOADING, VARIANT, *ENGINE, TIMINGS]
