"""The middle of a counting sort, which the cull, the depth sort and the binning share."""

from splatrender.render.batch import Batch
from splatrender.render.device.commands import Resource
from splatrender.render.layouts import SLAB, TABLE, pieces, round_up

ROW_STEP = 32  # as in counting.wgsl
NO_WORD = SLAB.size // 4
CONSTANTS = {"SLAB_WORDS": NO_WORD}


def scan_buckets(
    batch: Batch, stage: str, starts: Resource, buckets: int, total: str, largest: str = ""
) -> None:
    """Turn the buckets' sizes into their starts. `total` and `largest` name fields of the slab to fill in."""
    total_word, largest_word = (SLAB.word_of(field) if field else NO_WORD for field in (total, largest))
    shape = TABLE(buckets=buckets, total_word=total_word, largest_word=largest_word)
    batch.dispatch(
        stage, "scan.scan_buckets", (batch.views,), CONSTANTS, shape=shape, starts=starts, totals=batch.slabs
    )


class Counts:
    """How many items each block has for each bucket and, once scanned, where it writes them."""

    def __init__(self, batch: Batch, stage: str, blocks: int, buckets: int) -> None:
        self.batch, self.stage, self.blocks, self.buckets = batch, stage, blocks, buckets
        self.table = batch.buffer(f"{stage} table", 4 * batch.views * blocks * round_up(buckets, ROW_STEP))
        self.starts = batch.buffer(f"{stage} starts", 4 * batch.views * (buckets + 1))

    def scan(self, total: str = "", largest: str = "") -> None:
        batch, shape = self.batch, TABLE(blocks=self.blocks, buckets=self.buckets)
        groups = (pieces(self.buckets, ROW_STEP), batch.views)
        batch.dispatch(
            self.stage,
            "scan.scan_blocks",
            groups,
            CONSTANTS,
            shape=shape,
            table=self.table,
            starts=self.starts,
        )
        scan_buckets(batch, self.stage, self.starts, self.buckets, total, largest)
