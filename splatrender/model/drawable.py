"""What a renderer draws: one scene, a timeline of them, or a stage of several."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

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
        """What shows at `time`. A shutter that `opened` before a join of a timeline stays in that scene."""

    def samples(self) -> "list[Scene]":
        """A few scenes, in world coordinates, that stand for the whole, so that it can be framed once."""

    def close(self) -> None: ...
