"""What is blended beside the colour, and how it is laid out in the canvas's layers of three values."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from splatrender.errors import UsageError
from splatrender.render.layouts import pieces
from splatrender.render.upload import Upload
from splatrender.settings import Settings

MAX_LAYERS = 6  # that one pass blends; further channels take further passes
MAX_LABELS = 4096
NO_COLUMN = 0xFFFFFFFF


class Source(IntEnum):
    """Where a splat's values come from. From 8 on, project.wgsl stores them beside the record."""

    COLOUR = 1
    DEPTH = 2
    MEDIAN_DEPTH = 3
    DECODER_INPUTS = 8
    NORMALS = 9
    MATTES = 10
    FEATURES = 11
    LABELS = 12


class Reduction(IntEnum):
    """How resolve.wgsl turns a pixel's weighted sums into what the frame holds."""

    SUM = 0
    MEAN = 1  # over the coverage
    DIRECTION = 2  # at length 1
    COVERAGE = 3  # of the first layer, so it takes none of its own
    HEAVIEST = 4  # the column with the greatest sum, and that sum


class Channel(NamedTuple):
    field: str  # of `Frame`
    source: Source | None
    reduction: Reduction | None  # None for what makes up the colour
    columns: Sequence[int]  # which of the source's values: features by index, mattes by instance, or labels

    @property
    def layers(self) -> int:
        return pieces(len(self.columns), 3) if self.source else 0

    @property
    def width(self) -> int:
        """How many words a pixel has in the output."""
        return 2 if self.reduction is Reduction.HEAVIEST else len(self.columns)


COLOUR = Channel("pixels", Source.COLOUR, None, range(3))
DECODER_INPUTS = Channel("pixels", Source.DECODER_INPUTS, None, range(6))
FIXED = {
    "depth": Channel("depth", Source.DEPTH, Reduction.MEAN, range(1)),
    "median_depth": Channel("depth", Source.MEDIAN_DEPTH, Reduction.SUM, range(1)),
    "alpha": Channel("coverage", None, Reduction.COVERAGE, range(1)),
    "normals": Channel("normals", Source.NORMALS, Reduction.DIRECTION, range(3)),
}


class Layout(tuple[Channel, ...]):
    """The channels of one pass, in the order of their layers."""

    @cached_property
    def sources(self) -> list[Source]:
        """Of each layer."""
        return [channel.source for channel in self if channel.source for _ in range(channel.layers)]

    @cached_property
    def outputs(self) -> list[tuple[Channel, int]]:
        """Each channel that has an output of its own, with its first layer."""
        firsts = np.cumsum([0, *(channel.layers for channel in self)]).tolist()
        found = zip(self, firsts, strict=False)
        return [
            (channel, first if channel.source else 0)
            for channel, first in found
            if channel.reduction is not None
        ]

    @property
    def stored_layers(self) -> int:
        return sum(source >= Source.DECODER_INPUTS for source in self.sources)

    @property
    def constants(self) -> dict[str, int | bool]:
        return {
            **{member.name: member.value for member in (*Source, *Reduction)},
            "MAX_LAYERS": MAX_LAYERS,
            "LAYERS": len(self.sources),
            "STORED_LAYERS": self.stored_layers,
            "LAYER_SOURCES": sum(source << 4 * layer for layer, source in enumerate(self.sources)),
            "HAS_CHANNELS": bool(self.outputs),
        }

    @property
    def packed_columns(self) -> bytes:
        """For each layer, the three columns that it holds."""
        columns = np.full((MAX_LAYERS, 4), NO_COLUMN, np.uint32)
        triples = (each.columns[3 * i : 3 * i + 3] for each in self for i in range(each.layers))
        for row, triple in zip(columns, triples, strict=False):
            row[: len(triple)] = triple
        return columns.tobytes()


def channels_of(settings: Settings, uploads: Sequence[Upload]) -> list[Channel]:
    """The colour, what the settings ask for, and the features and labels that the scenes have."""
    channels = [COLOUR, *([DECODER_INPUTS] if uploads[0].scene.decoder else [])]
    channels += [channel for name, channel in FIXED.items() if name in settings.channels]
    if "mattes" in settings.channels:
        channels.append(Channel("mattes", Source.MATTES, Reduction.SUM, range(len(uploads))))
    if width := max(upload.constants["FEATURE_WIDTH"] for upload in uploads):
        channels.append(Channel("features", Source.FEATURES, Reduction.SUM, range(width)))
    if labels := sorted(set().union(*(upload.labels for upload in uploads))):
        if len(labels) > MAX_LABELS:
            raise UsageError(
                f"{len(labels):,} different labels are past the limit of {MAX_LABELS:,}; merge some of them"
            )
        channels.append(Channel("labels", Source.LABELS, Reduction.HEAVIEST, tuple(labels)))
    return channels


def passes(channels: Sequence[Channel]) -> list[Layout]:
    """The channels in groups of at most MAX_LAYERS. A wide one is cut, and goes on in the next pass."""
    groups: list[list[Channel]] = [[]]
    for channel in channels:
        columns = channel.columns
        while columns:
            room = 3 * (MAX_LAYERS - sum(each.layers for each in groups[-1])) if channel.source else 1
            if room:
                groups[-1].append(channel._replace(columns=columns[:room]))
                columns = columns[room:]
            else:
                groups.append([])
    return list(map(Layout, groups))
