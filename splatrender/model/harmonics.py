"""Turn spherical harmonics with their scene."""

from functools import lru_cache

import numpy as np


def turned(sh: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """(N, K, 3) coefficients that show toward `rotation @ d` what `sh` shows toward d. It may mirror."""
    count = sh.shape[1]
    mixing = _mixing(tuple(rotation.flat))[: 3 * count, : 3 * count]
    rows = sh.reshape(len(sh), 3 * count)
    if np.count_nonzero(mixing) == np.count_nonzero(mixing.diagonal()):  # flips only change signs
        return (rows * mixing.diagonal().astype(sh.dtype)).reshape(sh.shape)
    return (rows.astype(np.float32, copy=False) @ mixing.T).astype(sh.dtype, copy=False).reshape(sh.shape)


@lru_cache(maxsize=16)
def _mixing(rotation: tuple[float, ...]) -> np.ndarray:
    """The 45x45 matrix from old coefficients to new ones, fitted to the basis along 32 directions."""
    steps = np.arange(32.0)
    directions = np.stack([np.sin(steps), np.cos(2.3 * steps), np.sin(3.7 * steps + 1)], axis=1)
    mixing = np.linalg.lstsq(_basis(directions), _basis(directions @ np.reshape(rotation, (3, 3))))[0]
    return np.kron(mixing.round(7), np.eye(3)).astype(np.float32)


def _basis(directions: np.ndarray) -> np.ndarray:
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
