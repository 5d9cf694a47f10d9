"""Fill the canvas from the sorted splats: in one go where that fits the device, else in counted steps."""

from splatrender.gpu import quads
from splatrender.gpu.batch import Batch
from splatrender.gpu.bin import Bins, Load
from splatrender.gpu.gather import slabs, whole
from splatrender.gpu.layouts import pieces
from splatrender.gpu.project import fits_one_binding
from splatrender.gpu.tiles import blend_tiles


class Rasterizer:
    def __init__(self, with_quads: bool, hopeful: bool) -> None:
        self._with_quads = with_quads
        self._hopeful = hopeful  # whether the last batch would have fitted one submission
        self._entries = 1 << 20  # room for each view's lists; grows with what batches need

    def may_fit(self, batch: Batch) -> bool:
        return self._hopeful and not self._with_quads and fits_one_binding(batch)

    def at_once(self, batch: Batch) -> Bins:
        """Without waiting for any count. The canvas is right only if `confirm` then says so."""
        self._entries = max(self._entries, 2 * batch.scene.count)
        bins = Bins(batch, whole(batch, batch.scene.count))
        bins.write(self._allowed(batch))
        blend_tiles(bins, 0, resumes=False)
        return bins

    def confirm(self, batch: Batch, load: Load) -> bool:
        return all(needed <= allowed for needed, allowed in zip(load, self._allowed(batch), strict=True))

    def in_steps(self, batch: Batch, visible: int) -> None:
        """Front to back, each step counted first and submitted alone."""
        most = self._most(batch)
        steps = 0
        for slab in slabs(batch, visible):
            waiting = [slab]
            while waiting:
                bins = Bins(batch, waiting.pop())
                with batch.space.read(*bins.reports) as reports:
                    load = bins.load(*reports)
                ways = max(pieces(load.entries, most.entries), pieces(load.pixels, most.pixels))
                if ways > 1:
                    waiting += reversed(bins.slab.split(ways))
                else:
                    steps += self._blend(bins, load, resumes=steps > 0)
        self._hopeful = steps == 1

    def _blend(self, bins: Bins, load: Load, resumes: bool) -> int:
        """Returns how many steps it took."""
        batch = bins.batch
        if self._with_quads:
            quads.draw_quads(batch, bins.slab, resumes)
            batch.space.submit()
            return 1
        if load.entries > self._entries:
            self._entries = load.entries * 3 // 2
        bins.write(self._allowed(batch))
        firsts = range(0, max(load.longest, 1), batch.gpu.loop_entries)
        for first in firsts:
            blend_tiles(bins, first, resumes or first > 0)
            batch.space.submit()
        return len(firsts)

    def _most(self, batch: Batch) -> Load:
        """What one submission may hold, which is never less than one splat that covers every view."""
        gpu, region = batch.gpu, batch.region
        entries = min(gpu.list_entries, gpu.binding_bytes // 4) // batch.views
        pixels = gpu.blended_pixels // (quads.SLOWDOWN if self._with_quads else 1)
        everywhere = batch.views * region.cell_count * region.cell_side**2
        return Load(max(entries, region.cell_count), gpu.loop_entries, max(pixels, everywhere))

    def _allowed(self, batch: Batch) -> Load:
        most = self._most(batch)
        return most._replace(entries=min(most.entries, self._entries))
