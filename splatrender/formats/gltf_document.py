"""The glTF 2.0 container, as a `.glb` or as JSON: its buffers, accessors and nodes."""

import base64
import struct
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from splatrender import limits
from splatrender.formats.fields import Fields, located, parse_json
from splatrender.formats.reader import Unreadable, damaged
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import check_size
from splatrender.model.pose import matrix_from_quaternion

MAGIC = b"glTF"
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_MAX_STRIDE = 4096  # the specification's 252 is too small for interleaved harmonics

Spans = dict[tuple[SceneFile, int, int], bytes]  # what has been read, for interleaved accessors to share


def is_gltf(file: SceneFile) -> bool:
    return (
        file.starts(MAGIC) or (file.is_json and file.suffix == ".gltf") or {b"asset", b"nodes"} <= file.keys
    )


def trs_matrix(translation: np.ndarray, xyzw: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The 4x4 matrix that scales, turns and then moves."""
    matrix = np.eye(4)
    matrix[:3, :3] = matrix_from_quaternion(np.roll(xyzw, 1).astype(float)) * scale
    matrix[:3, 3] = translation
    return matrix


class View(NamedTuple):
    """A range of bytes."""

    file: SceneFile
    offset: int
    size: int
    stride: int = 0  # between rows; 0 where they are packed


class Gltf:
    def __init__(self, file: SceneFile) -> None:
        self.file = file
        text, self._binary = (
            _chunks(file) if file.starts(MAGIC) else (file.read_all(limits.MAX_GLTF_BYTES), None)
        )
        self.json = Fields(parse_json(text))
        if not (version := self.json.section("asset", {}).text("version", "2.0")).startswith("2"):
            raise Unreadable(f"this is glTF {version!r:.20}; export it as glTF 2.0")
        self._buffers: dict[int, View] = {}

    def items(self, kind: str) -> list[Fields]:
        return [self.item(kind, index) for index in range(len(self.json.list(kind, ())))]

    def item(self, kind: str, index: object) -> Fields:
        """One entry of a top-level list, such as "nodes"."""
        entries = self.json.list(kind, ())
        if not (isinstance(index, int) and 0 <= index < len(entries) and isinstance(entries[index], dict)):
            raise damaged(f'"{kind}" has no entry {index!r:.20}')
        return Fields(entries[index])

    def nodes(self) -> dict[int, int | None]:
        """The parent of each node of the default scene. Parents come before their children."""
        if self.json.list("scenes", ()):
            roots = self.item("scenes", self.json.whole("scene", 0)).list("nodes", ())
        else:
            children = {repr(child) for node in self.items("nodes") for child in node.list("children", ())}
            roots = [
                index for index in range(len(self.json.list("nodes", ()))) if repr(index) not in children
            ]
        parents: dict[int, int | None] = {}
        waiting: list[tuple[int, int | None]] = [(root, None) for root in reversed(roots)]
        while waiting:
            index, parent = waiting.pop()
            node = self.item("nodes", index)
            if index in parents:
                raise damaged(f"node {index} has two parents, or is its own ancestor")
            parents[index] = parent
            waiting += [(child, index) for child in reversed(node.list("children", ()))]
        return parents

    def local_matrix(self, index: int) -> np.ndarray:
        """A node's 4x4 transform into its parent's coordinates, without animation."""
        node = self.item("nodes", index)
        with located(f"node {index}"):
            if "matrix" in node:
                return np.vstack([node.numbers("matrix", 16).reshape(4, 4).T[:3], (0, 0, 0, 1)])
            return trs_matrix(
                node.numbers("translation", 3, default=(0, 0, 0)),
                node.numbers("rotation", 4, default=(0, 0, 0, 1)),
                node.numbers("scale", 3, default=(1, 1, 1)),
            )

    def accessor(self, index: object) -> "Accessor":
        fields = self.item("accessors", index)
        with located(f"accessor {index}"):
            return Accessor(self, fields)

    def view(self, index: object) -> View:
        fields = self.item("bufferViews", index)
        if packed := [name for name in fields.section("extensions", {}).values if "meshopt" in name]:
            raise Unreadable(
                f"splatrender does not read {packed[0]!r:.40}; export it without that compression"
            )
        number = fields.whole("buffer")
        if number not in self._buffers:
            self._buffers[number] = self._buffer(self.item("buffers", number))
        buffer, offset, size = (
            self._buffers[number],
            fields.whole("byteOffset", 0),
            fields.whole("byteLength"),
        )
        buffer.file.check_holds(buffer.offset + offset + size)
        if offset + size > buffer.size or fields.whole("byteStride", 0) > _MAX_STRIDE:
            raise damaged(f"buffer view {index} does not fit its buffer")
        return View(buffer.file, buffer.offset + offset, size, fields.whole("byteStride", 0))

    def _buffer(self, fields: Fields) -> View:
        if "uri" not in fields:
            if self._binary is None:
                raise damaged("a buffer has no data")
            return self._binary
        uri = str(fields.get("uri"))
        if uri.startswith("data:"):
            try:
                file = self.file.holding(base64.b64decode(uri.partition(",")[2]))
            except ValueError:
                raise damaged("a buffer is not valid base64") from None
        else:
            file = self.file.neighbour(unquote(uri))
        return View(file, 0, file.size)


class Accessor:
    """Rows of numbers. A slice of it gives them as (N, width) float32, reading only those rows."""

    def __init__(self, document: Gltf, fields: Fields) -> None:
        self.width = _WIDTHS[fields.choice("type", list(_WIDTHS))]
        self.count = fields.whole("count")
        self.dtype = _component(fields)
        self._normalised = fields.flag("normalized") and self.dtype.kind != "f"
        self._rows = (
            _Strided(document, fields, self.dtype, self.width, self.count) if "bufferView" in fields else None
        )
        if self._rows is None and self.count > limits.FREE_SPLATS + document.file.size:
            raise damaged(f"it claims {self.count:,} rows, and has no data")
        self._changes = None
        if "sparse" in fields:
            sparse = fields.section("sparse")
            count, indices = sparse.whole("count"), sparse.section("indices")
            self._changes = (
                _Strided(document, indices, _component(indices), 1, count),
                _Strided(document, sparse.section("values"), self.dtype, self.width, count),
            )

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.read(rows, {})

    @cached_property
    def whole(self) -> np.ndarray:
        return self[:]

    def read(self, rows: slice, spans: Spans) -> np.ndarray:
        values = self.stored(rows, spans).astype(np.float32)
        return np.maximum(values / np.iinfo(self.dtype).max, -1) if self._normalised else values

    def stored(self, rows: slice, spans: Spans) -> np.ndarray:
        """The rows in the file's own number type."""
        start, stop, _ = rows.indices(self.count)
        values = (
            self._rows.read(start, stop, spans)
            if self._rows
            else np.zeros((stop - start, self.width), self.dtype)
        )
        if self._changes and stop > start:
            places, changed = self._changes[0].whole[:, 0], self._changes[1]
            inside = np.flatnonzero((start <= places) & (places < stop))
            values = values.copy()
            values[places[inside].astype(np.int64) - start] = changed.whole[inside]
        return values


class _Strided:
    """Rows that lie evenly spaced in a buffer view."""

    def __init__(self, document: Gltf, fields: Fields, dtype: np.dtype, width: int, count: int) -> None:
        self._view, self._offset = document.view(fields.get("bufferView")), fields.whole("byteOffset", 0)
        self._dtype, self._width, self._count = dtype, width, count
        row = width * dtype.itemsize
        self._stride = self._view.stride or row
        if self._stride < row or self._offset + (count - 1) * self._stride + row > self._view.size:
            raise damaged(f"its {count:,} rows do not fit their buffer view")

    @cached_property
    def whole(self) -> np.ndarray:
        return self.read(0, self._count, {})

    def read(self, start: int, stop: int, spans: Spans) -> np.ndarray:
        if stop <= start:
            return np.empty((0, self._width), self._dtype)
        view, stride = self._view, self._stride
        within = self._offset % stride if view.stride else 0
        if within + self._width * self._dtype.itemsize > stride:
            within = 0
        first = self._offset - within + start * stride
        span = (view.file, view.offset + first, min((stop - start) * stride, view.size - first))
        if span not in spans:
            spans[span] = view.file.read(*span[1:])
        return np.ndarray(
            (stop - start, self._width), self._dtype, spans[span], within, (stride, self._dtype.itemsize)
        )


def _component(fields: Fields) -> np.dtype:
    return np.dtype(_COMPONENTS[fields.choice("componentType", list(_COMPONENTS))])


def _chunks(file: SceneFile) -> tuple[bytes, View | None]:
    """The JSON of a GLB, and its binary chunk."""
    version, total, length, kind = struct.unpack("<4xIII4s", file.read(0, 20))
    if version != 2 or kind != b"JSON":
        raise Unreadable(
            f"this GLB is of version {version}, or does not begin with JSON; export it as glTF 2.0"
        )
    file.check_holds(total)
    check_size("its JSON", length, limits.MAX_GLTF_BYTES)
    text, offset = file.read(20, length).rstrip(b"\0"), 20 + length
    if offset + 8 > file.size:
        return text, None
    length, kind = struct.unpack("<I4s", file.read(offset, 8))
    return text, View(file, offset + 8, length) if kind == b"BIN\0" else None
