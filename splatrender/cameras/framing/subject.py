"""What there is to look at in a scene."""

import math
from functools import cached_property

import numpy as np

from splatrender.cameras.framing.cloud import Cloud, joined, moments
from splatrender.model.camera import DEFAULT_NEAR, Camera
from splatrender.model.drawable import Drawable


class Subject:
    """A scene over its whole clip."""

    def __init__(self, scene: Drawable) -> None:
        scenes = scene.samples()
        self._moments = moments(scenes)
        self.cloud = joined(self._moments)
        self.spacetime = scenes[0].dynamic and not scenes[0].clamp_colours  # whether STG trained it
        self.up = scene.up
        self.camera = scenes[0].camera  # the view that the file itself states
        self._few = self.cloud.thinned(512)

    @cached_property
    def _bodies(self) -> list[Cloud]:
        return [moment.without_floaters() for moment in self._moments]

    @cached_property
    def body(self) -> Cloud:
        """The cloud without its floaters."""
        return joined(self._bodies)

    @property
    def snapshot(self) -> Cloud:
        """The body at one time, in the middle of the clip."""
        return self._bodies[len(self._bodies) // 2]

    @cached_property
    def near(self) -> float:
        """A near plane that does not cut even a tiny subject."""
        return min(DEFAULT_NEAR, 10.0 ** math.floor(math.log10(self.cloud.spread / 5)))

    def distance_from(self, camera: Camera) -> float:
        """The typical depth of what is in the middle of a view. It changes smoothly as the camera moves."""
        offsets = self._few.points - camera.position
        depths = np.maximum(offsets @ camera.world_from_camera[:, 2], self.near)
        cosines_squared = depths**2 / (np.einsum("ij,ij->i", offsets, offsets) + self.near**2)
        weights = self._few.weights * cosines_squared**16
        total = weights.sum()
        return math.exp(weights @ np.log(depths) / total) if total > 1e-12 else self.cloud.spread

    def share_in_view(self, camera: Camera) -> float:
        """How much of the scene lies within a camera's picture and past its near plane, from 0 to 1."""
        local = (self._few.points - camera.position) @ camera.world_from_camera
        across, depths = local[:, :2], local[:, 2:]
        if camera.projection in ("fisheye", "equirectangular"):
            sideways = np.linalg.norm(across, axis=1, keepdims=True) + 1e-300
            across = across / sideways * np.arctan2(sideways, depths)
            depths = np.linalg.norm(local, axis=1, keepdims=True)
        elif camera.projection == "perspective":
            across = across / np.maximum(depths, camera.near)
        pixels = across * camera.focal + camera.principal
        inside = ((pixels >= 0) & (pixels <= camera.size)) | (camera.projection == "equirectangular")
        return self._few.share((inside & (depths > camera.near)).all(axis=1))
