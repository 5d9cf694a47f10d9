"""What there is to look at in a scene."""

import math
from functools import cached_property

import numpy as np

from splatrender.cameras.framing.cloud import Cloud, joined, moments
from splatrender.model import timeline
from splatrender.model.camera import DEFAULT_NEAR, Camera
from splatrender.model.scene import Scene


class Subject:
    """A scene over its whole clip."""

    def __init__(self, scene: Scene | timeline.Timeline) -> None:
        scenes = timeline.samples(scene)
        self._moments = moments(scenes)
        self.cloud = joined(self._moments)
        self.spacetime = scenes[0].dynamic and not scenes[0].clamp_colours  # whether STG trained it
        self.up = scene.up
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
