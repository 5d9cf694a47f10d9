"""The command that puts the sort variants side by side."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from splatrender.cli.console import table
from splatrender.cli.groups import Command, under
from splatrender.cli.options.camera_options import CAMERA
from splatrender.cli.options.output_options import AS_JSON, BACKGROUND, SIZE, output
from splatrender.cli.options.rendering_options import ENGINE
from splatrender.cli.options.scene_options import CLEANING, LOADING, SCENE
from splatrender.cli.request import Request
from splatrender.cli.values import FILE
from splatrender.errors import SplatError
from splatrender.output import check_writable, write_file
from splatrender.settings import VARIANTS

if TYPE_CHECKING:
    from splatrender.analysis.sort_comparison import Result

comparing = under("Comparison")


@click.command(
    cls=Command,
    params=[
        SCENE,
        comparing(
            "--variant variants",
            click.Choice(["auto", *VARIANTS], case_sensitive=False),
            f"{', '.join(VARIANTS)}. Repeat it for several. Default: all.",
            multiple=True,
            metavar="NAME",
        ),
        comparing("--frames", int, "Views along the orbit. Default: 24.", default=24, metavar="N"),
        AS_JSON,
        output("--plot", FILE, "Also draw a chart, as .png, .svg or .pdf.", metavar="FILE"),
        SIZE,
        BACKGROUND,
        *CAMERA,
        *CLEANING,
        *LOADING,
        *ENGINE,
    ],
)
def compare(**given: Any) -> None:
    """Time the sort variants, and check that they agree.

    They take turns over one orbit, after a warm-up. `comparison` always runs, as the baseline. The exit
    status is 1 if any order or any pixel differs.

    \b
    Examples:
      splatrender compare demo
      splatrender compare scene.ply --variant radix8 --variant radix11 --plot chart.png
    """
    request = Request(given)
    plot = request["plot"]
    if plot:
        check_writable(plot)
        from splatrender.analysis import chart

        chart.check(plot)
    request.start_gpu()
    from splatrender.analysis.sort_comparison import compare_variants
    from splatrender.cameras import plan_turntable

    scene, plan = request.planned(plan_turntable, frames=request["frames"])
    if plot:
        check_writable(plot, (*scene.sources, *plan.sources))
    with request.console as console:
        report = compare_variants(
            scene,
            plan.shots,
            request["variants"] or VARIANTS,
            request.settings,
            request["device"],
            console.progress,
        )
    if request["as_json"]:
        click.echo(json.dumps(asdict(report), indent=2))
    else:
        click.echo(
            f"{report.visible_splats:,} splats visible (median of {report.frames} views), on {report.adapter}"
        )
        headings = ["variant", "sort ms", "p95", "frame ms", "sort speed-up", "same order", "same pixels"]
        click.echo(table([headings, *map(_row, report.variants)]))
    if plot:
        write_file(plot, chart.drawn(report, plot))
    if different := [result.variant for result in report.variants if not result.identical]:
        raise SplatError(
            f"{' and '.join(different)} did not match comparison on {report.adapter}; "
            "update its driver, or use --variant comparison"
        )


def _row(result: "Result") -> list[str]:
    times = (
        "-" if ms is None else f"{ms:.3f}" for ms in (result.sort_ms, result.sort_p95_ms, result.frame_ms)
    )
    speedup = "-" if result.speedup is None else f"{result.speedup:.2f}x"
    return [
        result.variant,
        *times,
        speedup,
        *("yes" if same else "NO" for same in (result.same_order, result.same_pixels)),
    ]
