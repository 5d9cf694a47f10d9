"""The `info` command."""

import json
from typing import TYPE_CHECKING, Any

import click

from splatrender.cli.console import one_line
from splatrender.cli.groups import Command
from splatrender.cli.options.output_options import AS_JSON
from splatrender.cli.options.scene_options import CLEANING, LOADING, SCENE
from splatrender.cli.request import Request

if TYPE_CHECKING:
    from splatrender.model.drawable import Drawable, Instance

PERCENTILES = (1, 10, 50, 90, 99)
MOST_SAMPLED = 1_000_000  # splats, for the percentiles


@click.command(cls=Command, params=[SCENE, AS_JSON, *CLEANING, *LOADING])
def info(**given: Any) -> None:
    """Say what is in a scene file. Needs no GPU.

    \b
    Examples:
      splatrender info scene.ply
      splatrender info scene.sog --json
    """
    request = Request(given)
    facts = _facts(request.scene())
    if request["as_json"]:
        click.echo(json.dumps(facts, indent=2))
        return
    scenes = facts.pop("scenes", [])
    for name, value in facts.items():
        if value is not None:
            click.echo(f"{name.removesuffix('_percentiles').replace('_', ' '):<10} {_spelled(value)}")
    for each in scenes:
        click.echo(one_line("scene      {name}: {splats:,} splats of {format}, {file}".format(**each)))


def _facts(whole: "Drawable") -> dict[str, Any]:
    """Of a timeline or a moving stage, the splats are those at its start."""
    from splatrender.cameras.framing import find_up
    from splatrender.model.stage import Stage

    instances, up = whole.instances(0.0), find_up(whole)
    first = instances[0].scene
    facts = {
        "file": str(whole.sources[0]),
        "format": whole.format,
        "splats": sum(len(each.scene) for each in instances),
        "sh_degree": max(each.scene.sh_degree for each in instances),
        "kernel": first.kernel,
        "dynamic": whole.dynamic,
        "frames": whole.clip and whole.clip.frames,
        "fps": whole.clip and whole.clip.fps,
        "decoder": first.decoder and first.decoder.form,
        "antialias": _common(each.scene.antialias for each in instances),
        "low_pass": _common(each.scene.low_pass for each in instances),
        "blending": "linear" if first.linear else "sRGB",
        "background": whole.background,
        "up": up.vector,
        "up_from": up.source,
        "other_up": up.other,
        **_statistics(instances),
    }
    return facts | ({"scenes": list(map(_staged, instances))} if isinstance(whole, Stage) else {})


def _staged(instance: "Instance") -> dict[str, Any]:
    fields = {
        name: getattr(instance.scene, name) for name in ("format", "sh_degree", "antialias", "low_pass")
    }
    return {
        "name": instance.name,
        "file": str(instance.scene.sources[0]),
        "splats": len(instance.scene),
    } | fields


def _statistics(instances: "list[Instance]") -> dict[str, Any]:
    """In world units. A splat's size is its longest standard deviation, as `max_scale` takes it."""
    import numpy as np

    step = sum(len(each.scene) for each in instances) // MOST_SAMPLED + 1
    corners, sizes, opacities = [], [], []
    for scene, _, transform, _, _ in (each for each in instances if len(each.scene)):
        means = transform.apply(scene.means).astype(scene.means.dtype) if transform else scene.means
        corners += [[float(str(end(axis))) for axis in means.T] for end in (np.min, np.max)]
        sizes.append(
            np.maximum.reduce(scene.scales[::step].T) * np.float64(transform.scale if transform else 1)
        )
        opacities.append(scene.opacities[::step])

    def percentiles(parts: list[np.ndarray]) -> dict[str, float]:
        values = np.percentile(np.concatenate(parts), PERCENTILES)
        return {
            str(percent): float(f"{value:.3g}") for percent, value in zip(PERCENTILES, values, strict=True)
        }

    return {
        "lowest": np.min(corners, axis=0).tolist() if corners else None,
        "highest": np.max(corners, axis=0).tolist() if corners else None,
        "size_percentiles": percentiles(sizes) if sizes else None,
        "opacity_percentiles": percentiles(opacities) if sizes else None,
    }


def _common(values: Any) -> Any:
    """The value that all have, or None."""
    first, *others = set(values)
    return None if others else first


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
        case dict():
            return "  ".join(f"{percent}%: {_spelled(each)}" for percent, each in value.items())
    return one_line(str(value))
