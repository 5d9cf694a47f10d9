"""The table of `render --explain`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from splatrender.cli.console import table
from splatrender.cli.request import Request
from splatrender.errors import InfoNote, UsageError

if TYPE_CHECKING:
    from splatrender.model.drawable import Drawable
    from splatrender.model.explanation import Explanation
    from splatrender.model.shot import Shot

HEADINGS = ["row", "depth", "opacity", "alpha", "transmittance", "weight", "red", "green", "blue"]


def explain(request: Request, scene: "Drawable", shot: "Shot") -> None:
    from splatrender.model import sampling
    from splatrender.render.renderer import Renderer

    [sample, *others] = sampling.samples(shot, request.settings.sampling)
    if others or sample.time != shot.time:
        raise UsageError("--explain follows one sharp picture; drop the blur and supersampling options")
    x, y = request["explain"]
    settings = replace(request.settings, pixel_format="float32")
    with Renderer(scene, **vars(settings), device=request["device"]) as renderer:
        if not request["path"]:
            request.console.note(InfoNote(f"Rendering on {renderer.gpu.name}"))
        explanation = renderer.explain(shot.camera, (x, y), shot.time)
        red, green, blue, *alpha = renderer.render(shot.camera, shot.time).pixels[y, x]
    if scene.instances(shot.time)[0].scene.decoder:
        request.console.note(
            "These are the first three of nine channels; the scene's decoder makes the pixel of them"
        )
    # A transparent picture has straight alpha, but the sums are premultiplied.
    rendered = [level * (alpha[0] if alpha else 1) for level in (red, green, blue)]
    click.echo(table([HEADINGS, *_rows(explanation), _total("rendered", rendered)]))


def _rows(found: "Explanation") -> list[list[str]]:
    columns = zip(
        found.opacities, found.alphas, found.transmittances, found.weights, *found.colours.T, strict=False
    )
    splats = [
        [str(row), f"{depth:.6g}", *_fixed(rest)]
        for row, depth, rest in zip(found.rows, found.depths, columns, strict=True)
    ]
    left = found.transmittances[-1]
    return [
        *splats,
        ["background", "", "", "", *_fixed([left, left, *(found.background or (0, 0, 0))])],
        _total("front to back", found.front_to_back()),
        _total("back to front", found.back_to_front()),
    ]


def _total(label: str, colour: Iterable[float]) -> list[str]:
    return [label, "", "", "", "", "", *_fixed(colour)]


def _fixed(numbers: Iterable[float]) -> list[str]:
    return [f"{number:.4f}" for number in numbers]
