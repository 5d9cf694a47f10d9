"""Turn a request into a job, and report on it."""

from typing import TYPE_CHECKING

import click

from splatrender.cli.console import table
from splatrender.cli.request import Request
from splatrender.output import Output, write_file
from splatrender.timings import Timings

if TYPE_CHECKING:
    from splatrender.cameras import Plan
    from splatrender.model.drawable import Drawable


def output_of(request: Request) -> Output:
    return Output(
        **{name: request[name] for name in ("path", "depth", "bit_depth", "codec", "crf", "preset")},
        transparent=request["background"] is None,
        others=(request["save_cameras"],) if request["save_cameras"] else (),
    )


def write(request: Request, scene: "Drawable", plan: "Plan", output: Output) -> None:
    output.warm_up()
    from splatrender import job
    from splatrender.cameras import cameras_json

    fps = request["fps"] or plan.fps
    work = job.Job(
        scene,
        plan.shots,
        request.settings,
        output,
        fps,
        inputs=plan.sources,
        frame_range=request["frame_range"],
        resume=bool(request["resume"]),
        load=request.loader(anywhere=True),
    )
    with request.console as console:
        rendered = job.run(
            work,
            device=request["device"],
            cluster=request["cluster"],
            timings=request.timings if request["timings"] else None,
            on_progress=console.progress,
            on_note=console.note,
        )
    if request["save_cameras"]:
        write_file(request["save_cameras"], cameras_json(plan.shots, fps=fps).encode())
    if request["timings"]:
        click.echo(_breakdown(request.timings, max(rendered, 1)), err=True)


def _breakdown(timings: Timings, frames: int) -> str:
    stages = {**timings.seconds, "wall clock": timings.elapsed}
    rows = [
        [stage, f"{1e3 * seconds:.1f}", f"{1e3 * seconds / frames:.3f}"] for stage, seconds in stages.items()
    ]
    return table([["stage", "ms", "ms a frame"], *rows]) + "\nStages overlap, and some use several cores."
