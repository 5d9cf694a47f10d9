"""The `info` command."""

import json
from typing import Any

import click

from splatrender.cli.console import one_line
from splatrender.cli.groups import Command
from splatrender.cli.options.output import AS_JSON
from splatrender.cli.options.scene import CLEANING, LOADING, SCENE
from splatrender.cli.request import Request


@click.command(cls=Command, params=[SCENE, AS_JSON, *CLEANING, *LOADING])
def info(**given: Any) -> None:
    """Say what is in a scene file. Needs no GPU.

    \b
    Examples:
      splatrender info scene.ply
      splatrender info scene.sog --json
    """
    from splatrender.model.timeline import Timeline

    request = Request(given)
    whole = request.scene()
    first = whole.scene(0) if isinstance(whole, Timeline) else whole
    facts = {
        "file": str(whole.sources[0]),
        "format": whole.format,
        "splats": len(first),
        "sh_degree": first.sh_degree,
        "dynamic": whole.dynamic,
        "frames": whole.clip and whole.clip.frames,
        "fps": whole.clip and whole.clip.fps,
        "decoder": first.decoder and first.decoder.form,
        "antialias": first.antialias,
        "low_pass": first.low_pass,
        "background": whole.background,
        "up": whole.up,
        "lowest": [float(str(axis.min())) for axis in first.means.T] if len(first) else None,
        "highest": [float(str(axis.max())) for axis in first.means.T] if len(first) else None,
    }
    if request["as_json"]:
        click.echo(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        if value is not None:
            click.echo(f"{name.replace('_', ' '):<10} {_spelled(value)}")


def _spelled(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value + 0:.10g}"
        case list() | tuple():
            return ",".join(map(_spelled, value))
    return one_line(str(value))
