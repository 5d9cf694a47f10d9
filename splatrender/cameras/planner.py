"""What every plan starts from: the scene's subject, clip and dataset, and the camera file."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from splatrender.cameras import views
from splatrender.cameras.dataset import Dataset
from splatrender.cameras.framing import Framing, Turn, frame, up_direction
from splatrender.cameras.framing.subject import Subject
from splatrender.cameras.framing.training import cameras_beside, lacks_dataparser
from splatrender.cameras.keyframes import Keyframes
from splatrender.cameras.readers import shot_file
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.cameras.viewpoint import Viewpoint
from splatrender.errors import InfoNote, UsageError
from splatrender.model.camera import Camera, Size, Vector, default_size
from splatrender.model.drawable import Drawable
from splatrender.model.pose import unit
from splatrender.model.scene import Clip
from splatrender.model.shot import Shot

Time = float | tuple[float, float] | None  # the default, frozen, or from A up to B


class Planner:
    def __init__(
        self,
        scene: Drawable,
        viewpoint: Viewpoint,
        time: Time = None,
        even: bool = False,
        *,
        keyframes: Keyframes | None = None,
        needs_file: bool = False,
    ) -> None:
        """With `needs_file`, the cameras beside the model stand in for a camera file that was not given."""
        self.scene, self.viewpoint, self.time, self.even = scene, viewpoint, time, even
        self.clip = scene.clip or Clip()
        self.subject = Subject(scene)
        self.dataset = Dataset(scene)
        self.notes: dict[str, None] = {}  # in order, each once
        self.span = self._span()
        self.file: CameraFile | None = None
        if file := self._file(keyframes, needs_file):
            self.use(file)

    def use(self, file: CameraFile) -> None:
        """Take the views from this file."""
        self.file, asked = file, self.viewpoint
        self.note(*file.notes)
        if not file.has_lens and not asked.fov and asked.projection != "equirectangular":
            self.note(f"{file.title} has no lens, so the angle is 50 degrees; set `fov` and `size`")
        if lacks_dataparser(file, self.subject) and not self.dataset.training.gsplat:
            self.note("nerfstudio moved this scene's world; if the views miss it, add `dataparser`")

    def note(self, *lines: str) -> None:
        self.notes |= dict.fromkeys(lines)

    def single_shot(self) -> Shot:
        """The one view of a still or of a fixed camera, at its own time."""
        asked, file = self.viewpoint, self.file
        if not file:
            framing = self.framed()
            return Shot(framing.camera, framing.time)
        shot = file.shots[views.pick(file, asked.view or 0)]
        if asked.azimuth or asked.elevation is not None:
            return Shot(self.framed().camera, shot.time)
        later = shot.following and Shot(self.adapted(shot.following.camera), shot.following.time)
        return Shot(self.adapted(shot.camera), shot.time, later)

    def framed(self, turn: Turn | None = None) -> Framing:
        """A camera with everything that the flags leave open chosen."""
        asked, guide = self.viewpoint, self.file
        if guide:
            own = guide.shots[views.pick(guide, asked.view or 0)].camera
            lens = asked.projection or (None if own.projection == "perspective" else own.projection)
            asked = replace(asked, size=views.own_size(own, asked), projection=lens)
            if not turn:
                asked = replace(asked, view=asked.view or 0)
        elif not (asked.eye and asked.target and asked.up):
            guide = self.beside
        if self.subject.camera and not guide:
            asked = replace(asked, size=views.own_size(self.subject.camera, asked))
        size = self._evened(asked.size or default_size(asked.projection or "perspective"))
        framing = frame(self.subject, replace(asked, size=size), guide, turn)
        self.note(*framing.notes)
        return framing

    def adapted(self, camera: Camera, size: Size | None = None) -> Camera:
        """One of the file's cameras, with the flags applied."""
        asked, file = self.viewpoint, self.file
        assert file
        size = size or self._evened(views.own_size(camera, asked))
        adapted = views.adapted(camera, file, asked, self.subject, size)
        photographed = file.training and camera.projection == "equirectangular"
        if asked.projection == "equirectangular" and not photographed:
            return views.levelled(adapted, self._panorama_up)
        if asked.up and not file.keyframes:
            self.note("`up` changes nothing: each view of a camera file has its own")
        return adapted

    def clock(self, frames: int) -> Callable[[int], float]:
        """From a frame's number to its time. It continues past the last frame, for motion blur."""
        first, last = self.span
        return lambda frame: first + (last - first) * frame / frames

    def _file(self, keyframes: Keyframes | None, needed: bool) -> CameraFile | None:
        asked, file = self.viewpoint, self.viewpoint.file
        if keyframes and (file or asked.eye or asked.target or asked.view is not None):
            raise UsageError(
                "`key` places the camera, so it cannot go with `cameras`, `view`, `eye` or `target`"
            )
        if keyframes := keyframes or (file.keyframes if file else None):
            directed = shot_file.camera_file(
                replace(keyframes, up=asked.up or keyframes.up or self._scene_up())
            )
            return replace(directed, sources=file.sources, notes=file.notes) if file else directed
        if file:
            return self.dataset.aligned(file)
        if asked.view is None and not needed:
            return None
        if not self.beside:
            option = "`every`" if needed else "`view`"
            raise UsageError(
                f"{option} picks from a camera file, and none lies beside the scene; add `cameras`"
            )
        return self.beside

    @cached_property
    def beside(self) -> CameraFile | None:
        """The best of the dataset's camera files that look at the scene."""
        file, notes = cameras_beside(self.dataset, self.subject)
        self.note(*notes)
        return file

    def _scene_up(self) -> Vector:
        up = up_direction(self.subject, self.beside)
        self.note(*map(InfoNote, up.notes()))
        return up.vector

    @cached_property
    def _panorama_up(self) -> np.ndarray:
        """The direction about which the file's cameras are level, or the scene's own if they bank."""
        assert self.file
        up = unit(np.array(self.viewpoint.up or up_direction(self.subject, self.file).vector, float))
        probes = self.file.shots[:: -(-len(self.file.shots) // 16)]
        banks = max(abs(shot.camera.world_from_camera[:, 0] @ up) for shot in probes) > 0.02
        if banks and not (self.viewpoint.up or self.file.up or self.file.training):
            of_scene = unit(np.array(self._scene_up(), float))
            return of_scene if of_scene @ up > 0.7 else up
        return up

    def _span(self) -> tuple[float, float]:
        if self.time is None:
            return 0.0, self.clip.end if self.scene.dynamic else 0.0
        first, last = self.time if isinstance(self.time, tuple) else (self.time, self.time)
        if not (abs(first) < 1e9 and abs(last) < 1e9):
            raise UsageError("`time` must be finite numbers; a clip runs from 0 to 1")
        if not self.scene.dynamic:
            self.note("`time` changes nothing: the scene is static")
        elif min(first, last) < 0 or max(first, last) > max(1, self.clip.end):
            self.note("`time` reaches outside the clip, which runs from 0 to 1")
        return first, last

    def _evened(self, size: Size) -> Size:
        width, height = (max(2, side - side % 2) for side in size) if self.even else size
        if (width, height) != size:
            self.note(f"{size[0]}x{size[1]} is rounded to {width}x{height}: this video needs an even size")
        return width, height
