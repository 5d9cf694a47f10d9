"""The PLY container: plyfile reads the header, and rows are fetched in blocks, by property name."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import chain, islice
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import plyfile

from splatrender.formats.reader import SH_COEFFICIENTS, Unreadable, cut_off, damaged
from splatrender.formats.unpack import check_count
from splatrender.limits import MAX_HEADER_BYTES

if TYPE_CHECKING:
    from splatrender.formats.scene_file import SceneFile

_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r?\n|\r|\Z)")
_CLOUDCOMPARE_PREFIX = re.compile(
    r"^(property\s+\S+\s+)scalar_(?=f_|opacity|scale_|rot_|filter_|trbf_|motion_|omega_)"
)
_ELEMENT = re.compile(r"(element\s+\S+)\s+(\S+)")


class Columns:
    """Some rows of an element, all as numbers of one kind."""

    def __init__(self, records: np.ndarray, kind: type) -> None:
        names = records.dtype.names or ()
        self._places = {name: place for place, name in enumerate(names)}
        if records.dtype != (uniform := _uniform(names, kind)):
            records = records.astype(uniform)
        self._table: np.ndarray = records.view(kind).reshape(-1, len(names))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.stack([name])[:, 0]

    def stack(self, names: Iterable[str]) -> np.ndarray:
        """The named properties side by side."""
        try:
            return self._table.take([self._places[name] for name in names], axis=1, mode="wrap")
        except KeyError as name:
            raise Unreadable(f"the PLY lacks the property {name}; export it again with all of them") from None

    def triples(self, names: list[str]) -> np.ndarray:
        return self.stack(names).reshape(-1, len(names) // 3, 3)

    def numbered(self, prefix: str, count: int) -> np.ndarray:
        """`prefix_0`, `prefix_1` and so on, side by side."""
        return self.stack(f"{prefix}_{index}" for index in range(count))


class Ply:
    """A PLY file whose header is sound and whose rows are all there."""

    def __init__(self, file: "SceneFile") -> None:
        self._file, self._size = file, file.size
        head = file.read(0, min(file.size, MAX_HEADER_BYTES))
        if not (end := _END.search(head)):
            raise cut_off(f"no end_header in its first {len(head):,} bytes")
        self._start = end.end()
        header, counts, self.comments = _tidy(head[: self._start])
        self._layout = _parse(header)
        self.counts: dict[str, int] = dict(
            zip((element.name for element in self._layout), counts, strict=True)
        )
        self.count = self.counts.get("vertex", 0)
        self.names = self.properties("vertex")
        check_count(self.count)
        if not self._layout.text:
            self._check_length(windows_line_ends=end[1] == b"\r\n")

    def properties(self, element: str) -> tuple[str, ...]:
        return tuple(p.name for p in self._layout[element].properties) if element in self._layout else ()

    def sh_names(self, element: str) -> tuple[list[str], int]:
        """The `f_rest` properties up to degree 3, by coefficient and then channel, and the file's degree."""
        total = sum(name.startswith("f_rest_") for name in self.properties(element))
        if total / 3 not in SH_COEFFICIENTS:
            raise Unreadable(f"{total} f_rest properties fit no SH degree; export it with 0, 9, 24 or 45")
        each = total // 3
        names = [f"f_rest_{channel * each + k}" for k in range(min(each, 15)) for channel in range(3)]
        return names, SH_COEFFICIENTS.index(each)

    def records(self, element: str) -> Callable[[slice], np.ndarray]:
        """A function from a run of an element's rows to their records."""
        earlier = list(self.counts)[: list(self.counts).index(element)]
        dtype = self.dtype(element)
        if self._layout.text:
            return self._text_records(dtype, sum(map(self.counts.__getitem__, earlier)), element)
        offset = self._start + sum(self.counts[n] * self.dtype(n).itemsize for n in earlier if self.counts[n])
        return partial(self._file.records, offset, dtype)

    def columns(self, element: str = "vertex", kind: type = np.float32) -> Callable[[slice], Columns]:
        """Like `records`, as numbers of one kind: float64 wherever positions are."""
        records, dtype = self.records(element), self.dtype(element)
        wide = any(dtype[axis].itemsize == 8 for axis in "xyz" if axis in (dtype.names or ()))
        return lambda rows: Columns(records(rows), np.float64 if wide else kind)

    def dtype(self, element: str) -> np.dtype:
        dtype: np.dtype = self._layout[element].dtype(self._layout.byte_order)
        if dtype.hasobject or not dtype.names:
            raise Unreadable(f"the PLY's {element!r} rows are not plain numbers; export the splats alone")
        return dtype

    def _check_length(self, windows_line_ends: bool) -> None:
        dtypes = [(element.dtype(), self.counts[element.name]) for element in self._layout]
        fixed = [count * dtype.itemsize for dtype, count in dtypes if not dtype.hasobject]
        needed = self._start + sum(fixed)
        if self._size < needed:
            raise cut_off(f"{self._size:,} of {needed:,} bytes")
        if windows_line_ends and len(fixed) == len(dtypes) and self._size > needed + 2:
            raise damaged("line ends were converted inside its binary data, as happens in text mode")

    def _text_records(self, dtype: np.dtype, skip: int, element: str) -> Callable[[slice], np.ndarray]:
        """Text is parsed whole, once, when its first rows are asked for."""
        self._file.check_holds(self._start + self.counts[element] * len(self.properties(element)))
        parsed, lock = cache(partial(self._parse_text, dtype, skip, element)), Lock()

        def records(rows: slice) -> np.ndarray:
            with lock:
                return parsed()[rows] if rows.stop else np.empty(0, dtype)

        return records

    def _parse_text(self, dtype: np.dtype, skip: int, element: str) -> np.ndarray:
        count, records = self.counts[element], np.empty(0, dtype)
        with io.TextIOWrapper(self._file.open(), "latin-1") as stream:
            stream.seek(self._start)
            lines = islice(filter(str.strip, stream), min(skip, self._size), min(skip + count, self._size))
            try:
                if first := next(lines, None):
                    records = np.loadtxt(chain([first], lines), dtype, comments=None, ndmin=1)
            except ValueError as error:
                raise damaged(str(error).partition(";")[0][:200]) from None
        if len(records) < count:
            raise cut_off(f"{len(records):,} of {count:,} rows")
        return records


