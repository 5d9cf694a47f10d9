"""Several scenes in one world, each with its own place, and keys that move or fade it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from splatrender import limits
from splatrender.errors import UsageError
from splatrender.model import checks
from splatrender.model.camera import Vector
from splatrender.model.checksum import checksum
from splatrender.model.drawable import Drawable, Instance, Poses, posed
from splatrender.model.scene import Clip, Scene
from splatrender.model.timeline import ROUNDING, Timeline
from splatrender.model.transform import Transform
from splatrender.settings import Colour

SAMPLE_TIMES = (0.0, 0.25, 0.5, 0.75, 0.999)
SAMPLE_SPLATS = 600_000  # in all samples together


@dataclass(frozen=True, eq=False)
class Key:
    """What a scene has reached `at` a second. Each value moves steadily between the keys that set it."""

    at: float
    _: KW_ONLY
    position: ArrayLike | None = None
    rotation: ArrayLike | None = None
    scale: float | None = None
    opacity: float | None = None

    def __post_init__(self) -> None:
        if not (checks.finite(self.at) and self.at >= 0):
            raise UsageError(f"a key's `at` must be 0 or more seconds, not {self.at!r}")
        _check_values(self)


@dataclass(frozen=True, eq=False)
class Placement:
    """A scene on a stage: scaled, turned about the fixed X, Y and Z axes in that order, and then moved."""

    scene: Drawable
    name: str | None = None  # by default its file's, without the extension
    _: KW_ONLY
    position: ArrayLike = (0.0, 0.0, 0.0)
    rotation: ArrayLike = (0.0, 0.0, 0.0)  # degrees
    scale: float = 1.0
    opacity: float = 1.0
    keys: Sequence[Key] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.scene, Scene | Timeline):
            raise UsageError(f"a stage holds scenes and timelines, not a {type(self.scene).__name__}")
        if not isinstance(self.name, str | None) or self.name == "":
            raise UsageError(f"a scene's `name` must be some text, not {self.name!r}")
        if not all(isinstance(key, Key) for key in self.keys):
            raise UsageError("each of `keys` must be a Key, such as Key(at=2, position=(1, 0, 0))")
        vars(self)["keys"] = tuple(sorted(self.keys, key=lambda key: key.at))
        _check_values(self)
        _ = self._tracks

    def at(self, second: float) -> tuple[Transform | None, float]:
        """Its transform, which is None where it has none, and its opacity."""
        if not self.keys:
            return self._transform, self.opacity
        now: dict[str, Any] = {name: getattr(self, name) for name in _KEYED}
        for name, (seconds, values) in self._tracks.items():
            columns = [np.interp(second, seconds, column) for column in values.T]
            now[name] = columns if len(columns) > 1 else float(columns[0])
        return Transform(now["position"], now["rotation"], now["scale"]), now["opacity"]

    @cached_property
    def _transform(self) -> Transform | None:
        moved = np.any(self.position) or np.any(self.rotation) or self.scale != 1
        return Transform(self.position, self.rotation, self.scale) if moved else None

    @cached_property
    def _tracks(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each value that keys set: their seconds, and a row for each."""
        tracks = {}
        for name in _KEYED:
            keys = [key for key in self.keys if getattr(key, name) is not None]
            if twins := [first.at for first, second in pairwise(keys) if first.at == second.at]:
                raise UsageError(f"two keys set the {name} at second {twins[0]:g}; move one of them")
            if keys:
                values = np.array([getattr(key, name) for key in keys], float).reshape(len(keys), -1)
                tracks[name] = np.array([key.at for key in keys], float), values
        return tracks


_KEYED = ("position", "rotation", "scale", "opacity")


def _check_values(owner: Key | Placement) -> None:
    for name in ("position", "rotation"):
        if (value := getattr(owner, name)) is not None:
            vars(owner)[name] = checks.vector(f"the {name}", value)
    if owner.scale is not None and not checks.positive(owner.scale):
        raise UsageError(f"the scale must be one number above 0, not {owner.scale!r}")
    if owner.opacity is not None and not (checks.finite(owner.opacity) and 0 <= owner.opacity <= 1):
        raise UsageError(f"the opacity must be from 0 to 1, not {owner.opacity!r}")


