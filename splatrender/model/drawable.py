"""What a renderer draws: one scene, a timeline of them, or a stage of several."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from splatrender.errors import UsageError
from splatrender.model.transform import Transform
from splatrender.settings import Colour

if TYPE_CHECKING:
    from splatrender.model.scene import Clip, Scene

Poses = Mapping[str, Transform]  # by the names of a stage's scenes


class Instance(NamedTuple):
    """One scene as it shows at one moment."""

    scene: "Scene"
    time: float  # the scene's own
    transform: Transform | None = None  # None leaves it in its own coordinates
    opacity: float = 1.0
    name: str = "scene"


class Drawable(Protocol):
    @property
    def format(self) -> str: ...

    @property
    def sources(self) -> tuple[Path, ...]:
        """Every file that belongs to it, the main one first."""

    @property
    def notes(self) -> tuple[str, ...]: ...

    @property
    def later_notes(self) -> Sequence[str]:
        """The notes of files that were read after loading, while frames were drawn."""

    @property
    def up(self) -> tuple[float, float, float] | None: ...

    @property
    def background(self) -> Colour: ...

    @property
    def clip(self) -> "Clip | None": ...

    @property
    def dynamic(self) -> bool: ...

    def instances(
        self, time: float, opened: float | None = None, poses: Poses | None = None
    ) -> list[Instance]:
        """What shows at `time`, always with the same names in the same order.

        `opened` is when the shutter opened. A blur stays within the file or the loop that showed then.
        """

    def samples(self) -> "list[Scene]":
        """A few scenes, in world coordinates, that stand for the whole, so that it can be framed once."""

    def fingerprint(self) -> int:
        """A checksum of all in it that decides a pixel. Names and dates of files do not count."""

    def close(self) -> None:
        """Stop any threads that it owns."""


def posed(instances: list[Instance], poses: Poses | None) -> list[Instance]:
    """The instances, with `poses` in place of their own transforms."""
    if not poses:
        return instances
    names = [instance.name for instance in instances]
    if unknown := poses.keys() - names:
        raise UsageError(f"`poses` names {unknown.pop()!r}, but the scenes are {', '.join(map(repr, names))}")
    return [each._replace(transform=poses[each.name]) if each.name in poses else each for each in instances]
