"""What trainers write in a PLY's comments: antialiased training, and which way is up."""

import re
from math import hypot, inf
from typing import TypedDict

MIP_LOW_PASS = 0.1  # Mip-Splatting's and Brush's; other trainers keep 0.3 when they antialias

_ANTIALIAS = re.compile(r"splatrendermode: ?(\w+)|(?:postshot\.anti_aliasing ?= ?|antialiased )([01])")
_VERTICAL = re.compile(r"vertical axis: ?(.+)")
_BRUSH_UP = {"x": (1.0, 0.0, 0.0), "y": (0.0, -1.0, 0.0), "z": (0.0, 0.0, -1.0)}


class Stated(TypedDict):
    """Fields of a Scene."""

    antialias: bool
    low_pass: float
    up: tuple[float, float, float] | None


def read_comments(comments: list[str]) -> Stated:
    """Case does not matter, and the last comment on a subject wins."""
    lines = [comment.lower() for comment in comments]
    by_brush = any("brush" in line for line in lines)
    antialias, up = False, None
    for line in lines:
        if mode := _ANTIALIAS.fullmatch(line):
            antialias = mode[1] == "mip" or mode[2] == "1"
        elif axis := _VERTICAL.fullmatch(line):
            up = _up(axis[1], by_brush)
    # splat-transform writes Brush's word, mip, for antialiased training of any kind.
    return Stated(antialias=antialias, low_pass=MIP_LOW_PASS if antialias and by_brush else 0.3, up=up)


def _up(axis: str, by_brush: bool) -> tuple[float, float, float] | None:
    if axis == "z" and not by_brush:  # nerfstudio means the opposite of what Brush does
        return (0.0, 0.0, 1.0)
    try:
        x, y, z = _BRUSH_UP.get(axis) or map(float, axis.replace(",", " ").split())
    except ValueError:
        return None
    length = hypot(x, y, z)
    return (x / length, y / length, z / length) if 0 < length < inf else None
