"""The `view` command."""

import signal
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from splatrender.cli.groups import Command, under
from splatrender.cli.options.camera_options import CAMERA
from splatrender.cli.options.output_options import BACKGROUND, SIZE
from splatrender.cli.options.rendering_options import ENGINE, SAMPLING
from splatrender.cli.options.scene_options import CLEANING, LOADING, SCENE
from splatrender.cli.request import Request
from splatrender.cli.values import FILE
from splatrender.errors import SplatError, UsageError

if TYPE_CHECKING:
    from splatrender.viewer.preview import Preview

page = under("The page")
BLUR = [option for option in SAMPLING if option.name not in ("aperture", "focus")]  # the page sets these
REPEATED = [BACKGROUND, *BLUR, *CLEANING, *LOADING, *ENGINE]  # in the commands that the page shows


class _View(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Keep the `REPEATED` options as they were typed."""
        typed = self.make_parser(ctx).parse_args(list(args))[0]
        words = ctx.meta["repeated"] = []
        for option in REPEATED:
            if isinstance(value := typed.get(str(option.name)), str):
                words += [option.opts[-1], value]
            elif isinstance(value, bool):
                words.append((option.opts if value else option.secondary_opts)[-1])
        return super().parse_args(ctx, args)


@click.command(
    cls=_View,
    params=[
        SCENE,
        page("--shot", FILE, "The shot file to open, if it exists, and to save to.", metavar="FILE"),
        page("--port", click.IntRange(0, 65535), "Default: 8765, or any free one.", metavar="N"),
        page("--open", bool, "Open the page in this machine's browser.", is_flag=True),
        SIZE,
        BACKGROUND,
        *(option for option in CAMERA if option.name != "projection"),
        *REPEATED[1:],
    ],
)
def view(**given: Any) -> None:
    """Find a shot in the browser: steer, set keys, play and save.

    The page is drawn by this renderer, and is served to this machine only. On a server, reach it through
    `ssh -L 8765:127.0.0.1:8765`.

    \b
    Examples:
      splatrender view demo --open
      splatrender view scene.ply --shot shot.json
    """
    request = Request(given)
    if not find_spec("aiohttp"):
        raise SplatError("view needs aiohttp; in splatrender's folder, run: pip install '.[view]'")
    if request["background"] is None:
        raise UsageError("the page cannot show a transparent background; give `background` a colour")
    request.start_gpu()
    import asyncio

    from splatrender.cameras import plan_still
    from splatrender.render.renderer import Renderer
    from splatrender.viewer.preview import Preview

    scene, plan = request.planned(plan_still)
    request.check_outputs([request["shot"]] if request["shot"] else [])
    with closing(scene), Renderer(scene, **vars(request.settings), device=request.open_device()) as renderer:
        preview = Preview(
            renderer,
            plan.shots[0],
            **{name: request[name] for name in ("up", "size", "near")},
            shot_path=request["shot"],
            sampling_flags={str(option.name): request[str(option.name)] for option in BLUR},
            arguments=[request["scene"], *click.get_current_context().meta["repeated"]],
        )
        with closing(preview):
            asyncio.run(_serve(preview, request))
    if preview.editor.unsaved:
        request.console.note("the last changes to the shot are not saved; the page can still download them")


async def _serve(preview: "Preview", request: Request) -> None:
    import asyncio

    from splatrender.viewer.server import serving

    # Ctrl-C is this command's ordinary end. A second one does not wait for the picture that is being drawn.
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    usual = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(stopped.set))
    async with serving(preview, request["port"]) as address:
        click.echo(f"Open {address}  (Ctrl-C stops)")
        if request["open"]:
            click.launch(address)
        await stopped.wait()
        signal.signal(signal.SIGINT, usual)
