"""JSON whose values are checked as they are read, with errors that say where."""

import json
import reprlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

import numpy as np

from splatrender.errors import SplatError
from splatrender.formats.reader import Unreadable
from splatrender.model.camera import Vector
from splatrender.model.checks import LARGEST
from splatrender.model.pose import unit

T = TypeVar("T")

_AXES = dict(zip(("x", "y", "z", "-x", "-y", "-z"), [*np.eye(3), *-np.eye(3)], strict=True))


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where`, unless it is empty, in front of any error."""
    try:
        yield
    except SplatError as error:
        raise Unreadable(f"{where}: {error}".removeprefix(": ")) from None


def parse_json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Unreadable(f"{where}: not valid JSON ({error.msg}); mend it or export it again") from None
    except UnicodeError:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError):
        raise Unreadable("it holds a number or a nesting that is too large; export it again") from None


class Fields:
    """A JSON object. A null is a missing key, and a key with no default is required."""

    def __init__(self, values: Any) -> None:
        if not isinstance(values, dict):
            raise Unreadable(f"expected an object in braces, not {reprlib.repr(values)}")
        self.values = {key: value for key, value in values.items() if value is not None}

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def only(self, *known: str) -> None:
        """Refuse any other field, and name the nearest known one."""
        for key in self.values:
            if key not in known:
                near = get_close_matches(key.lower()[:100], known, 1)
                advice = f'did you mean "{near[0]}"?' if near else f"the fields are {', '.join(known)}"
                raise Unreadable(f"unknown field {json.dumps(key[:100])}; {advice}")

    def get(self, key: str, default: Any = None) -> Any:
        if default is None and key not in self:
            raise Unreadable(f'"{key}" is missing')
        return self.values.get(key, default)

    def section(self, key: str, default: dict | None = None) -> "Fields":
        values = self.get(key, default)
        with located(f'"{key}"'):
            return Fields(values)

    def list(self, key: str, default: Sequence | None = None) -> Sequence:
        if not isinstance(values := self.get(key, default), list | tuple):
            raise self._wrong(key, "a list in brackets")
        return values

    def each(self, key: str, what: str, read: Callable[["Fields"], T]) -> Sequence[T]:
        """Read each object of a list, which may not be empty. An error names the object as `what`."""
        if not (entries := self.list(key)):
            raise Unreadable(f'"{key}" is empty; give at least one {what}')
        results = []
        for index, entry in enumerate(entries):
            with located(f"{what} {index}"):
                results.append(read(Fields(entry)))
        return results

    def text(self, key: str, default: str | None = "") -> str:
        # JSON can spell half of a surrogate pair, which no file name or terminal takes.
        return str(self.get(key, default)).encode(errors="replace").decode()

    def choice(self, key: str, choices: Sequence[T], default: T | None = None) -> T:
        if (value := self.get(key, default)) not in choices:
            raise self._wrong(key, f"one of {', '.join(map(str, choices))}")
        return choices[choices.index(value)]

    def flag(self, key: str, default: bool = False) -> bool:
        if not isinstance(value := self.get(key, default), bool):
            raise self._wrong(key, "true or false")
        return value

    def numbers(self, key: str, *counts: int, default: Any = None) -> np.ndarray:
        """The numbers under `key`, flattened. There must be one of `counts` of them, if any are given."""
        value = self.get(key, default)
        try:
            numbers = np.array(np.nan if isinstance(value, bool) else value, float).ravel()
        except (ValueError, TypeError, OverflowError):
            numbers = np.array([np.nan])
        if (counts and len(numbers) not in counts) or not (abs(numbers) < LARGEST).all():
            amount = " or ".join(map(str, counts))
            raise self._wrong(
                key, "a finite number" if counts == (1,) else f"{amount} finite numbers".strip()
            )
        return numbers

    def number(self, key: str, default: float | None = None) -> float:
        value = self.get(key, default)
        if type(value) in (int, float) and abs(value) < LARGEST:
            return float(value)
        return self.numbers(key, 1, default=default).item()

    def positive(self, key: str, default: float | None = None) -> float:
        if (value := self.number(key, default)) < 1 / LARGEST:
            raise self._wrong(key, "above 0")
        return value

    def whole(self, key: str, default: int | None = None) -> int:
        value = self.number(key, default)
        if value < 0 or not value.is_integer():
            raise self._wrong(key, "a whole number, 0 or more")
        return int(value)

    def direction(self, key: str) -> Vector:
        """A unit vector, from three numbers or the name of an axis."""
        if isinstance(given := self.get(key), str):
            vector = _AXES.get(given.strip().lower().removeprefix("+"), np.zeros(3))
        else:
            vector = self.numbers(key, 3)
        if not vector.any():
            raise self._wrong(key, f"one of {', '.join(_AXES)}, or three numbers that are not all 0")
        x, y, z = (unit(vector) + 0).tolist()
        return x, y, z

    def matrix(self, key: str) -> np.ndarray:
        """A 4x4 transform, from three or four rows."""
        return np.vstack([self.numbers(key, 12, 16)[:12].reshape(3, 4), [0, 0, 0, 1]])

    def _wrong(self, key: str, wanted: str) -> Unreadable:
        return Unreadable(f'"{key}" must be {wanted}, not {reprlib.repr(self.values.get(key))}')


def check_header(fields: Fields, kind: str, version: int = 1) -> None:
    """Our own files begin {"splatrender": KIND, "version": N}."""
    if (stated := fields.text("splatrender", None)) != kind:
        raise Unreadable(f'"splatrender" is {reprlib.repr(stated)}, but a {kind} file is needed here')
    if (found := fields.whole("version", version)) != version:
        raise Unreadable(
            f"this is version {found} of the {kind} file, and this splatrender reads version {version}; "
            'upgrade splatrender, or mend "version"'
        )