class Stage:
    """Scenes that share one world and one depth order. `up` and `background` default to the first's.

    Its time runs from 0 to 1 over `seconds`: by default up to its last key or the end of its longest clip.
    Each clip plays at its own speed, and a shorter one loops.
    """

    def __init__(
        self,
        scenes: Iterable[Placement | Drawable],
        *,
        seconds: float | None = None,
        fps: float | None = None,
        up: ArrayLike | None = None,
        background: Colour | None = None,
        sources: tuple[Path, ...] = (),
        notes: tuple[str, ...] = (),
    ) -> None:
        if not isinstance(scenes, Iterable):
            raise UsageError("a stage takes a list of scenes, such as Stage([room, vase])")
        self.placements = _named(
            [each if isinstance(each, Placement) else Placement(each) for each in scenes]
        )
        if not self.placements:
            raise UsageError("a stage needs at least one scene")
        self.names = tuple(str(each.name) for each in self.placements)
        self._scenes = list(dict.fromkeys(each.scene for each in self.placements))
        self.clip = _clip(self.placements, seconds, fps)
        self.dynamic = self.clip is not None
        self.format = f"stage of {len(self.placements)} scene{'s' * (len(self.placements) > 1)}"
        self.sources = tuple(dict.fromkeys([*sources, *(p for each in self._scenes for p in each.sources)]))
        self.notes = tuple(dict.fromkeys([*notes, *(note for each in self._scenes for note in each.notes)]))
        instances = self.instances(0.0)
        _check_mix(instances)
        first = instances[0]
        self.background = first.scene.background if background is None else _triple("background", background)
        self.up = _in_world(first, slice(0)).up if up is None else _triple("up", up)

    @property
    def later_notes(self) -> list[str]:
        return [note for scene in self._scenes for note in scene.later_notes]

    def instances(
        self, time: float, opened: float | None = None, poses: Poses | None = None
    ) -> list[Instance]:
        seconds = self.clip.seconds if self.clip else 0.0
        now, then = time * seconds, (time if opened is None else opened) * seconds
        found = []
        for name, placement in zip(self.names, self.placements, strict=True):
            own_times = 0.0, 0.0
            if clip := placement.scene.clip:
                loops = (then + ROUNDING / clip.fps) // clip.seconds if clip.seconds < seconds else 0
                own_times = clip.end * (now / clip.seconds - loops), clip.end * (then / clip.seconds - loops)
            [own] = placement.scene.instances(*own_times)
            found.append(Instance(own.scene, own.time, *placement.at(now), name))
        return posed(found, poses)

    def samples(self) -> list[Scene]:
        times = SAMPLE_TIMES if self.dynamic else (0.0,)
        most = SAMPLE_SPLATS // len(times)
        return [replace(_joined(self.instances(time), most), up=self.up) for time in times]

    def fingerprint(self) -> int:
        contents = {scene: (scene.fingerprint(), scene.clip) for scene in self._scenes}
        placed = [
            (contents[each.scene], each.keys, [getattr(each, name) for name in _KEYED])
            for each in self.placements
        ]
        return checksum((placed, self.names, self.clip, self.background))

    def close(self) -> None:
        for scene in self._scenes:
            scene.close()


def _triple(what: str, value: ArrayLike) -> Vector:
    return tuple(checks.vector(what, value).tolist())


def take_free_name(stem: str, taken: set[str]) -> str:
    """Add a new name to `taken`, and return it. A second `vase` becomes `vase_2`."""
    candidates = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    taken.add(name := next(name for name in candidates if name not in taken))
    return name


def _named(placements: list[Placement]) -> tuple[Placement, ...]:
    """Each with a name of its own."""
    taken: set[str] = set()
    for name in filter(None, (each.name for each in placements)):
        if name in taken:
            raise UsageError(f"two scenes are named {name!r}; rename one")
        taken.add(name)

    def with_free_name(placement: Placement) -> Placement:
        sources = placement.scene.sources
        stem = (sources and sources[0].name.partition(".")[0]) or "scene"
        return replace(placement, name=take_free_name(stem, taken))

    return tuple(each if each.name else with_free_name(each) for each in placements)


def _clip(placements: Sequence[Placement], seconds: float | None, fps: float | None) -> Clip | None:
    if not all(value is None or checks.positive(value) for value in (seconds, fps)):
        raise UsageError("a stage's seconds and fps must be numbers above 0")
    clips = [each.scene.clip for each in placements if each.scene.clip]
    ends = [clip.seconds for clip in clips] + [key.at for each in placements for key in each.keys]
    if not (seconds := seconds or max(ends, default=0)):
        return None
    fps = fps or max((clip.fps for clip in clips), default=Clip.fps)
    if seconds * fps > limits.MAX_FRAMES:
        raise UsageError(f"{seconds:g} seconds are past the limit of {limits.MAX_FRAMES:,} frames")
    return Clip(max(1, math.ceil(seconds * fps - ROUNDING)), fps)


def _check_mix(instances: Sequence[Instance]) -> None:
    """All scenes are blended in one pass, so they must agree on what is blended and how."""

    def traits(scene: Scene) -> list[str]:
        return [
            f"uses the {scene.kernel} kernel",
            f"has {'linear' if scene.linear else 'sRGB'} colours",
            f"has {'no' if scene.features is None else scene.features.shape[1]} features",
            f"has {'no ' if scene.labels is None else ''}labels",
        ]

    first = instances[0]
    for each in instances:
        if each.scene.decoder and len(instances) > 1:
            raise UsageError(f"{each.name!r} gets its colours from a decoder, so it cannot share a stage")
        for mine, theirs in zip(traits(first.scene), traits(each.scene), strict=True):
            if mine != theirs:
                raise UsageError(
                    f"{first.name!r} {mine} and {each.name!r} {theirs}, so they cannot share a stage"
                )


def _in_world(instance: Instance, rows: slice) -> Scene:
    """Some of an instance's splats as they stand at its time, with their base colours only."""
    scene = instance.scene[rows]
    scene = replace(scene, colours=scene.colours[:, :3], sh=None, decoder=None, features=None, labels=None)
    scene = scene.at(instance.time)
    return scene.transformed(instance.transform) if instance.transform else scene


def _joined(instances: Sequence[Instance], most: int) -> Scene:
    """One static scene of up to `most` splats."""
    step = sum(len(each.scene) for each in instances) // most + 1
    parts = [_in_world(each, slice(None, None, step)) for each in instances]
    return replace(
        parts[0],
        means=np.concatenate([part.means for part in parts]),
        scales=np.concatenate([_grown(part.scales, math.sqrt(step)) for part in parts]),
        rotations=np.concatenate([part.rotations for part in parts]),
        opacities=np.concatenate([p.opacities * i.opacity for p, i in zip(parts, instances, strict=True)]),
        colours=np.concatenate([part.colours for part in parts]),
        rows=None,
        camera=parts[0].camera if len(parts) == 1 else None,
    )


def _grown(scales: np.ndarray, factor: float) -> np.ndarray:
    """Small splats grow to cover for those that were left out. Large ones would turn into fog."""
    if factor == 1 or not len(scales):
        return scales
    return np.maximum(scales, factor * np.minimum(scales, np.quantile(scales[::64], 0.8)))
