"""PlayCanvas's streamed SOG: `lod-meta.json`, and a tree of SOG chunks at several levels of detail."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from splatrender.formats import sog
from splatrender.formats.fields import Fields, located, parse_json
from splatrender.formats.header_comments import model_fields
from splatrender.formats.reader import Options, Rows, Unreadable, damaged
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import check_parts
from splatrender.limits import MAX_JSON_BYTES
from splatrender.model.scene import Scene

FRAMING_SPLATS = 500_000
MOST_LEVELS = 16  # that are tried for it

Runs = list[tuple[int, int]]  # the first row and the number of rows of each


def read(file: SceneFile, options: Options) -> list[Rows]:
    meta = Fields(parse_json(file.read_all(MAX_JSON_BYTES)))
    if (version := meta.whole("version", 1)) != 1:
        raise Unreadable(
            f"this is streamed SOG version {version}, and splatrender reads 1; export it as a PLY"
        )
    levels, level = meta.whole("lodLevels"), options.lod or 0
    if level >= levels:
        raise Unreadable(f"it has no level {level}; give `lod` from 0, the finest, to {max(levels - 1, 0)}")
    names = [str(name) for name in meta.list("filenames")]
    check_parts(len(names))
    tree = meta.section("tree")
    if options.for_framing:
        level = _framing_level(tree, levels, names)
    runs = _runs(tree, level, names)
    if not runs:
        raise Unreadable(f"its level {level} holds no splats; give another `lod`")
    stated: dict[str, Any] = {"format": f"streamed SOG, level {level} of 0 to {levels - 1}"}
    if "model" in meta:
        stated |= model_fields(meta.get("model"))
    parts = [_chunk(file, name, stated, runs[name]) for name in dict.fromkeys(names) if name in runs]
    if environment := meta.text("environment"):
        parts.append(_chunk(file, environment, stated))
    for name in dict.fromkeys(names):
        if name not in runs:
            with suppress(Unreadable, OSError):  # a download may hold one level only
                sog.read(file.neighbour(name, used=False), options)
    return parts


def _framing_level(tree: Fields, levels: int, names: list[str]) -> int:
    """The coarsest that has enough splats."""
    for level in range(min(levels, MOST_LEVELS) - 1, 0, -1):
        if sum(count for runs in _runs(tree, level, names).values() for _, count in runs) >= FRAMING_SPLATS:
            return level
    return 0


def _runs(tree: Fields, level: int, names: list[str]) -> dict[str, Runs]:
    """The rows of each chunk that the tree's leaves show at a level."""
    runs: dict[str, Runs] = defaultdict(list)
    nodes = [tree]
    with located('"tree"'):
        while nodes:
            node = nodes.pop()
            nodes += map(Fields, node.list("children", ()))
            if str(level) in (lods := node.section("lods", {})):
                run = lods.section(str(level))
                if (index := run.whole("file")) >= len(names):
                    raise damaged(f'it names file {index}, but there are {len(names)} "filenames"')
                if count := run.whole("count"):
                    runs[names[index]].append((run.whole("offset", 0), count))
    return runs


def _chunk(file: SceneFile, name: str, stated: dict[str, Any], runs: Runs | None = None) -> Rows:
    """The `runs` of a chunk, or all of it."""
    chunk = file.neighbour(name)
    with located(name):
        whole = sog.read(chunk, Options(), **stated)
        runs = _merged(runs or [(0, whole.count)], whole.count)

    @contextmanager
    def unpacked() -> Iterator[None]:
        with located(name), whole.unpacked():
            yield

    starts, lengths = np.array(runs).T
    ends = lengths.cumsum()

    def decode(rows: slice) -> Scene:
        picked: Any = slice(starts[0] + rows.start, starts[0] + rows.stop)
        if len(runs) > 1:
            picked = np.arange(rows.start, rows.stop)
            picked += (starts + lengths - ends)[ends.searchsorted(picked, "right")]
        return whole.decode(picked)

    return Rows(int(ends[-1]), decode, unpacked)


def _merged(runs: Runs, count: int) -> Runs:
    """In order, with neighbours joined. Usually that leaves one run: the whole chunk."""
    merged: Runs = []
    end = -1
    for start, length in sorted(runs):
        if start < end or start + length > count:
            raise damaged(f"the tree's rows overlap, or go past the chunk's {count:,} splats")
        first = merged.pop()[0] if start == end else start
        end = start + length
        merged.append((first, end - first))
    return merged
