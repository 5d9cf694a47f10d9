"""The capture that a scene was trained from: its camera files and its photographs."""

import re
from functools import cached_property
from pathlib import Path

from splatrender.cameras import gsplat_world, photographs
from splatrender.cameras.readers import camera_files_in, colmap, dataparser, read_cameras
from splatrender.cameras.readers.camera_file import CameraFile
from splatrender.errors import SplatError
from splatrender.formats.side_files import Training, folders_beside, is_saved_cameras, read_training
from splatrender.model.drawable import Drawable

TRAINERS_NAMES = re.compile(r"(point_cloud|splat|export)(_\d+)?\.ply")


class Dataset:
    """It is looked for beside the model, and in the data folder that the trainer's side file names."""

    def __init__(self, scene: Drawable) -> None:
        self._scene = scene
        self.training = read_training(scene.sources[0]) if scene.sources else Training()
        self.paths = camera_paths(scene.sources[0], self.training) if scene.sources else []
        self._read: dict[Path, CameraFile | SplatError] = {}
        self._aligned: dict[Path, CameraFile] = {}

    def cameras(self, path: Path) -> CameraFile:
        """One of `paths`, in the scene's own world."""
        if isinstance(file := self._as_written(path), SplatError):
            raise file
        if path not in self._aligned:
            moved = path.with_name(dataparser.FILE_NAME)
            by_nerfstudio = file.original_from_world is not None and moved.is_file()
            self._aligned[path] = dataparser.applied(file, moved) if by_nerfstudio else self.aligned(file)
        return self._aligned[path]

    def aligned(self, file: CameraFile) -> CameraFile:
        """A capture's cameras as gsplat used them, if it trained the scene."""
        if not self.training.gsplat or file.original_from_world is None:
            return file
        if self.training.normalised:
            file = gsplat_world.applied(file, file if file.format == "COLMAP" else self._colmap, self._scene)
        near = self.training.values.get("near_plane")
        return file.with_near(float(near)) if isinstance(near, int | float) and 0 < near < 1e9 else file

    def photo_folders(self, file: CameraFile) -> list[Path]:
        """The folders that may hold the photographs of a file's views, with the trainer's own first."""
        return photographs.folders(file, self.training)

    def files(self, given: CameraFile | None) -> tuple[Path, ...]:
        """Every camera file and photograph, of the file that was given and of those beside the model."""
        beside = {path: self._as_written(path) for path in self.paths if not is_saved_cameras(path)}
        read = [file for file in [given, *beside.values()] if isinstance(file, CameraFile)]
        paths = [*(path for file in read for path in file.sources), *beside]
        paths += [
            other for path in set(paths) if colmap.recognises(path) for other in colmap.files_beside(path)
        ]
        moved = [folder / dataparser.FILE_NAME for folder in {path.parent for path in self.paths}]
        paths += filter(Path.is_file, moved)
        for file in read:
            for folder in self.photo_folders(file) if file.training else []:
                paths += [photo for matches in photographs.matches(file, folder) for photo in matches]
        return tuple(dict.fromkeys(paths))

    @cached_property
    def _colmap(self) -> CameraFile | None:
        models = (self._as_written(path) for path in self.paths if colmap.recognises(path))
        return next((model for model in models if isinstance(model, CameraFile)), None)

    def _as_written(self, path: Path) -> CameraFile | SplatError:
        if path not in self._read:
            try:
                self._read[path] = read_cameras(path)
            except SplatError as error:
                self._read[path] = error
        return self._read[path]


def camera_paths(model: Path, training: Training) -> list[Path]:
    """The camera files beside a model and in its trainer's data folder, best first."""
    folders = dict.fromkeys([*folders_beside(model), *filter(None, [training.data_folder])])
    paths = [path for folder in folders for path in camera_files_in(folder)]
    if not paths and TRAINERS_NAMES.fullmatch(model.name):  # a run's folder often lies in its dataset's
        return camera_files_in(model.parent.resolve().parent)
    return paths
