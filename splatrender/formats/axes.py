"""Turn splats from named axes, such as right-up-back, into a PLY's right-down-forward."""

from dataclasses import replace

import numpy as np

from splatrender.errors import UsageError
from splatrender.model import harmonics
from splatrender.model.scene import Scene

_DIRECTIONS = "RDFLUB"  # the PLY's +X, +Y and +Z, then their opposites


class Axes:
    """Where a file's +X, +Y and +Z point, as three letters: R or L, U or D, F or B."""

    def __init__(self, name: str) -> None:
        self.name = name.upper()
        places = [_DIRECTIONS.find(letter) for letter in self.name]
        if -1 in places or sorted(place % 3 for place in places) != [0, 1, 2]:
            raise UsageError(
                f"`spz_axes` is {name!r}; give three letters for where +X, +Y and +Z point, "
                "such as RUB (right, up, back: the specification's) or RDF (right, down, forward: a PLY's)"
            )
        self._ply_from_file = np.concatenate([np.eye(3), -np.eye(3)])[places].T.astype(np.float32)
        self._order = np.abs(self._ply_from_file).argmax(axis=1)
        self._signs = self._ply_from_file.sum(axis=1)
        # A quaternion's axis is a pseudovector: a mirror flips it once more.
        mirror = np.dot(np.cross(*self._ply_from_file[:2]), self._ply_from_file[2])
        self._turn_signs = np.array([1, *(mirror * self._signs)], np.float32)

    def to_ply(self, scene: Scene) -> Scene:
        """The same static splats in the PLY's axes."""
        if self.name == "RDF":
            return scene
        return replace(
            scene,
            means=scene.means.take(self._order, axis=1) * self._signs,
            scales=scene.scales.take(self._order, axis=1),
            rotations=scene.rotations.take([0, *(1 + self._order)], axis=1) * self._turn_signs,
            sh=None if scene.sh is None else harmonics.turned(scene.sh, self._ply_from_file),
        )
