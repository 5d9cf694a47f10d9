"""What the numbers in file names mean: their order, and whether they count frames or training steps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from string import digits
from typing import Literal, NamedTuple

# A minus is a sign only where it cannot be a separator: t_-0.5, but not frame-5.
_NUMBER = re.compile(r"((?:(?<![^_=/ ])-)?[0-9]+(?:[.,][0-9]+)?(?:e[-+][0-9]{1,3}(?![0-9]))?)")
_FRAME_WORDS = re.compile(r"(frames?|time(stamp|step)?|(?<![a-z])(t|ts|f|fr))[^a-z]*$")
_TRAINING_WORDS = re.compile(r"iter|(?<!time)step|ckpt|checkpoint|chkpnt|snap|epoch|export|point_cloud|splat")


class Named(NamedTuple):
    """A name, split into its numbers and the words around them."""

    path: Path
    words: tuple[str, ...]
    digits: tuple[str, ...]
    ending: str  # such as .ply.gz

    @property
    def numbers(self) -> tuple[Decimal, ...]:
        return tuple(Decimal(each.replace(",", ".")) for each in self.digits)


def parse(path: Path, name: str, ending: str) -> Named:
    pieces = _NUMBER.split(name.lower())
    return Named(path, tuple(pieces[::2]), tuple(pieces[1::2]), ending)


def in_order(paths: Iterable[Path]) -> list[Path]:
    return sorted(sorted(paths), key=lambda path: natural_key(str(path)))


def natural_key(name: str) -> list[object]:
    """Sorts names as a person does, with whole numbers in the order of their values."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"([0-9]+)", name.lower()))]


def runs(names: Iterable[Named]) -> list[list[Named]]:
    """The groups of names that differ only in their numbers, each in order."""
    groups = defaultdict(list)
    for name in names:
        groups[name.words].append(name)
    return [sorted(_counters_split(group), key=lambda name: name.numbers) for group in groups.values()]


def longest_run(names: Iterable[Named]) -> list[Named]:
    """The longest run that has more than one number. A frame that is there in two formats counts once."""
    longest = max(runs(names), key=len, default=[])
    endings = Counter(name.ending for name in longest)
    best_last = sorted(longest, key=lambda name: (endings[name.ending], name.ending == ".ply", name.ending))
    run = sorted({name.numbers: name for name in best_last}.values(), key=lambda name: name.numbers)
    return run if len(run) > 1 else []


def sequence(names: list[Named], asked: bool = False) -> list[Named]:
    """The one run that most of the names belong to, if there is one.

    Unless a pattern `asked` for them, cam1_f1, cam1_f2 and cam2_f1 are two sequences, and so not one.
    """
    groups = sorted(runs(names), key=len)
    run = longest_run(names)
    if not run or len(groups[-1]) <= sum(map(len, groups[:-1])):
        return []
    if not asked and (
        len(set(_counter(run))) < len(run)
        or any(len(other) >= len(run) - 1 > 0 and longest_run(other) for other in groups[:-1])
    ):
        return []
    return run


def kind(run: list[Named]) -> Literal["frames", "likely frames", "snapshots"]:
    """Frames count in small steps. Snapshots are few, lie hundreds of steps apart, and are often round."""
    numbers = _counter(run)
    least = min(later - number for number, later in pairwise(numbers))
    before = run[0].words[_counter_place(run)]
    if least < 10 or _FRAME_WORDS.search(before) or any(number != int(number) for number in numbers):
        return "frames"
    if least >= 50 and _TRAINING_WORDS.search(before):
        return "snapshots"
    rounded = {int(number) % 100 for number in numbers} in ({0}, {99})
    if least >= 100 and numbers[0] > 0 and numbers[-1] <= 10**7 and (rounded or len(run) <= 12):
        return "snapshots"
    return "likely frames" if least >= 50 or _TRAINING_WORDS.search(before) else "frames"


def gaps(run: list[Named]) -> list[Decimal]:
    """The first number of each gap in a sequence that otherwise counts in even steps."""
    numbers = _counter(run)
    steps = Counter(later - number for number, later in pairwise(numbers))
    step = min(steps)
    missing = [number + step for number, later in pairwise(numbers) if later >= number + 2 * step]
    return (
        missing
        if step and (step == 1 or 2 * steps[step] > steps.total()) and 2 * len(missing) <= steps.total()
        else []
    )


def pattern(run: list[Named]) -> str:
    """A glob that matches the whole run."""
    names = [name.path.name for name in run]
    before, after = commonprefix(names), commonprefix([n[::-1] for n in names])[::-1]  # noqa: RUF071
    return f"{before.rstrip(digits)}*{after.lstrip(digits)}"


def _counter_place(run: list[Named]) -> int:
    """Which number counts: the first that changes."""
    columns = zip(*(name.numbers for name in run), strict=True)
    return next(place for place, column in enumerate(columns) if len(set(column)) > 1)


def _counter(run: list[Named]) -> list[Decimal]:
    place = _counter_place(run)
    return [name.numbers[place] for name in run]


def _counters_split(group: list[Named]) -> list[Named]:
    """In take1.9 and take1.10, the point joins two counters: no program writes a time as both .9 and .10."""
    for place in reversed(range(len(group[0].digits))):
        halves = [re.split("[.,]", name.digits[place]) for name in group]
        if all(len(each) == 2 and each[1].isdecimal() for each in halves):
            tails = [tail for _, tail in halves]
            ragged = len(set(map(len, tails))) > 1 and any(len(t) > 1 and t.endswith("0") for t in tails)
            padded = len({head for head, _ in halves} - {"0"}) == 1 == len({head for head, _ in halves})
            if ragged or (padded and len(set(map(len, tails))) == 1):
                group = [
                    name._replace(
                        words=(*name.words[: place + 1], ".", *name.words[place + 1 :]),
                        digits=(*name.digits[:place], *pair, *name.digits[place + 1 :]),
                    )
                    for name, pair in zip(group, halves, strict=True)
                ]
    return group
