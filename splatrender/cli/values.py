"""From the text of an option to its value. Each parser raises ValueError for what it cannot read."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from splatrender.output.kinds import exact_rate
from splatrender.settings import Background


class Parsed(click.ParamType):
    """`name` is the form that help shows, and `example` goes into the error."""

    def __init__(self, name: str, example: str, parse: Callable[[str], Any]) -> None:
        self.name, self.example, self.parse = name, example, parse

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        try:
            # Documents and web pages turn a hyphen into a minus sign.
            return self.parse(value.replace("\N{MINUS SIGN}", "-").strip())
        except (ValueError, ZeroDivisionError):
            self.fail(f"{value!r} is not {self.name}, such as {self.example}", param, ctx)


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _several(count: int, parse: Callable[[str], float] = _number) -> Callable[[str], tuple[float, ...]]:
    def several(text: str) -> tuple[float, ...]:
        values = tuple(map(parse, re.split(r"\s*,\s*|\s+", text.strip("()[] "))))
        if len(values) != count:
            raise ValueError(text)
        return values

    return several


def _size(text: str) -> tuple[int, int]:
    width, height = re.split("[xX\N{MULTIPLICATION SIGN}]", text)
    return int(width), int(height)


def _direction(text: str) -> tuple[float, ...]:
    if axis := re.fullmatch("([+-]?)([xyz])", text.lower()):
        return tuple(float(f"{axis[1]}1") if name == axis[2] else 0.0 for name in "xyz")
    return _several(3)(text)


def _time(text: str) -> float | tuple[float, float]:
    first, colon, last = text.partition(":")
    return (_number(first), _number(last)) if colon else _number(first)


def _frame_range(text: str) -> tuple[int | None, int | None]:
    first, last = (int(end) if end else None for end in text.split(":"))
    return first, last


def _rate(text: str) -> float:
    frames, slash, seconds = text.partition("/")
    if (rate := _number(frames) / (_number(seconds) if slash else 1)) <= 0:
        raise ValueError(text)
    return float(exact_rate(rate) or rate)


def _background(text: str) -> Background:
    if text.lower() == "transparent":
        return None
    if text.lower() == "auto":
        return "auto"
    from PIL import ImageColor

    red, green, blue = (min(level / 255, 1) for level in ImageColor.getrgb(text))
    return red, green, blue


def choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


def number(name: str, example: str) -> Parsed:
    return Parsed(name, example, _number)


FILE = click.Path(path_type=Path, readable=False)
POINT = Parsed("X,Y,Z", "0,-1.5,4", _several(3))
BOX = Parsed("X0,Y0,Z0,X1,Y1,Z1", "-1,-1,-1,1,1,1", _several(6))
SPHERE = Parsed("X,Y,Z,RADIUS", "0,0,0,2", _several(4))
PIXEL = Parsed("X,Y", "960,540", _several(2, int))
SIZE = Parsed("WxH", "1920x1080", _size)
DIRECTION = Parsed("AXIS|X,Y,Z", "-y, z or 0,-1,0", _direction)
TIME = Parsed("T|A:B", "0.5 or 0:1", _time)
FRAME_RANGE = Parsed("A:B", "0:100", _frame_range)
RATE = Parsed("RATE", "30 or 30000/1001", _rate)
BACKGROUND = Parsed("COLOUR", "white, '#203040' or transparent", _background)
