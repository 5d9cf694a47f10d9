"""A target's files for one job: which of them to write, given what earlier jobs left in the folder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from splatrender.errors import SplatError
from splatrender.model.checksum import checksum
from splatrender.output import files, names
from splatrender.output.record import Record
from splatrender.output.target import Target

_OTHER_JOBS = {
    "record": "that no record here accounts for",
    "version": "from another version of splatrender",
    "scene": "of another scene",
    "size": "of another size",
    "cameras": "from other cameras or times",
    "settings": "rendered with other settings",
    "holdout": "rendered with another `holdout`",
    "bits": "of another bit depth",
    "file": "of another pass, bit depth or `start_frame`",
}


class Destination:
    """`identity` gives the job's checksums, by the keys above. It is called only for a sequence."""

    def __init__(
        self, target: Target, view_names: Sequence[str], identity: Callable[[], dict[str, int]] = dict
    ) -> None:
        self.target = target
        self.paths = target.paths(view_names)  # for each frame of the whole sequence
        self.record: Record | None = None
        self.other_job: str | None = None  # the key by which the folder's last job differs from this one
        self.adopted: dict[int, Path] = {}  # this job's frames, which a record of an older version lists
        self._present: set[str] = set()
        if target.is_sequence:
            checksums = {
                **identity(),
                "file": checksum(replace(target, bit_depth=target.bits if target.bit_depths else None)),
            }
            self.record = Record(target.path, {key: f"{value:08x}" for key, value in checksums.items()})
            self.other_job = self.record.difference()
            with files.write_errors(target.path), suppress(FileNotFoundError):
                self._present = {path.name for path in target.path.parent.iterdir()}

    def claim(self) -> None:
        if self.record:
            self.record.claim(self.adopted.items())

    def paths_of(self, numbers: range) -> list[Path]:
        """The files that these frames go into, each once."""
        return self.paths[numbers.start : numbers.stop] if self.record else [self.target.path]

    def finished(self, numbers: range) -> set[int]:
        """Those of the frames that this same job has written. Refuses a folder with another job's frames."""
        assert self.record
        if (other := self._other_job()) and any(path.name in self._present for path in self.paths):
            raise SplatError(
                f"{self.target.path}: cannot resume, as the folder has frames {other}; "
                "use another folder, or drop `resume` to replace them"
            )
        return {
            number
            for number in numbers
            if number in self.adopted or self.record.holds(number, self.paths[number])
        }

    def notes(self, numbers: range) -> list[str]:
        """What will lie among the frames without belonging to them, after these are written."""
        pattern, ours = self.target.path, {path.name for path in self.paths}
        notes = []
        if stale := names.numbered_like(pattern.name, sorted(self._present - ours)):
            notes.append(f"{pattern.parent}: {_listed(stale)} from an earlier sequence; kept, but stale")
        untouched = (path.name for number, path in enumerate(self.paths) if number not in numbers)
        if (other := self._other_job()) and (mixed := [name for name in untouched if name in self._present]):
            notes.append(f"{pattern.parent}: outside this range, {_listed(mixed)} {other}; kept, but stale")
        return notes

    def _other_job(self) -> str | None:
        return self.other_job and _OTHER_JOBS[self.other_job]


def _listed(file_names: list[str]) -> str:
    first, last = file_names[0], file_names[-1]
    return f"1 frame ({first})" if first == last else f"{len(file_names):,} frames ({first} to {last})"
