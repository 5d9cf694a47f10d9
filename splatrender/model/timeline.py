"""Several files played one after another: Spacetime Gaussians clips, or one static scene per frame."""

import re
import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

from splatrender.model.checksum import checksum
from splatrender.model.drawable import Instance, Poses, posed
from splatrender.model.scene import Clip, Scene

AHEAD = 2  # scenes loaded before they are asked for
SAMPLES = 5
ROUNDING = 1e-3  # a time within this many frames of a frame is that frame's


class Timeline:
    """Scenes that share one clip, whose time runs from 0 to 1 over them all. Only a few are in memory.

    `read(index)` loads one scene, and `clips` has each one's own clip: a single frame for a static scene.
    `content` holds the files and the options that `read` uses, so the fingerprint need not load them.
    """

    dynamic = True

    def __init__(
        self,
        read: Callable[[int], Scene],
        clips: Sequence[Clip],
        sources: tuple[Path, ...] = (),
        notes: tuple[str, ...] = (),
        content: object = None,
    ) -> None:
        first = read(0)
        self.count = len(clips)
        self.clip = Clip(sum(clip.frames for clip in clips))
        self.format = f"{self.count} {'clips' if first.dynamic else 'frames'} of {first.format}"
        self.sources = tuple(dict.fromkeys(sources + first.sources))
        self.up, self.background = first.up, first.background
        self.notes = notes + first.notes
        self._read, self.content = read, content
        self._note_kinds = {_kind(note) for note in first.notes}
        self.later_notes: list[str] = []  # the first note of each kind that the first file lacks
        self._starts = [0, *accumulate(clip.frames for clip in clips)]
        self._clips = clips
        self._loader = ThreadPoolExecutor(AHEAD, "timeline")
        self._lock = threading.Lock()
        self._loads: dict[int, Future[Scene]] = {0: Future()}
        self._loads[0].set_result(first)
        self._latest, self._step = -1, 1

    def locate(self, time: float) -> tuple[int, float]:
        """Which scene shows at `time`, and that scene's own time."""
        frame = time * self.clip.frames
        if abs(frame - round(frame)) < ROUNDING:
            frame = round(frame)
        index = bisect_right(self._starts, frame, 1, self.count) - 1
        clip = self._clips[index]
        return index, clip.end * (frame - self._starts[index]) / clip.frames

    def scene(self, index: int) -> Scene:
        """One scene. The next few start loading, and all others but the previous one are freed."""
        index = range(self.count)[index]
        with self._lock:
            if index != self._latest:
                step = max(1, index - self._latest)  # a short video of a long timeline skips scenes
                wanted = range(index, self.count, step if step == self._step else 1)[: 1 + AHEAD]
                for stale in self._loads.keys() - {self._latest, *wanted}:
                    del self._loads[stale]
                for each in wanted:
                    if each not in self._loads:
                        self._loads[each] = self._loader.submit(self._read, each)
                self._latest, self._step = index, step
            load = self._loads[index]
        scene = load.result()
        if news := [note for note in scene.notes if _kind(note) not in self._note_kinds]:
            self._note_kinds.update(map(_kind, news))
            self.later_notes += news
        return scene

    def instances(
        self, time: float, opened: float | None = None, poses: Poses | None = None
    ) -> list[Instance]:
        opened = time if opened is None else opened
        index, own_time = self.locate(opened)
        clip = self._clips[index]
        pace = self.clip.frames * clip.end / clip.frames
        return posed([Instance(self.scene(index), own_time + pace * (time - opened))], poses)

    def fingerprint(self) -> int:
        content = self.content or [self.scene(index).fingerprint() for index in range(self.count)]
        return checksum((content, list(self._clips)))

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)

    def samples(self) -> list[Scene]:
        """A few scenes from first to last, without the empty ones unless all are."""
        indices = sorted({round(i * (self.count - 1) / (SAMPLES - 1)) for i in range(SAMPLES)})
        scenes = [self.scene(0), *self._loader.map(self._read, indices[1:])]
        return [scene for scene in scenes if len(scene)] or scenes


def _kind(note: str) -> str:
    """A note without its file's name and its numbers."""
    return re.sub(r"[\d,]+", "", note.rpartition(": ")[2])
