"""The `devices` command."""

import click


@click.command()
def devices() -> None:
    """List the graphics adapters, and which is the default.

    \b
    Examples:
      splatrender devices
      splatrender render demo -o demo.png --device 1
    """
    from splatrender.render.device.adapters import adapters, describe

    for index, adapter in enumerate(adapters()):
        click.echo(f"{index}: {describe(adapter)}{'' if index else ', the default'}")
