"""The options that say how frames are drawn."""

from typing import get_args

from splatrender.cli.groups import under
from splatrender.cli.values import choice, number
from splatrender.settings import Rasterizer, Variant

sampling = under("Blur and supersampling")
SAMPLING = [
    sampling(
        "--quality",
        choice("draft", "good", "best"),
        "draft, good or best: picks the sample counts.",
        metavar="LEVEL",
    ),
    sampling("--shutter", number("FRACTION", "0.5"), "Motion blur over this much of a frame."),
    sampling(
        "--aperture", number("DIAMETER", "0.05"), "Depth of field, from a lens this wide in scene units."
    ),
    sampling("--focus", number("DISTANCE", "3"), "What stays sharp. Default: the target."),
    sampling("--supersample", int, "Sample each pixel on a K x K grid.", metavar="K"),
    sampling(
        "--smooth-order/--no-smooth-order",
        bool,
        "Fade between depth orders, so that splats do not pop. Part of good and best, if the camera moves.",
        default=None,
    ),
    sampling("--samples", int, "Pictures averaged into each frame.", metavar="N"),
]

engine = under("Rendering")
VARIANT = engine(
    "--variant",
    choice(*get_args(Variant)),
    f"Who sorts: {', '.join(get_args(Variant))}.",
    default="auto",
    metavar="NAME",
)
ENGINE = [
    engine(
        "--rasterizer",
        choice(*get_args(Rasterizer)),
        "auto, tiles (compute) or quads (hardware blending).",
        default="auto",
        metavar="NAME",
    ),
    engine("--device", str, "An adapter from `splatrender devices`.", metavar="INDEX|NAME"),
    engine("-q --quiet", bool, "Show no progress, and only the notes that warn.", is_flag=True),
]
TIMINGS = engine("--timings", bool, "Show where the time went.", is_flag=True)
