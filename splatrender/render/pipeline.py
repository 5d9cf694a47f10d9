"""Run the stages: for several views at once where that fits the device, and else for one in counted steps."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from splatrender.render import slabs
from splatrender.render.batch import Batch, Capacity, Host, Pass, arguments_stride
from splatrender.render.capacity import Estimate, Load, excess, loads_of, most
from splatrender.render.device.commands import Commands
from splatrender.render.device.workspace import Program, Waiting, Workspace
from splatrender.render.layouts import PROBE
from splatrender.render.packed_views import View, packed_placements, packed_views
from splatrender.render.readback import Frames
from splatrender.render.slabs import Range
from splatrender.render.stages import quads, resolve
from splatrender.render.stages.bin import count_lists, write_lists
from splatrender.render.stages.explain import probe
from splatrender.render.stages.project import cull, project
from splatrender.render.stages.rasterize import rasterize
from splatrender.render.stages.sort import sort
from splatrender.render.upload import Upload

# What is recorded. Each of these is a list of stages, which ends by reading what the host needs.


def whole_frames(batch: Batch, fetch: bool) -> None:
    """Every slab with no wait. The result is right only if the reports say that the capacity was enough."""
    finishes = resolve.tiles_can_finish(batch.work)
    cull(batch)
    for slab in range(batch.capacity.slabs):
        if slab:
            batch.next_slab()
        project(batch)
        sort(batch)
        count_lists(batch)
        write_lists(batch)
        rasterize(batch, finishes)
    outputs = (
        [resolve.pixels(batch)] if finishes else [] if batch.work.samples > 1 else resolve.resolve(batch)
    )
    batch.submit(*batch.reports, *(outputs if fetch else []))


def count_slab(batch: Batch, resumes: bool) -> None:
    batch.resumes = resumes
    cull(batch)
    project(batch)
    sort(batch)
    count_lists(batch)
    batch.submit(*batch.reports)


def blend_slab(batch: Batch, resumes: bool) -> None:
    batch.resumes = resumes
    write_lists(batch)
    rasterize(batch)


def finish(batch: Batch, is_last: bool, fetch: bool) -> None:
    if batch.work.settings.rasterizer == "quads":
        quads.copy_to_canvas(batch)
    if batch.work.samples > 1:
        resolve.accumulate(batch)
    if is_last:
        outputs = resolve.resolve(batch)
        batch.submit(*(outputs if fetch else batch.reports))


def read_slab(batch: Batch, probes: bool) -> None:
    batch.submit(batch.order, batch.per_slot("rows", 4), *([probe(batch)] if probes else []))


class Planned(NamedTuple):
    """Views, as the shaders take them, and the slabs of each."""

    views: Sequence[View]
    placements: np.ndarray  # (instances, views)
    ranges: Sequence[list[Range]]

    def part(self, first: int, count: int) -> "Planned":
        some = slice(first, first + count)
        return Planned(self.views[some], self.placements[:, some], self.ranges[some])


class Pipeline:
    """Draws with buffers of its own. Two pipelines keep the device busy between them."""

    def __init__(self, space: Workspace, host: Host, batches: bool) -> None:
        self.space, self._host = space, host
        self._estimate = Estimate(batches)
        self._uploads: tuple[Upload, ...] = ()

    def draw(self, passes: Sequence[Pass], views: Sequence[View], frames: Frames | None) -> Waiting[None]:
        """Fill in a frame for each view or, where frames are averages, one of them all."""
        planned = self._planned(passes[0], views)
        for work in passes:
            first = 0
            while first < len(views):
                done, outputs = yield from self._next_batch(
                    work, planned.part(first, len(views)), bool(frames)
                )
                if frames and outputs:
                    with self._host.timings.measure("readback"):
                        frames.paste(first if work.samples == 1 else 0, work, outputs, self._host.threads)
                first += done

    def prepare(self, work: Pass, views: Sequence[View]) -> None:
        """Compile what `draw` will need."""
        planned = self._planned(work, views)
        self._program(whole_frames, work, self._estimate.capacity(work, 1, len(planned.ranges[0])), True)

    def inspect(self, work: Pass, view: View, probes: bool) -> Waiting[tuple[np.ndarray, np.ndarray]]:
        """The rows of the visible splats, nearest first, and their `PROBE`s if asked for."""
        rows, found = [np.zeros(0, np.uint32)], [PROBE.array(0)]

        def read(capacity: Capacity, load: Load, resumes: bool) -> Waiting[None]:
            order, row_from_slot, *data = yield from self.space.run(
                self._program(read_slab, work, capacity, probes)
            )
            rows.append(row_from_slot.view(np.uint32)[order.view(np.uint32)[: load.visible]])
            found.extend(each.view(PROBE.dtype)[: load.visible].copy() for each in data)

        yield from self._each_slab(work, self._planned(work, [view]), read, occludes=False)
        return np.concatenate(rows), np.concatenate(found)

    def _next_batch(self, work: Pass, planned: Planned, fetch: bool) -> Waiting[tuple[int, list[np.ndarray]]]:
        """Draw some of the first views. Return how many, and the outputs that they completed.

        Only a lone view is ever cut into steps, so a frame's bytes do not depend on the frames around it.
        """
        failed = None
        while work.settings.rasterizer == "tiles":
            capacity = self._estimate.capacity(work, len(planned.views), max(map(len, planned.ranges)))
            if capacity == failed:
                break
            some = planned.part(0, capacity.views)
            loads, outputs = yield from self._run(whole_frames, work, capacity, some, fetch)
            if all(excess(work, capacity, load) <= 1 for load in loads):
                if work.samples > 1:
                    outputs = yield from self._finish(work, capacity, some, fetch)
                return capacity.views, outputs
            failed = capacity
        return 1, (yield from self._in_steps(work, planned.part(0, 1), fetch))

    def _in_steps(self, work: Pass, planned: Planned, fetch: bool) -> Waiting[list[np.ndarray]]:
        with_quads = work.settings.rasterizer == "quads"

        def blend(capacity: Capacity, load: Load, resumes: bool) -> Waiting[None]:
            stages = (quads.draw_quads, load.visible, resumes) if with_quads else (blend_slab, resumes)
            yield from self.space.run(self._program(stages[0], work, capacity, *stages[1:]))

        yield from self._each_slab(work, planned, blend, occludes=not with_quads, backward=with_quads)
        return (yield from self._finish(work, self._estimate.capacity(work, 1, 1), planned, fetch))

    def _each_slab(
        self,
        work: Pass,
        planned: Planned,
        use: Callable[[Capacity, Load, bool], Waiting[None]],
        occludes: bool,
        backward: bool = False,
    ) -> Waiting[None]:
        """Count one view's slabs in turn. One that fits is handed to `use`, and any other is split."""
        direction = 1 if backward else -1  # the next slab is at the end
        waiting, resumes = planned.ranges[0][::direction], False
        while waiting:
            capacity = self._estimate.capacity(work, 1, 1)
            one = planned._replace(ranges=[waiting[-1:]])
            [load], _ = yield from self._run(count_slab, work, capacity, one, resumes and occludes)
            if (ways := excess(work, most(work, 1, 1), load._replace(key_bits=0))) > 1:
                pieces = waiting.pop().split(load.nearest, load.furthest, work.rows, math.ceil(1.2 * ways))
                waiting += pieces[::direction]
            elif excess(work, capacity, load) <= 1:  # or else it is counted again, with more room
                yield from use(capacity, load, resumes)
                waiting.pop()
                resumes = True

    def _finish(
        self, work: Pass, capacity: Capacity, planned: Planned, fetch: bool
    ) -> Waiting[list[np.ndarray]]:
        is_last = planned.views[-1].number == work.samples - 1
        return (yield from self.space.run(self._program(finish, work, capacity, is_last, fetch)))

    def _run(
        self,
        stages: Callable,
        work: Pass,
        capacity: Capacity,
        planned: Planned,
        *options: Any,
    ) -> Waiting[tuple[list[Load], list[np.ndarray]]]:
        """Run stages that start with the cull, and learn from their reports."""
        program = self._program(stages, work, capacity, *options)
        self._write_arguments(work, capacity, planned)
        for upload in work.uploads:
            if not upload.filled.done():
                yield  # so that a timeline's next scene starts to upload too
            upload.filled.result()
        found, areas, *outputs = yield from self.space.run(program)
        loads = loads_of(capacity, found, areas)
        self._estimate.learn(work, capacity, loads)
        return loads, outputs

    def _program(self, stages: Callable, work: Pass, capacity: Capacity, *options: Any) -> Program:
        def record() -> Commands:
            batch = Batch(work, capacity, self._host)
            stages(batch, *options)
            return batch.commands

        return self.space.program((stages, work, capacity, options), record)

    def _planned(self, work: Pass, views: Sequence[View]) -> Planned:
        if work.uploads != self._uploads:
            self._uploads = work.uploads
            self.space.forget_programs()
        placements = packed_placements(views, np.array([upload.origin for upload in work.uploads]))
        room = most(work, 1, 1).slots * 3 // 4  # as the plan's counts are rough
        plans = (
            slabs.plan(view.sample.camera, placements[:, index], work.uploads, work.tuning.slab_splats, room)
            for index, view in enumerate(views)
        )
        ranges, survivors = zip(*plans, strict=True)
        self._estimate.expect(work, max(survivors))
        return Planned(views, placements, ranges)

    def _write_arguments(self, work: Pass, capacity: Capacity, planned: Planned) -> None:
        tables = [packed_views(planned.views, planned.ranges), *planned.placements]
        stride = arguments_stride(work.tuning)
        self.space.write("arguments", b"".join(table.tobytes().ljust(stride, b"\0") for table in tables))
        if work.holdout:
            (x, y), (width, height) = work.region.corner, work.region.size
            for index, view in enumerate(planned.views[: 1 if work.samples > 1 else None]):
                assert view.holdout is not None
                limits, given = (
                    np.empty(work.region.canvas[::-1], np.float32),
                    view.holdout[y : y + height, x : x + width],
                )
                limits[:height, :width] = given
                self.space.write("holdouts", limits, index * limits.nbytes)
