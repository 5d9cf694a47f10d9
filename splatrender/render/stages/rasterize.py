"""Fill the canvas from the sorted splats: in one go where that fits the device, else in counted steps."""

from splatrender.render.batch import MAX_VIEWS, Batch
from splatrender.render.device.workspace import Slice
from splatrender.render.layouts import pieces
from splatrender.render.stages import quads, tiles
from splatrender.render.stages.bin import Bins, Load, load_of
from splatrender.render.stages.gather import slabs, whole


class Rasterizer:
    def __init__(self, with_quads: bool) -> None:
        self._with_quads = with_quads
        self._entries = 1 << 21  # room for each view's lists; grows with what views need
        self.views = MAX_VIEWS  # how many should fit one submission, going by the last batch

    def at_once(self, batch: Batch) -> tuple[Slice, Slice]:
        """Without waiting for any count. The canvas is right only if the reports returned pass `confirm`."""
        self._entries = max(self._entries, 2 * batch.scene.count)
        bins = Bins(batch, whole(batch, batch.scene.count))
        bins.write(self._allowed(batch))
        tiles.blend_tiles(bins, resumes=False)
        return bins.reports

    def confirm(self, batch: Batch, load: Load) -> bool:
        allowed, most = self._allowed(batch), self._most(batch)
        fullness = max(load.entries / most.entries, load.pixels / most.pixels, 1 / MAX_VIEWS / 2)
        self.views = max(int(0.8 * batch.views / fullness), 1)
        return load.entries <= allowed.entries and load.pixels <= allowed.pixels

    def in_steps(self, batch: Batch, visible: int) -> None:
        """Each step is counted first and submitted alone. Quads go back to front."""
        most = self._most(batch)
        direction = -1 if self._with_quads else 1
        resumes = False
        for slab in slabs(batch, visible, direction):
            waiting = [slab]
            while waiting:
                bins = Bins(batch, waiting.pop())
                with batch.space.read(*bins.reports) as reports:
                    load = load_of(batch, *reports)
                ways = max(pieces(load.entries, most.entries), pieces(load.pixels, most.pixels))
                if ways > 1:
                    waiting += bins.slab.split(ways)[::-direction]
                else:
                    self._blend(bins, load, resumes)
                    resumes = True
        if self._with_quads:
            quads.copy_to_canvas(batch)

    def _blend(self, bins: Bins, load: Load, resumes: bool) -> None:
        if self._with_quads:
            quads.draw_quads(bins.batch, bins.slab, resumes)
        else:
            if load.entries > self._entries:
                self._entries = load.entries * 3 // 2
            bins.write(self._allowed(bins.batch))
            tiles.blend_tiles(bins, resumes)
        bins.batch.space.submit()

    def _most(self, batch: Batch) -> Load:
        """What one submission may hold, which is never less than one splat that covers every view."""
        gpu, region = batch.gpu, batch.region
        entries = min(min(gpu.list_entries, gpu.binding_bytes // 4) // batch.views, tiles.most_entries(batch))
        pixels = gpu.blended_pixels // (batch.pixel_cost * (quads.SLOWDOWN if self._with_quads else 1))
        everywhere = batch.views * region.cell_count * region.cell_side**2
        return Load(max(entries, region.cell_count), max(pixels, everywhere))

    def _allowed(self, batch: Batch) -> Load:
        most = self._most(batch)
        return most._replace(entries=min(most.entries, self._entries))
