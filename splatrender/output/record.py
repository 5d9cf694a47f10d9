"""The hidden file beside an image sequence that says which job wrote which frame. See docs/limits.md."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from splatrender.deflate import zlib
from splatrender.errors import SplatError
from splatrender.output.files import whole, write_errors

VERSION = 2


class Record:
    """A line that describes the job, then a line for each frame. Several processes may add to it at once.

    A lost or torn line only means that its frame is rendered again.
    """

    def __init__(self, pattern: Path, identity: Mapping[str, object], version: int = VERSION) -> None:
        self.path = pattern.with_name(f".{pattern.name}.splatrender")
        self._job = {"version": version, **identity}
        self._header = json.dumps(self._job).encode()
        self._lines = self._read()

    def difference(self) -> str | None:
        """In what way the folder's last job was another, if it was."""
        try:
            with self.path.open("rb") as file:
                last = json.loads(file.readline(4096))
            return next((key for key, value in self._job.items() if last[key] != value), None)
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return "record"

    def holds(self, number: int, path: Path) -> bool:
        """Whether this job wrote the file, exactly as it now is, as that frame."""
        return path.is_file() and self._line(number, path) in self._lines

    def claim(self, adopted: Iterable[tuple[int, Path]] = ()) -> None:
        """Make this the folder's job, unless it is already. The `adopted` frames count as its own."""
        if self.difference():
            lines = [self._header, *(self._line(number, path) for number, path in adopted)]
            try:
                with whole(self.path, keep=False) as draft, write_errors(self.path):
                    draft.write_bytes(b"\n".join(lines) + b"\n")
            except SplatError:
                if self.difference():  # or else another part was first, and has it open on Windows
                    raise

    def add(self, number: int, path: Path) -> None:
        line = self._line(number, path)
        if line not in self._lines:
            with write_errors(self.path), self.path.open("ab") as file:
                file.write(line + b"\n")

    def _read(self) -> set[bytes]:
        with suppress(OSError):
            if not self.difference():
                return set(self.path.read_bytes().splitlines())
        return set()

    def _line(self, number: int, path: Path) -> bytes:
        checksum = zlib.crc32(self._header)  # so that another job's line never passes for one of ours
        with write_errors(path), path.open("rb") as file:
            while block := file.read(1 << 22):
                checksum = zlib.crc32(block, checksum)
        return b"%d %08x" % (number, checksum)
