"""The options that say what is written."""

import click

from splatrender.cli import values
from splatrender.cli.groups import under
from splatrender.cli.values import FILE, choice
from splatrender.output import CODECS, DEPTH_MODES, PRESETS

output = under("Output")
PATH_HELP = "A picture, a video, or a sequence such as frames/%04d.png or shot.####.exr."
PATH = output("-o --output path", FILE, PATH_HELP, required=True, metavar="FILE")
SIZE = output("--size", values.SIZE, "In pixels. Default: a camera file's own, else 1920x1080.")
BACKGROUND = output(
    "--background",
    values.BACKGROUND,
    "A name, #rrggbb or transparent. Default: black, or white if trained on it.",
    default="auto",
)
passes = under("Passes (numbers in .exr or .npy, else colours; those that name one .exr are its layers)")
PICTURE = [
    SIZE,
    BACKGROUND,
    output(
        "--bit-depth", click.Choice([8, 16, 32]), "Bits a channel: 16 for PNG, 32 for EXR.", metavar="BITS"
    ),
    output("--save-cameras", FILE, "Also write the shots as a cameras.json.", metavar="FILE"),
    passes("--depth", FILE, "Also write depth. A 16-bit PNG holds thousandths of a unit.", metavar="FILE"),
    passes(
        "--depth-mode",
        choice(*DEPTH_MODES),
        "expected (the default), or median, which lies on a surface.",
        metavar="MODE",
    ),
    passes("--normals", FILE, "Also write normals, in the scene's axes.", metavar="FILE"),
    passes("--mattes", FILE, "Also write each staged scene's share of each pixel.", metavar="FILE"),
    passes("--holdout", FILE, "Leave out the splats behind this depth: .exr or .npy.", metavar="FILE"),
]
AS_JSON = output("--json as_json", bool, "Print JSON.", is_flag=True)

video = under("Video and sequences")
VIDEO = [
    video("--fps", values.RATE, "Frames a second. Default: the clip's or camera file's own, else 30."),
    video("--codec", choice(*CODECS), f"{', '.join(CODECS)}. Default: by the file's name.", metavar="NAME"),
    video("--crf", int, "Quality: lower is better and larger. Default: 18 for H.264.", metavar="N"),
    video(
        "--preset",
        choice(*PRESETS),
        "ultrafast to veryslow, as in x264. Default: a quicker medium.",
        metavar="NAME",
    ),
    video("--start-frame", int, "The first frame's number, such as 1001. Default: 0.", metavar="N"),
    video("--frame-range", values.FRAME_RANGE, "Only frames A to B - 1, numbered as in the whole."),
    video("--resume", bool, "Skip the frames of a sequence that this job wrote before.", is_flag=True),
    video("--cluster", str, "Render on the workers of this Dask scheduler.", metavar="ADDRESS"),
]
