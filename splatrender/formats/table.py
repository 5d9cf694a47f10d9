"""The formats that we know. To add one, write a reader and give it a row."""

import re
from collections.abc import Callable

from splatrender.formats import gaussian_ply, spacetime_ply
from splatrender.formats.file import File
from splatrender.formats.reader import Options, Rows, Unreadable

Reader = Callable[[File, Options], Rows]

FORMATS: list[tuple[Callable[[File], object], Reader | str]] = [
    (lambda f: f.has("trbf_center"), spacetime_ply.read),
    (lambda f: f.has("opacity", "scale_0"), gaussian_ply.read),
]


def recognise(file: File) -> Reader:
    for matches, reader in FORMATS:
        if matches(file) and not isinstance(reader, str):
            return reader
    raise Unreadable("not a scene file that splatrender knows")
