"""Draw the pictures that the cookbook and the README show, with the cookbook's own commands."""

import re
import shlex
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from splatrender.cli import main

DOCS = Path(__file__).resolve().parent
SIZES = {"island.jpg": "1280x720", "panorama.jpg": "720x360"}


def commands_in(page: Path) -> list[list[str]]:
    """The arguments of each command on a page that draws the bundled scene."""
    found = re.findall(r"^splatrender (\w+ demo\b.*)$", page.read_text("utf-8"), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def pictures_shown() -> set[str]:
    text = "".join(page.read_text("utf-8") for page in (DOCS / "cookbook.md", DOCS.parent / "README.md"))
    return set(re.findall(r"pictures/([\w.]+)\)", text))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        for arguments in commands_in(DOCS / "cookbook.md"):
            for name in pictures_shown().intersection(arguments):
                if status := main([*arguments, "--size", SIZES.get(name, "640x360"), "--quality", "good"]):
                    sys.exit(status)
                shutil.copyfile(name, DOCS / "pictures" / name)
