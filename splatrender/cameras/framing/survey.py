"""A scene set upright for the tiny renderer."""

from copy import copy
from functools import cached_property

import numpy as np

from splatrender.cameras.framing.choice import front
from splatrender.cameras.framing.fog import Fog
from splatrender.cameras.framing.proxy import FARTHEST, ORIGIN, Proxy
from splatrender.cameras.framing.subject import Subject

Z = np.array([0.0, 0.0, 1.0])


class Survey:
    """Its coordinates have the scene's middle at the origin, its spread as the unit, and +Z up."""

    def __init__(self, subject: Subject, up: np.ndarray, proxy: Proxy | None = None) -> None:
        self.subject = subject
        self.axes = np.stack([front(up), np.cross(up, front(up)), up], axis=1)
        self.proxy = (subject.proxy if proxy is None else proxy).turned(self.axes)
        self.points = self.from_world(subject.body.points)  # splats' centres, in random order
        self.radius = subject.radius(0.97)

    def thinned(self, count: int, centre: np.ndarray = ORIGIN, radius: float = FARTHEST) -> "Survey":
        rough = copy(self)
        rough.proxy, rough.fog = self.proxy.thinned(count, centre, radius), self.fog
        return rough

    def from_world(self, points: np.ndarray) -> np.ndarray:
        return self.subject.to_proxy(points) @ self.axes

    def to_world(self, points: np.ndarray) -> np.ndarray:
        return self.subject.cloud.middle + self.subject.cloud.spread * (points @ self.axes.T)

    @cached_property
    def fog(self) -> Fog:
        splats = self.subject.large_splats()
        return Fog(splats, self.from_world(splats.means()), self.axes / self.subject.cloud.spread)
