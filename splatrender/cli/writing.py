"""Turn a request into a job, and report on it."""

from contextlib import closing
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from splatrender.cli.console import table
from splatrender.cli.request import Request
from splatrender.output import Output, write_file

if TYPE_CHECKING:
    from splatrender.cameras import Plan
    from splatrender.model.drawable import Drawable


def output_of(request: Request) -> Output:
    request.output = Output(
        **{field.name: request[field.name] for field in fields(Output) if request[field.name] is not None},
        transparent=request["background"] is None,
        others=tuple(filter(None, (request["save_cameras"], request["save_shot"]))),
    )
    return request.output


def write(request: Request, scene: "Drawable", plan: "Plan", output: Output, device: Any = None) -> None:
    from splatrender import job
    from splatrender.cameras import cameras_json

    fps = request["fps"] or plan.fps
    work = job.Job(
        scene,
        plan.shots,
        request.settings,
        output,
        fps,
        inputs=request.inputs,
        frame_range=request["frame_range"],
        resume=bool(request["resume"]),
        load=request.source.absolute().load,
        holdout=request["holdout"],
        why_blank=plan.why_blank,
    )
    with closing(scene), request.console as console:
        rendered = job.run(
            work,
            device=device or request["device"],
            renderer=request.renderer,
            cluster=request["cluster"],
            timings=request.timings if request["timings"] else None,
            on_progress=console.progress,
            on_note=console.note,
        )
    request.frames.append(rendered)
    if request["save_cameras"]:
        write_file(request["save_cameras"], cameras_json(plan.shots, fps=fps).encode())
    if not request.in_batch:
        report_timings(request)


def report_timings(request: Request) -> None:
    if request["timings"]:
        stages = {**request.timings.seconds, "wall clock": request.timings.elapsed}
        frames = max(sum(request.frames), 1)
        rows = [[stage, f"{1e3 * time:.1f}", f"{1e3 * time / frames:.3f}"] for stage, time in stages.items()]
        click.echo(table([["stage", "ms", "ms a frame"], *rows]), err=True)
        click.echo("Stages overlap, and some use several cores.", err=True)
