"""The middle of a counting sort, which the depth sort and the binning share."""

from splatrender.render.batch import Batch
from splatrender.render.device.workspace import Slice
from splatrender.render.layouts import TABLE, pieces, round_up

ROW_STEP = 32  # as in counting.wgsl


class Counts:
    """How many items each block has for each bucket and, once scanned, where it writes them."""

    def __init__(self, batch: Batch, stage: str, blocks: int, buckets: int) -> None:
        self.batch, self.stage, self.blocks, self.buckets = batch, stage, blocks, buckets
        self.table = batch.space.buffer(
            f"{stage} table", 4 * batch.views * blocks * round_up(buckets, ROW_STEP)
        )
        self.starts = batch.space.buffer(f"{stage} starts", 4 * batch.views * (buckets + 1))

    def scan(self, totals: Slice) -> None:
        batch, shape = self.batch, TABLE(blocks=self.blocks, buckets=self.buckets)
        groups = (pieces(self.buckets, ROW_STEP), batch.views)
        batch.dispatch(
            self.stage, "scan.scan_blocks", groups, {}, shape=shape, table=self.table, starts=self.starts
        )
        batch.dispatch(
            self.stage,
            "scan.scan_buckets",
            (batch.views,),
            {},
            shape=shape,
            starts=self.starts,
            totals=totals,
        )
