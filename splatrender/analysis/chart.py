"""A comparison of the sort variants as a bar chart. Needs the optional matplotlib."""

from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from splatrender.errors import SplatError, UsageError

if TYPE_CHECKING:
    from splatrender.analysis.sort_comparison import Report

SUFFIXES = (".png", ".svg", ".pdf")


def check(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{path}: a chart's name must end in {', '.join(SUFFIXES)}")
    if not find_spec("matplotlib"):
        raise SplatError("--plot needs matplotlib; run: pip install matplotlib")


def drawn(report: "Report", path: Path) -> bytes:
    """The chart, in the format that `path` names."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    figure.suptitle(f"{report.visible_splats:,} visible splats on {report.adapter}", parse_math=False)
    names = [result.variant for result in report.variants]
    panels = {
        "sort, median ms": [result.sort_ms or 0 for result in report.variants],
        "frame, median ms": [result.frame_ms for result in report.variants],
    }
    for axes, (label, times) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.bar_label(axes.barh(names, times), fmt="%.3g", padding=3)
        axes.set(xlabel=label, xmargin=0.15)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    file = BytesIO()
    figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
    return file.getvalue()
