"""What there is to look at in a scene."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from splatrender.cameras.framing.cloud import Cloud, cloud_of, joined
from splatrender.cameras.framing.proxy import Proxy, drawn_from
from splatrender.cameras.framing.selection import Selection, by_content, by_row, largest, quantiles
from splatrender.model.camera import DEFAULT_NEAR, Camera
from splatrender.model.drawable import Drawable
from splatrender.model.scene import Scene

POOL_SIZE = 120_000  # splats from which the proxy is drawn
CLOUD_SIZE = 8192
PROXY_SIZE = 32_000
CENTRES = 30_000
LARGE_SPLATS = 30_000
MOMENTS = 7
ENOUGH_SPLATS = 300
FULL_ENOUGH = 0.2  # of the fullest moment
NOTHING = Cloud(np.zeros((1, 3)), np.ones(1), np.eye(1, 3), np.zeros((1, 3)), np.ones(1))


class Subject:
    """A scene over its whole clip. Each sample of it is taken when it is first needed."""

    def __init__(self, drawable: Drawable) -> None:
        self.drawable, self._scenes = drawable, drawable.samples()
        first = self._scenes[0]
        self.spacetime = not first.clamp_colours  # whether STG trained it
        self.up, self.usual_ups = drawable.up, first.usual_ups
        self.camera = first.camera  # the view that the file itself states

    def _over_time(self, select: Callable[[Scene, int], Selection], count: int) -> list[Selection]:
        """Some splats at each of a few times from first to last: `count` in all, or a quarter of it each."""
        each = max(MOMENTS // len(self._scenes), 2)
        times = [range(each if scene.dynamic else 1) for scene in self._scenes]
        moments = []
        for scene, steps in zip(self._scenes, times, strict=True):
            step = (scene.clip.end if scene.clip else 1.0) / (each - 1)
            splats = select(scene, count // min(sum(map(len, times)), 4))
            moments += [replace(splats, time=i * step, slack=step / 2) for i in steps]
        return moments

    @cached_property
    def _moments(self) -> list[Selection]:
        # Once it has freed a block this large, glibc keeps the small ones and does not page them in again.
        np.empty(30 << 20, np.uint8)
        return self._over_time(by_content, POOL_SIZE)

    @cached_property
    def _clouds(self) -> list[Cloud]:
        return _clouds_of([moment[: CLOUD_SIZE // min(len(self._moments), 4)] for moment in self._moments])

    @cached_property
    def cloud(self) -> Cloud:
        return joined(self._clouds)

    @cached_property
    def rough(self) -> Cloud:
        """A cloud that costs no pass over the scene, for cameras that are given.

        Their near plane and focus come from it, and a sequence resumes only if those stay the same.
        """
        return joined(_clouds_of(self._over_time(by_row, CLOUD_SIZE)))

    @cached_property
    def _few(self) -> Cloud:
        return self.rough.thinned(512)

    @property
    def sparse(self) -> bool:
        """Whether it has too few splats to tell anything by looking."""
        return max(len(cloud.points) for cloud in self._clouds) < ENOUGH_SPLATS

    @cached_property
    def body(self) -> Cloud:
        """The cloud without its floaters."""
        return joined([cloud.without_floaters() for cloud in self._clouds])

    @cached_property
    def proxy(self) -> Proxy:
        return self.proxy_of(PROXY_SIZE)

    def proxy_of(self, count: int) -> Proxy:
        """Points for the tiny renderer, in units of the cloud's spread from its middle."""
        share = 1 / len(self._moments) if self.drawable.dynamic else 1
        return drawn_from(self._moments, count, self.cloud.middle, self.cloud.spread, share)

    def to_proxy(self, points: np.ndarray) -> np.ndarray:
        return (points - self.cloud.middle) / self.cloud.spread

    def radius(self, share: float) -> float:
        """Of the ball about the middle that holds this share of the body, in the proxy's units."""
        reach = self.body.distances(self.cloud.middle) + self.body.radii
        return self.body.quantile(reach, share) / self.cloud.spread + 1e-3

    def centres(self) -> np.ndarray:
        """(3, N) centres of solid splats in the middle of the clip, in the proxy's units."""
        splats = self._moments[len(self._moments) // 2][:CENTRES]
        opacities = splats.opacities()
        solid = opacities > 0.3 * quantiles(opacities[:1024], 0.9)
        return np.ascontiguousarray(self.to_proxy(splats[solid].means()).T)

    def large_splats(self) -> Selection:
        """Those that can fog a lens. They are too few for a sample to find."""
        return largest(self._moments[0], LARGE_SPLATS)

    def moment(self) -> float:
        """A time for a still: the start, unless far more shows later."""
        if not self.drawable.clip or not self.drawable.dynamic:
            return 0.0
        fullest = max(map(_bulk, self._clouds))
        if self._bulk_at(0.0) >= FULL_ENOUGH * fullest:
            return 0.0
        frames, end = self.drawable.clip.frames, self.drawable.clip.end
        times = sorted({end * (frames * i // MOMENTS) / frames for i in range(MOMENTS)})
        return max(times, key=self._bulk_at)

    def _bulk_at(self, time: float) -> float:
        shown = [each for each in self.drawable.instances(time) if each.opacity]
        clouds = [cloud_of(replace(by_row(each.scene, 2048), time=each.time)) for each in shown]
        if any(each.transform for each in shown):  # a stage's scenes are not in the units of its samples
            return math.inf if any(clouds) else 0.0
        return sum(_bulk(cloud) for cloud in clouds if cloud)

    @cached_property
    def near(self) -> float:
        """A near plane that does not cut even a tiny subject."""
        return min(DEFAULT_NEAR, 10.0 ** math.floor(math.log10(self.rough.spread / 5)))

    def distance_from(self, camera: Camera) -> float:
        """The typical depth of what is in the middle of a view. It changes smoothly as the camera moves."""
        offsets = self._few.points - camera.position
        depths = np.maximum(offsets @ camera.world_from_camera[:, 2], self.near)
        cosines_squared = depths**2 / (np.einsum("ij,ij->i", offsets, offsets) + self.near**2)
        weights = self._few.weights * cosines_squared**16
        total = weights.sum()
        return math.exp(weights @ np.log(depths) / total) if total > 1e-12 else self.rough.spread

    def share_in_view(self, camera: Camera) -> float:
        return self._few.share_in_view(camera)


def _clouds_of(moments: list[Selection]) -> list[Cloud]:
    """One for each moment at which something shows, and always at least one."""
    clouds = [cloud for moment in moments if (cloud := cloud_of(moment))]
    fullest = max((cloud.weights.sum() for cloud in clouds), default=0)
    return [cloud for cloud in clouds if cloud.weights.sum() >= 0.01 * fullest] or [NOTHING]


def _bulk(cloud: Cloud) -> float:
    """Roughly the area that these splats cover."""
    return min(float(cloud.weights.sum() * quantiles(cloud.radii, 0.5) ** 2), cloud.spread**2)
