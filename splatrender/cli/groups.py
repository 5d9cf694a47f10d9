"""Options under headings, so that help is easy to scan."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import click

FLAGS: dict[str, str] = {}  # of every option, by the name of its setting


class Option(click.Option):
    def __init__(self, heading: str, flags: str, kind: Any, text: str, **details: Any) -> None:
        super().__init__(flags.split(), type=kind, help=text, **details)
        self.heading = heading
        FLAGS[str(self.name)] = self.opts[-1]


def under(heading: str) -> Callable[..., Option]:
    return lambda *arguments, **details: Option(heading, *arguments, **details)


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        for heading, members in groupby(options, lambda option: getattr(option, "heading", "Help")):
            with formatter.section(heading):
                formatter.write_dl(
                    [record for option in members if (record := option.get_help_record(ctx))], col_max=28
                )
