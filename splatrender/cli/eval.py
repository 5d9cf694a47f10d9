"""The `eval` command."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from splatrender.cli import values
from splatrender.cli.console import one_line, table
from splatrender.cli.groups import Command, under
from splatrender.cli.options.camera_options import ONE_FILE
from splatrender.cli.options.output_options import AS_JSON, BACKGROUND, output
from splatrender.cli.options.rendering_options import ENGINE, VARIANT
from splatrender.cli.options.scene_options import CLEANING, LOADING, SCENES
from splatrender.cli.request import Request
from splatrender.cli.values import FILE, number
from splatrender.errors import SplatError, UsageError
from splatrender.output import check_writable, names
from splatrender.output.files import check_replaceable

if TYPE_CHECKING:
    from splatrender.analysis.eval_views import Views
    from splatrender.analysis.evaluation import Evaluation
    from splatrender.model.drawable import Drawable

MOST_NAMED = 20

viewing = under("Views and photographs (by default, those of the scene's dataset)")


@click.command(
    "eval",
    cls=Command,
    params=[
        SCENES,
        viewing("--cameras", FILE, "cameras.json, COLMAP, transforms.json, ...", **ONE_FILE),
        viewing("--images", FILE, "The photographs' folder, such as images_4.", metavar="DIR"),
        viewing("--against", str, "Compare with this scene's renders instead.", metavar="SCENE"),
        viewing("--every", int, "Only every Nth view; 8 is the usual test split.", default=1, metavar="N"),
        viewing("--view", str, "Only this view.", metavar="INDEX|NAME"),
        viewing("--size", values.SIZE, "Resize the photographs. Default: as they were trained on."),
        viewing("--near", number("DISTANCE", "0.2"), "The trainer's near plane."),
        viewing("--time", number("T", "0.5"), "Scene time, where the views have none."),
        viewing("--dataparser", FILE, "nerfstudio's dataparser_transforms.json.", metavar="FILE"),
        output("-o --output folder", FILE, "Also write photograph, render and error here.", metavar="DIR"),
        AS_JSON,
        BACKGROUND,
        *CLEANING,
        *LOADING,
        VARIANT,
        *ENGINE,
    ],
)
def evaluate(**given: Any) -> None:
    """Score scenes against photographs: PSNR and SSIM.

    Several scenes give one table. The exit status is 1 if a view has no photograph.

    \b
    Examples:
      splatrender eval output/garden --every 8
      splatrender eval scene.ply scene.sog --cameras sparse/0 --images images_4 --json
      splatrender eval scene.sog --against scene.ply -o errors
    """
    request = Request(given)
    if request["against"] and request["images"]:
        raise UsageError("`against` takes the place of the photographs; give it or `images`, not both")
    if request["every"] < 1 or (request["every"] > 1 and request["view"] is not None):
        raise UsageError("`every` must be 1 or more, and cannot go with `view`")
    request.start_gpu()
    request.check()
    from splatrender.formats import each_scene

    scenes = list(dict.fromkeys(each_scene(request["scenes"])))
    results = dict(zip(scenes, _evaluations(request, scenes), strict=True))
    if request["as_json"]:
        reports = [{"scene": scene, **asdict(result)} for scene, result in results.items()]
        click.echo(json.dumps(reports if len(reports) > 1 else reports[0], indent=2))
    else:
        click.echo(_table(results))
    if missing := list(dict.fromkeys(name for result in results.values() for name in result.missing)):
        more = f" and {len(missing) - MOST_NAMED:,} more" if len(missing) > MOST_NAMED else ""
        raise SplatError(
            f"no photograph of {', '.join(missing[:MOST_NAMED])}{more}, so the means leave "
            f"{'it' if len(missing) == 1 else 'them'} out; restore the files, or check `images`"
        )


def _evaluations(request: Request, scenes: list[str]) -> "Iterator[Evaluation]":
    """A scene with no trainer's files, such as a compressed copy, takes the views of one that has them."""
    from splatrender.analysis.evaluation import evaluate
    from splatrender.formats import scene_name

    each = [request.for_scene(name) for name in scenes]
    request.inputs.add(map(Path, filter(os.path.isfile, scenes)))
    guide = _reference(request) if request["against"] else max(each, key=_side_files)
    labels = names.distinct(map(scene_name, scenes)) if len(scenes) > 1 else [""]
    with ExitStack() as stack:
        guide_scene = stack.enter_context(closing(guide.scene()))
        request.inputs.add(guide_scene.sources)
        guide_views = _views(request, guide_scene)
        for one, label in zip(each, labels, strict=True):
            with closing(guide_scene if one is guide else one.scene()) as scene, request.console as console:
                settings, views = request.settings, guide_views
                if one is not guide and _side_files(one)[0] and not request["against"]:
                    views = _views(request, scene)
                elif settings.background == "auto":
                    settings = replace(settings, background=guide_scene.background)
                yield evaluate(
                    scene,
                    views,
                    settings,
                    against=guide_scene if request["against"] else None,
                    sheets=_sheets(request, views, label) if request["folder"] else (),
                    device=request["device"],
                    on_progress=console.progress,
                )


def _side_files(request: Request) -> tuple[bool, bool]:
    """Whether a scene has a trainer's settings, and whether it has camera files."""
    from splatrender.cameras.dataset import camera_paths
    from splatrender.formats.scene_source import FileSource
    from splatrender.formats.side_files import read_training

    if not isinstance(request.source, FileSource) or not request.source.paths:
        return False, False
    training = read_training(request.source.paths[0])
    return training.path is not None, bool(camera_paths(request.source.paths[0], training))


def _reference(request: Request) -> Request:
    """The scene to compare against. It stays whole, so that the cost of cleaning can be measured."""
    kept = {"cameras", "quiet", *(str(option.name) for option in LOADING)} - {"lod"}
    return Request({name: request[name] for name in kept} | {"scene": request["against"], "min_opacity": 0.0})


def _views(request: Request, scene: "Drawable") -> "Views":
    from splatrender.analysis.eval_views import photographed_views, rendered_views

    chosen = {"every": request["every"], "time": request["time"]}
    if request["against"]:
        views = rendered_views(scene, request.viewpoint, **chosen)
    else:
        views = photographed_views(scene, request.viewpoint, images=request["images"], **chosen)
    request.inputs.add(views.sources)
    request.console.note(*views.notes)
    return views


def _sheets(request: Request, views: "Views", label: str) -> list[Path]:
    folder = request["folder"] / label
    if folder.is_file():
        raise UsageError(f"{folder} is a file; the output of eval is a folder")
    if any(view.photo and folder.exists() and folder.samefile(view.photo.parent) for view in views.scored):
        raise UsageError(f"{folder} holds the photographs; choose another folder for the output")
    paths = [folder / name for name in names.file_names("{name}.png", [view.name for view in views.scored])]
    check_writable(paths[0])
    check_replaceable(paths, request.inputs)
    return paths


def _table(results: "dict[str, Evaluation]") -> str:
    """For one scene, a row for each view. For several, a row for each scene."""
    only, *others = results.values()
    if others:
        rows = [[one_line(name), f"{len(each.views):,}", *_figures(each)] for name, each in results.items()]
        return table([["scene", "views", "PSNR", "SSIM"], *rows])
    rows = [[one_line(view.name), *_figures(view)] for view in only.views]
    return table([["view", "PSNR", "SSIM"], *rows, ["mean", *_figures(only)]])


def _figures(score: Any) -> list[str]:
    return [f"{score.psnr:.3f}", f"{score.ssim:.4f}"]
