"""The list of commands."""

import click

from splatrender.cli import animate, compare, devices, eval, info, render, tour, turntable, view


@click.group(
    commands=[
        render.render,
        turntable.turntable,
        tour.tour,
        animate.animate,
        view.view,
        eval.evaluate,
        compare.compare,
        info.info,
        devices.devices,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="splatrender", message="%(prog)s %(version)s")
def commands() -> None:
    """Render Gaussian-splat scenes to pictures and video, on any GPU or on none.

    \b
    Examples:
      splatrender render scene.ply -o picture.png
      splatrender turntable demo -o demo.mp4
    """
