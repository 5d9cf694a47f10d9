"""The large splats that hang just before a lens, projected as the renderer does it."""

import numpy as np

from splatrender.cameras.framing.proxy import FARTHEST
from splatrender.cameras.framing.selection import Selection
from splatrender.model.pose import rotated

LEAST_ANGLE = 0.06  # radians; a splat that looks smaller is a detail, not fog
MOST_SPLATS = 150


class Fog:
    def __init__(self, splats: Selection, centres: np.ndarray, linear: np.ndarray) -> None:
        """`centres` are in the caller's coordinates, to which `vector @ linear` takes a vector."""
        self._splats, self._linear = splats, linear
        self._centres = np.ascontiguousarray(centres.T.clip(-FARTHEST, FARTHEST), np.float32)
        self._opacities = splats.opacities()
        x, y, z = splats.scales().T * np.linalg.norm(linear[0])
        reach = np.minimum(np.maximum(np.maximum(x, y), z) / LEAST_ANGLE, FARTHEST) * (self._opacities > 0.02)
        self._reach = reach.astype(np.float32) ** 2

    def opacity(
        self, eye: np.ndarray, axes: np.ndarray, slopes: np.ndarray, depths: np.ndarray
    ) -> np.ndarray:
        """How much it hides along rays with these (N, 2) `slopes`, each as far as its depth."""
        x, y, z = self._centres - eye.astype(np.float32)[:, None]
        squares = x * x + y * y + z * z + np.float32(1e-12)
        forward = axes[:, 2].astype(np.float32)
        ahead = x * forward[0] + y * forward[1] + z * forward[2]
        rows = np.flatnonzero((squares < self._reach) & (ahead > 1e-4) & (ahead < float(depths.max())))
        ranks = self._reach[rows] * self._opacities[rows] / squares[rows]
        least = np.partition(ranks, -MOST_SPLATS)[-MOST_SPLATS] if len(ranks) > MOST_SPLATS else 0
        rows = rows[ranks > least]
        local = (self._centres[:, rows].T - eye) @ axes
        splats = self._splats[np.tile(rows, 3)]  # once for each of their axes
        arms = splats.scales() * np.eye(3).repeat(len(rows), axis=0)
        arms = (rotated(arms, splats.of(splats.scene.rotations)) @ (self._linear @ axes)).reshape(3, -1, 3)
        centres = local[:, :2] / local[:, 2:]
        limit = 1.3 * abs(slopes).max(axis=0)
        u, v = np.moveaxis((arms[..., :2] - centres.clip(-limit, limit) * arms[..., 2:]) / local[:, 2:], 2, 0)
        uu, uv, vv = (u * u).sum(axis=0) + 1e-6, (u * v).sum(axis=0), (v * v).sum(axis=0) + 1e-6
        du, dv = slopes[:, :1] - centres[:, 0], slopes[:, 1:] - centres[:, 1]
        power = (vv * du * du - 2 * uv * du * dv + uu * dv * dv) / np.maximum(uu * vv - uv * uv, 1e-12)
        alphas = self._opacities[rows] * np.exp(-power.clip(0, 60) / 2) * (ahead[rows] < depths[:, None])
        return 1 - (1 - alphas).prod(axis=1)
