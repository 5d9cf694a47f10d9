"""Write options.md from the options as the commands declare them."""

from collections import defaultdict
from pathlib import Path

import click

from splatrender.cli.command_list import commands
from splatrender.cli.groups import Option

PAGE = Path(__file__).with_name("options.md")
HEADING = "# Options\n"


def options_page() -> str:
    takers: dict[str, dict[Option, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, command in commands.commands.items():
        for option in command.params:
            if isinstance(option, Option):
                takers[option.heading][option].append(name)
    return HEADING + "".join(_table(heading, options) for heading, options in takers.items())


def _table(heading: str, takers: dict[Option, list[str]]) -> str:
    lines = ["", f"## {heading}", "", "| Option | Meaning | Commands |", "|---|---|---|"]
    for option, names in takers.items():
        flags, _ = option.get_help_record(click.Context(commands))
        cells = f"`{flags}`".replace("|", r"\|"), option.help, ", ".join(names)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    PAGE.write_text(options_page(), "utf-8")
