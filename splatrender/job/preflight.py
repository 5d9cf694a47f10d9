"""Before a frame is drawn: refuse what cannot work, and find which frames are left to draw."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from splatrender.errors import UsageError
from splatrender.job.fingerprint import identify
from splatrender.job.holdout import Holdout
from splatrender.job.migration import migrate
from splatrender.model.camera import Size
from splatrender.output import files
from splatrender.output.destination import Destination
from splatrender.settings import Settings

if TYPE_CHECKING:
    from splatrender.job import Job


class Preflight:
    """Making one writes nothing. Frames are counted from 0 here, whatever their files are called."""

    def __init__(self, job: "Job", settings: Settings, on_note: Callable[[str], None]) -> None:
        self.chosen = _frame_numbers(job)
        cameras = (shot.camera for shot in job.shots)
        view_names, sizes = zip(*((camera.name, camera.size) for camera in cameras), strict=True)
        _check_targets(job, {sizes[number] for number in self.chosen}, len(self.chosen))
        self.holdout = Holdout(job.holdout, view_names, job.output.start_frame) if job.holdout else None
        if self.holdout:
            self.holdout.check(self.chosen)
        holdouts = self.holdout.paths if self.holdout else []
        self.destinations = _destinations(job, settings, self.chosen, view_names, holdouts)
        for place in self.destinations:
            note = migrate(place, job.scene, job.shots, settings, bool(holdouts))
            if note and job.resume:
                on_note(note)
        finished: set[int] = set()
        if job.resume:
            finished = set.intersection(*(place.finished(self.chosen) for place in self.destinations))
        self.remaining = [number for number in self.chosen if number not in finished]
        if finished:
            on_note(f"Resuming: {len(finished):,} of {len(self.chosen):,} frames are written already")
        for place in self.destinations:
            for note in place.notes(self.chosen):
                on_note(note)


def _frame_numbers(job: "Job") -> range:
    """Which of the shots to draw. The range is given as the files are numbered."""
    first = job.output.start_frame
    end = first + len(job.shots)
    start, stop = job.frame_range or (None, None)
    numbers = range(0 if start is None else start - first, (end if stop is None else min(stop, end)) - first)
    if not numbers or numbers.start < 0:
        asked = ":".join("" if each is None else str(each) for each in (start, stop))
        raise UsageError(
            f"`frame_range` {asked} is outside the frames; A:B leaves out B, and the whole is {first}:{end}"
        )
    return numbers


def _check_targets(job: "Job", sizes: set[Size], frames: int) -> None:
    if job.output.transparent != (job.settings.background is None):
        raise UsageError("the output and the settings disagree on whether the background is transparent")
    for target in job.output.targets:
        target.check_frames(sizes, frames, job.fps)
        if job.resume and not target.is_sequence:
            raise UsageError(f"{target.path}: `resume` continues only a sequence, such as frames/%04d.png")


def _destinations(
    job: "Job", settings: Settings, numbers: range, view_names: Sequence[str], holdouts: Sequence[Path]
) -> list[Destination]:
    identity = cache(partial(identify, job.scene, job.shots, settings, holdouts))
    destinations = [Destination(target, view_names, identity) for target in job.output.targets]
    paths = [*job.output.others, *(path for place in destinations for path in place.paths_of(numbers))]
    files.check_distinct(paths)
    files.check_replaceable(paths, job.inputs, [*job.scene.sources, *holdouts])
    return destinations
