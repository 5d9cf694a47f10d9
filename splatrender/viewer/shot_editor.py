"""The shot that the page edits, and the one file that it is kept in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from splatrender import cameras
from splatrender.cameras.framing import find_up
from splatrender.errors import SplatError
from splatrender.model.camera import Size, Vector
from splatrender.model.drawable import Drawable
from splatrender.output import write_file

PATH_POINTS = 240  # of the line that the page draws along the camera's path


@dataclass(frozen=True)
class Picture:
    """What a shot and the free camera have in common."""

    up: Vector
    size: Size
    near: float


class _SampledOnce:
    """A drawable that keeps its samples. Each edit makes a new plan, for which a timeline would load them."""

    def __init__(self, drawable: Drawable) -> None:
        self._drawable, self.samples = drawable, cache(drawable.samples)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._drawable, name)


class ShotEditor:
    """`picture` is that of a new shot. Its fields that are named in `given` also override the file's own."""

    def __init__(
        self, scene: Drawable, path: Path | None, picture: Picture, given: Iterable[str] = ()
    ) -> None:
        self.path, self.picture = path, picture
        self._scene: Drawable = _SampledOnce(scene)
        self._overrides = {name: getattr(picture, name) for name in given}
        self.keyframes: cameras.Keyframes | None = None  # None while there are no keys
        self.plan: cameras.Plan | None = None
        self.open()

    @property
    def unsaved(self) -> bool:
        return self.keyframes != self._saved

    def open(self) -> None:
        on_disk = self._on_disk()
        saved = self._as_filmed(cameras.read_shot(self.path)) if self.path and on_disk is not None else None
        self._adopt(saved and replace(saved, **self._overrides))
        self._saved, self._saved_bytes = saved, on_disk

    def edit(self, document: dict[str, Any] | None) -> None:
        """Replace the shot. One that cannot be filmed raises an error, and changes nothing."""
        self._adopt(
            cameras.parse_shot({"splatrender": "shot", "version": 1} | document) if document else None
        )

    def save(self, overwrite: bool) -> bool:
        """False if another program has changed the file, which is then kept unless `overwrite` is set."""
        if not (self.path and self.keyframes):
            raise SplatError("there is nothing to save: a shot needs a key, and a file named by `shot`")
        if not overwrite and self._on_disk() not in (None, self._saved_bytes):
            return False
        write_file(self.path, data := cameras.shot_json(self.keyframes).encode())
        self._saved, self._saved_bytes = self.keyframes, data
        return True

    def describe(self) -> dict[str, Any]:
        """For the page."""
        if not (self.keyframes and self.plan):
            return {"document": None, "unsaved": self.unsaved}
        shots, fps = self.plan.shots, self.plan.fps
        step = len(shots) // PATH_POINTS + 1
        return {
            "document": cameras.shot_document(self.keyframes) | {"up": self.keyframes.up},
            "text": cameras.shot_json(self.keyframes),
            "unsaved": self.unsaved,
            "keySeconds": self.keyframes.key_seconds,
            "keyTimes": [
                shots[min(round(second * fps), len(shots) - 1)].time if key.time is None else key.time
                for key, second in zip(self.keyframes.keys, self.keyframes.key_seconds, strict=True)
            ],
            "duration": self.keyframes.duration,
            "frames": len(shots),
            "fps": fps,
            "path": [shots[index].camera.position.tolist() for index in [*range(0, len(shots), step), -1]],
        }

    def _adopt(self, keyframes: cameras.Keyframes | None) -> None:
        """The saved file states all that decides the pictures, so that the film is what the page showed."""
        plan = None
        if keyframes:
            picture = {name: getattr(keyframes, name) or held for name, held in vars(self.picture).items()}
            plan = self._plan(keyframes := replace(keyframes, **picture))
            self.picture = Picture(**picture)
        self.keyframes, self.plan = keyframes, plan

    def _as_filmed(self, keyframes: cameras.Keyframes) -> cameras.Keyframes:
        """With what `animate` would choose in place of what the file leaves out."""
        keyframes = replace(keyframes, up=keyframes.up or find_up(self._scene).vector)
        camera = self._plan(keyframes).shots[0].camera
        return replace(keyframes, size=camera.size, near=camera.near)

    def _plan(self, keyframes: cameras.Keyframes) -> cameras.Plan:
        return cameras.plan_animation(self._scene, cameras.Viewpoint(), keyframes=keyframes)

    def _on_disk(self) -> bytes | None:
        try:
            return self.path.read_bytes() if self.path and self.path.exists() else None
        except OSError as error:
            raise SplatError(f"cannot read {self.path}: {error.strerror}") from None