def _tidy(header: bytes) -> tuple[str, list[int], list[str]]:
    """Split a header into its layout with no rows, its row counts and its comments.

    plyfile accepts only ASCII and one kind of line end, and would go on to read rows one by one.
    """
    layout, counts, comments = [], [], []
    for raw in header.removeprefix(BOM_UTF8).splitlines():
        line = raw.decode("ascii", "backslashreplace").strip()
        if line.startswith(("comment", "obj_info")):
            comments.append(" ".join(line.split()[1:]))
        elif element := _ELEMENT.fullmatch(line):
            if not re.fullmatch(r"\d{1,30}", element[2]):
                raise damaged(f"{element[2][:40]!r} is not a number of rows")
            counts.append(int(element[2]))
            layout.append(f"{element[1]} 0")
        elif line:
            layout.append(_CLOUDCOMPARE_PREFIX.sub(r"\1", line))
    return "\n".join([*layout, ""]), counts, comments


@lru_cache(maxsize=8)  # the frames of a sequence share one layout
def _parse(header: str) -> plyfile.PlyData:
    try:
        return plyfile.PlyData.read(io.BytesIO(header.encode()), mmap=False)
    except (plyfile.PlyParseError, ValueError) as error:
        raise damaged(f"PLY header: {getattr(error, 'message', str(error))[:200]}") from None


@lru_cache(maxsize=8)
def _uniform(names: tuple[str, ...], kind: type) -> np.dtype:
    return np.dtype([(name, kind) for name in names])
