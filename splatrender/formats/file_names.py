"""What the names of scene files mean: their order, and whether they count frames or training steps."""

import os
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from splatrender.formats.scene_file import plain_name
from splatrender.formats.table import LCC_SUFFIXES, SUFFIXES

INDEXES = ("lod-meta.json", "meta.json")  # the main files of the scenes that are folders
_LISTED = (*SUFFIXES, *LCC_SUFFIXES, ".tsog")  # the last ones are found only to be refused by name
# A minus is a sign only where it cannot be a separator: t_-0.5, but not frame-5.
# The 3 of 3dgs is no number.
_NUMBER = re.compile(r"((?:(?<![^_=/ ])-)?(?![234]d)[0-9]+(?:[.,][0-9]+)?(?:e[-+][0-9]{1,3}(?![0-9]))?)")
_VARIANT_WORDS = re.compile(r"(?<![a-z])(v|version|lod|level|sh|part|chunk|tile)[^a-z]*$")
_FRAME_WORDS = re.compile(r"(frames?|time(stamp|step)?|(?<![a-z])(t|ts|f|fr))[^a-z]*$")
_TRAINING_WORDS = re.compile(r"iter|step|ckpt|checkpoint|chkpnt|snap|epoch|export|point_cloud|splat")


def has_scene_suffix(path: Path) -> bool:
    return plain_name(path).suffix.lower() in _LISTED


def stem(path: Path) -> str:
    """A file's name without the endings that tell its format."""
    return re.sub(r"\.(compressed|ftgs|stage)$", "", plain_name(path).stem, flags=re.IGNORECASE)


def scene_name(name: str | os.PathLike[str]) -> str:
    """A short name for a scene: its file's, or its folder's where all such files have the same name."""
    path = Path(os.path.abspath(name))  # noqa: PTH100 (a link keeps its own name)
    if os.path.isdir(path):  # noqa: PTH112 (it never raises)
        return path.name
    if path.name not in INDEXES and not re.fullmatch(r"point_cloud(_\d+)?", stem(path)):
        return stem(path)
    folders = (part for part in reversed(path.parent.parts[1:]) if part not in ("point_cloud", "ply"))
    return next((part for part in folders if not part.startswith("iteration_")), stem(path))


def in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(sorted(paths), key=lambda path: natural_key(str(path)))


def natural_key(name: str) -> list[object]:
    """Sorts names as a person does, with whole numbers in the order of their values."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"([0-9]+)", name.lower()))]


class _Name(NamedTuple):
    path: Path
    digits: list[str]  # each of its numbers, as it is written
    ending: str  # such as .ply.gz


class Series:
    """Names that differ only in their numbers, in the order of those.

    `paths` has one file for each number: a frame that is there in two formats counts in the commoner one.
    """

    def __init__(self, words: tuple[str, ...], names: list[_Name]) -> None:
        self.words, self.size = words, len(names)
        endings = Counter(name.ending for name in names)
        names = sorted(names, key=lambda name: (endings[name.ending], name.ending == ".ply", name.ending))
        columns = [_values([name.digits[place] for name in names]) for place in range(len(words) - 1)]
        by_number = {tuple(column[row] for column in columns): name.path for row, name in enumerate(names)}
        rows = sorted(by_number)
        self.paths = [by_number[row] for row in rows]
        # The first number that changes is the one that counts.
        place = next((place for place, column in enumerate(columns) if len(set(column)) > 1), None)
        unit = 1000 if place is not None and re.match("k(?![a-z])", words[place + 1]) else 1  # garden_30k
        self._counts = [] if place is None else [unit * row[place] for row in rows]
        self._label = words[place or 0]

    @property
    def counts_time(self) -> bool:
        """False for lod0 and lod1, and for cam1_f1, cam1_f2 and cam2_f1, which are two sequences."""
        return len(set(self._counts)) == len(self.paths) and not _VARIANT_WORDS.search(self._label)

    @property
    def kind(self) -> Literal["frames", "likely frames", "snapshots"]:
        """Frames count in small steps. Snapshots are few, hundreds of steps apart, and often round."""
        counts, least = self._counts, min(self._steps())
        if least < 10 or _FRAME_WORDS.search(self._label) or any(count != int(count) for count in counts):
            return "frames"
        trained = _TRAINING_WORDS.search(self._label)
        regular = {int(count) % 100 for count in counts} in ({0}, {99}) or len(counts) <= 12
        if (trained and least >= 50) or (regular and least >= 100 and counts[0] > 0 and counts[-1] <= 10**7):
            return "snapshots"
        return "likely frames" if trained or least >= 50 else "frames"

    @property
    def gaps(self) -> list[Decimal]:
        """The first number of each gap, where the others count in even steps."""
        steps = self._steps()
        step = min(steps)
        gaps = [count + step for count, each in zip(self._counts, steps, strict=False) if each >= 2 * step]
        return gaps if step and 2 * steps.count(step) >= len(steps) else []

    @property
    def pattern(self) -> str:
        """A glob that matches them all."""
        names = [path.name for path in self.paths]
        start, end = map(os.path.commonprefix, (names, [name[::-1] for name in names]))
        return f"{start.rstrip(string.digits)}*{end[::-1].lstrip(string.digits)}"

    def _steps(self) -> list[Decimal]:
        return [later - count for count, later in pairwise(self._counts)]


def words_of(path: Path) -> tuple[str, ...]:
    return _split(path, None)[0]


def series_of(paths: Iterable[Path], root: Path | None = None) -> list[Series]:
    """All the series among some files and folders, longest first. With a `root`, folders' names count too."""
    groups = defaultdict(list)
    for path in paths:
        words, name = _split(path, root)
        groups[words].append(name)
    return sorted((Series(words, names) for words, names in groups.items()), key=lambda each: -each.size)


def sequence(paths: Sequence[Path], root: Path | None = None) -> Series | None:
    """The series that most of the paths belong to, unless another is almost as long."""
    if not paths:
        return None
    longest, *others = series_of(paths, root)
    rivalled = any(len(other.paths) > max(1, len(longest.paths) / 2) for other in others)
    return longest if len(longest.paths) > 1 and 2 * longest.size > len(paths) and not rivalled else None


def _split(path: Path, root: Path | None) -> tuple[tuple[str, ...], _Name]:
    """The words around a name's numbers, and the rest of it."""
    own = stem(path) if has_scene_suffix(path) else path.name
    folders = path.parent.relative_to(root).parts if root and path != root else ()
    pieces = _NUMBER.split("/".join([*folders, own]).lower())
    return tuple(pieces[::2]), _Name(path, pieces[1::2], path.name[len(own) :].lower())


def _values(numbers: list[str]) -> list[Decimal]:
    """In take1.9 and take1.10 the point joins two counters, since no program writes times as .9 and .10."""
    parts = [re.fullmatch(r"([0-9]+)[.,]([0-9]+)", number) for number in numbers]
    pairs = [part.groups() for part in parts if part]
    tails = [tail for _, tail in pairs]
    ragged = len(set(map(len, tails))) > 1 and any(len(tail) > 1 and tail.endswith("0") for tail in tails)
    if len(pairs) == len(numbers) and ragged:
        width = max(map(len, tails))
        return [Decimal(f"{head}.{tail.zfill(width)}") for head, tail in pairs]
    return [Decimal(number.replace(",", ".")) for number in numbers]
