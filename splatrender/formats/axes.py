"""Turn splats from named axes, such as right-up-back, into a PLY's right-down-forward."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from splatrender.errors import UsageError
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
            sh=None if scene.sh is None else self._turn_sh(scene.sh),
        )

    def _turn_sh(self, sh: np.ndarray) -> np.ndarray:
        mixing = self._sh_mixing[: sh.shape[1], : sh.shape[1]]
        if list(self._order) == [0, 1, 2]:  # flips alone only change signs, which is much quicker
            return sh * mixing.diagonal()[:, None].repeat(3, axis=1)
        return mixing @ sh

    @cached_property
    def _sh_mixing(self) -> np.ndarray:
        """The matrix from the file's SH coefficients to those that show the same colours in PLY axes."""
        turns = np.arange(32.0)
        directions = np.stack([np.sin(turns), np.cos(2.3 * turns), np.sin(3.7 * turns + 1)], axis=1)
        in_ply, in_file = _sh_basis(directions), _sh_basis(directions @ self._ply_from_file)
        return np.linalg.lstsq(in_ply, in_file)[0].round(9).astype(np.float32)


def _sh_basis(directions: np.ndarray) -> np.ndarray:
    """Basis functions 1 to 15 of 3DGS, a row for each direction."""
    x, y, z = directions.T
    xx, yy, zz = x * x, y * y, z * z
    return np.stack(
        [
            -0.4886025119029199 * y,
            0.4886025119029199 * z,
            -0.4886025119029199 * x,
            1.0925484305920792 * x * y,
            -1.0925484305920792 * y * z,
            0.31539156525252005 * (2 * zz - xx - yy),
            -1.0925484305920792 * x * z,
            0.5462742152960396 * (xx - yy),
            -0.5900435899266435 * y * (3 * xx - yy),
            2.890611442640554 * x * y * z,
            -0.4570457994644658 * y * (4 * zz - xx - yy),
            0.3731763325901154 * z * (2 * zz - 3 * xx - 3 * yy),
            -0.4570457994644658 * x * (4 * zz - xx - yy),
            1.445305721320277 * z * (xx - yy),
            -0.5900435899266435 * x * (xx - 3 * yy),
        ],
        axis=1,
    )
