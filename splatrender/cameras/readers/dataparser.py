"""nerfstudio's `dataparser_transforms.json`: how it moved the world before training."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from splatrender.cameras.readers.camera_file import (
    CameraFile,
    errors_in,
    load_json,
)
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera
from splatrender.model.pose import unit
from splatrender.model.shot import Shot

FILE_NAME = "dataparser_transforms.json"


def applied(file: CameraFile, path: Path) -> CameraFile:
    """`file` in the world of the model that nerfstudio exported."""
    with errors_in(path):
        document = load_json(SceneFile(path))
        if not isinstance(document, dict) or "transform" not in document:
            raise SplatError(f'has no "transform"; `dataparser` takes the {FILE_NAME} of a nerfstudio run')
        fields = Fields(document)
        scale, transform = fields.positive("scale"), fields.matrix("transform")
        file = replace(file, sources=(*file.sources, path))
        if file.original_from_world is None:
            note = f"`dataparser` is not applied: {file.format} is already in its model's world"
            return replace(file, notes=(*file.notes, note))
        return moved(file, scale * transform)


def moved(file: CameraFile, model_from_original: np.ndarray) -> CameraFile:
    """`file` in the world that a trainer made of COLMAP's."""
    model_from_world = model_from_original[:3] @ file.original_from_world
    shots = [Shot(_moved(shot.camera, model_from_world), shot.time) for shot in file.shots]
    return replace(file, shots=shots, original_from_world=None)


def _moved(camera: Camera, transform: np.ndarray) -> Camera:
    linear = transform[:, :3]
    axes = np.stack([unit(axis) for axis in (linear @ camera.world_from_camera).T], axis=1)
    return replace(camera, position=linear @ camera.position + transform[:, 3], world_from_camera=axes)
