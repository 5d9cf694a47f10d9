"""The file names of an image sequence, from a pattern such as `%04d.png`, `shot.####.exr` or `{name}.png`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Left alone are `%20d`, which is a space in a pasted name, and a single `#` in a word, as in `take#2.png`.
FIELD = re.compile(r"%(0\d{1,2}|\d)?d|\{name\}|(##+|(?<![^._-])#(?=\.))")

_PHOTO_SUFFIX = re.compile(r"\.(png|jpe?g|webp|exr|tiff?|bmp|heic|dng)$", re.IGNORECASE)
_NOT_PORTABLE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_BYTES = 180


def file_names(pattern: str, view_names: Sequence[str], start: int = 0) -> list[str]:
    """One name for each frame. No two are the same, even where the file system ignores case."""
    stems = _stems(view_names, start) if "{name}" in pattern else view_names
    return [_filled(pattern, number, stem) for number, stem in enumerate(stems, start)]


def numbered_like(pattern: str, names: Sequence[str]) -> list[str]:
    """Those of the `names` that the pattern gives to some frame number."""
    field = FIELD.search(pattern)
    if field is None or "{name}" in pattern:
        return []
    number = re.compile(re.escape(pattern[: field.start()]) + r"(\d+)", re.ASCII)
    found = filter(None, map(number.match, names))
    return [match.string for match in found if match.string == _filled(pattern, int(match[1]), "")]


def folded(name: str) -> str:
    """A name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def distinct(names: Iterable[str], start: int = 0) -> list[str]:
    """Each name that repeats an earlier one gets its own position added."""
    found: dict[str, str] = {}
    for number, name in enumerate(names, start):
        while folded(name) in found:
            name += f"_{number}"
        found[folded(name)] = name
    return list(found.values())


def _filled(pattern: str, number: int, stem: str) -> str:
    def text(field: re.Match[str]) -> str:
        return stem if field[0] == "{name}" else f"{number:0{field[1] or len(field[2] or '#')}d}"

    return FIELD.sub(text, pattern)


def _stems(view_names: Sequence[str], start: int) -> list[str]:
    """Photographs' base names; with their folders if those repeat; and then with the frame's number."""
    parts = [_parts(name) or [f"{number:04d}"] for number, name in enumerate(view_names, start)]
    if len({folded(part[-1]) for part in parts}) == len(parts):
        parts = [part[-1:] for part in parts]
    stems = ("_".join(part).encode()[-_LONGEST_BYTES:].decode(errors="ignore") for part in parts)
    return distinct(("_" + stem if _WINDOWS_DEVICE.match(stem) else stem for stem in stems), start)


def _parts(view_name: str) -> list[str]:
    path = _NOT_PORTABLE.sub("_", _PHOTO_SUFFIX.sub("", view_name))
    return list(filter(None, (part.strip(". ") for part in re.split(r"[/\\]", path))))
