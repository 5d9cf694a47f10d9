"""Which splats to leave out of a shot: floaters, haze and background."""

from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from splatrender.errors import UsageError
from splatrender.model.scene import Scene


@dataclass(frozen=True)
class Cleaning:
    """What a splat must meet to be kept, in the scene's own coordinates. The default keeps everything."""

    crop_box: tuple[float, ...] | None = None  # two opposite corners: x0, y0, z0, x1, y1, z1
    crop_sphere: tuple[float, ...] | None = None  # x, y, z, radius
    min_opacity: float = 0.0
    max_scale: float | None = None  # of the longest axis's standard deviation
    sh_degree: int | None = None
    # A box at any angle: the rows of the 3x4 matrix that takes it to the cube from -1 to 1.
    oriented_box: tuple[float, ...] | None = None
    clean: bool = False  # whether to remove floaters and haze

    def __post_init__(self) -> None:
        box, sphere = self.crop_box, self.crop_sphere
        if box is not None and not (len(box) == 6 and all(abs(box[i + 3] - box[i]) > 0 for i in range(3))):
            raise UsageError("`crop_box` takes X0,Y0,Z0,X1,Y1,Z1: two corners that differ on every axis")
        if sphere is not None and not (len(sphere) == 4 and all(map(isfinite, sphere)) and sphere[3] > 0):
            raise UsageError("`crop_sphere` takes X,Y,Z,RADIUS, with a radius above 0")
        if self.oriented_box is not None and not (
            len(self.oriented_box) == 12 and all(map(isfinite, self.oriented_box))
        ):
            raise UsageError("`oriented_box` takes the 12 finite numbers of a 3x4 matrix")
        if not 0 <= self.min_opacity <= 1:
            raise UsageError(f"`min_opacity` is {self.min_opacity}; give a value from 0 to 1")
        if self.max_scale is not None and not self.max_scale > 0:
            raise UsageError(f"`max_scale` is {self.max_scale}; give a length above 0, in scene units")
        if self.sh_degree not in (None, 0, 1, 2, 3):
            raise UsageError(f"`sh_degree` is {self.sh_degree}; give 0, 1, 2 or 3")

    def keeps(self, scene: Scene) -> np.ndarray:
        """For each splat, whether it stays. `clean` is not judged here, since it needs the whole scene."""
        kept = scene.opacities >= self.min_opacity
        if self.max_scale is not None:
            kept &= (scene.scales <= self.max_scale).all(axis=1)
        if self.crop_box is not None:
            low, high = np.sort(np.reshape(self.crop_box, (2, 3)), axis=0)
            centres = places(scene)
            kept &= ((low <= centres) & (centres <= high)).all(axis=1)
        if self.crop_sphere is not None:
            kept &= np.linalg.norm(places(scene) - self.crop_sphere[:3], axis=1) <= self.crop_sphere[3]
        if self.oriented_box is not None:
            box_from_world = np.reshape(self.oriented_box, (3, 4))
            kept &= (abs(places(scene) @ box_from_world[:, :3].T + box_from_world[:, 3]) <= 1).all(axis=1)
        return kept

    def cut_sh(self, scene: Scene) -> Scene:
        """The scene without the spherical harmonics above `sh_degree`."""
        if self.sh_degree is None or scene.sh is None:
            return scene
        coefficients = (int(self.sh_degree) + 1) ** 2 - 1
        return replace(scene, sh=scene.sh[:, :coefficients] if coefficients else None)


def places(scene: Scene) -> np.ndarray:
    """Where each splat is at the moment of the clip when it shows most."""
    if scene.motion is None:
        return scene.means
    peaks, paths = scene.motion.peak_times, scene.motion.paths
    dt = (peaks.clip(0, scene.clip.end if scene.clip else 1) - peaks)[:, None]
    return scene.means + dt * (paths[:, 0] + dt * (paths[:, 1] + dt * paths[:, 2]))
