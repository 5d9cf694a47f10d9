"""A tiny renderer in NumPy, which tells what can be seen from a place and how fine it is.

Points drawn from the Gaussians stand for the scene. Training makes small splats where its cameras looked and
large ones where they did not, so a view of small splats is a view that was captured.

A point's pixel is found with float32 arithmetic and square roots alone. Those round alike on every machine,
unlike a GPU, BLAS or NumPy's float32 trigonometry.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from splatrender.cameras.framing.selection import Selection, quantiles, uniform
from splatrender.model.pose import rotated

BANDS, SECTORS = 16, 48  # a panorama's rows and columns; all its pixels have the same solid angle
MOST_PANORAMAS = 10  # in one picture, whose sort keys have room for 2**13 pixels and 2**19 points
THICKEST = 3.0  # the optical depth at which one point hides its pixel
STEPS = 1 << 24  # in an optical depth of 1
SPECK = 3e-6  # the share of a picture that the smallest splat covers, because of the low-pass filter
HAZE = 0.08  # splats under this fraction of the scene's usual full opacity are left out
FARTHEST = 1e6  # in units of the proxy
ORIGIN = np.zeros(3)
LUMA_AND_TINT = np.array([[0.3, 0.6, 0.1], [0.5, -1, 0.5]])


@dataclass(frozen=True, eq=False)
class Picture:
    """Which points show in each pixel, and how much."""

    points: np.ndarray  # pixel by pixel, front to back
    firsts: np.ndarray  # where those of each pixel that is not empty begin
    coverage: np.ndarray  # of each pixel, 0 to 1
    weights: np.ndarray
    depths: np.ndarray
    light: np.ndarray  # the share of each point that is not hidden
    thickness: np.ndarray  # its optical depth; past THICKEST, it is larger than its pixel

    def total(self, values: np.ndarray) -> np.ndarray:
        """Each pixel's sum of a value that each of `points` has."""
        sums = np.zeros(self.coverage.shape, np.float32)
        sums[self.coverage > 0] = np.add.reduceat(values, self.firsts)
        return sums

    def blended(self, values: np.ndarray) -> np.ndarray:
        """What each pixel shows of a value that each of `points` has."""
        return self.total(self.weights * values) / (self.coverage + 1e-12)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The same, of a value that every point of the proxy has."""
        return self.blended(values.take(self.points))

    def overall(self, values: np.ndarray) -> float:
        return float((self.weights * values.take(self.points)).sum() / (self.coverage.sum() + 1e-12))


@dataclass(frozen=True, eq=False)
class Proxy:
    """Points in random order, in units of the scene's spread from its middle. All arrays are float32."""

    positions: np.ndarray  # (3, N)
    areas: np.ndarray  # the opaque area that each stands for
    counts: np.ndarray  # the number of opaque splats that each stands for
    log_sizes: np.ndarray  # of its splat's middle standard deviation
    brightness: np.ndarray
    tints: np.ndarray  # from green to magenta

    def __len__(self) -> int:
        return len(self.areas)

    def __getitem__(self, some: np.ndarray | slice) -> "Proxy":
        rows = np.arange(len(self))[some]
        return Proxy(*(values.take(rows, axis=-1) for values in vars(self).values()))

    def thinned(self, count: int, centre: np.ndarray = ORIGIN, radius: float = FARTHEST) -> "Proxy":
        """About `count` points: most of them within `radius` of `centre`, and ever fewer beyond."""
        x, y, z = (self.positions - centre.round(9).astype(np.float32)[:, None]) / np.float32(radius)
        rarity = np.square(np.minimum(x * x + y * y + z * z, FARTHEST) + 1)
        keys = rarity * np.arange(1, len(self) + 1, dtype=np.float32)
        limit = quantiles(keys, min(count / (len(self) or 1), 1))
        some, gains = self[keys <= limit], np.maximum(rarity[keys <= limit] / limit * len(self), 1)
        return replace(some, areas=some.areas * gains, counts=some.counts * gains)

    def mean_log_size(self, weights: np.ndarray, smallest: float = 1e-9) -> float:
        sizes = np.maximum(self.log_sizes, math.log(smallest))
        return float((sizes * weights).sum(dtype=float) / (weights.sum(dtype=float) + 1e-30))

    def along(self, direction: np.ndarray) -> np.ndarray:
        x, y, z = direction.round(9).astype(np.float32)
        return x * self.positions[0] + y * self.positions[1] + z * self.positions[2]

    def turned(self, axes: np.ndarray) -> "Proxy":
        """The same points in the frame whose axes are these columns."""
        return replace(self, positions=np.stack([self.along(axis) for axis in axes.T]))

    def within(self, radius: float) -> "Proxy":
        x, y, z = self.positions
        within = x * x + y * y + z * z < np.float32(radius**2)
        return self[within] if within.any() else self

    def picture(self, axes: np.ndarray, radius: float, side: int) -> Picture:
        """An orthographic view of the origin. `axes` has the camera's right, down and forward columns."""
        scale = np.float32(side / (2 * radius))
        x, y = (self.along(axis) * scale + np.float32(side / 2) for axis in axes.T[:2])
        inside = (x >= 0) & (x < side) & (y >= 0) & (y < side)
        pixels = (y * inside).astype(np.int32) * side + (x * inside).astype(np.int32)
        depths = self.along(axes[:, 2])
        thickness = self.areas * scale**2 + self.counts * np.float32(SPECK * side**2)
        return _blend((side, side), pixels, abs(depths - depths.min(initial=0)), thickness * inside)

    def panoramas(self, eyes: np.ndarray) -> Picture:
        """The whole sphere from each of a few eyes, in rows from -Z to +Z and columns from +X toward +Y."""
        x, y, z = self.positions[:, None] - eyes.T.round(9).astype(np.float32)[..., None]
        squares = x * x + y * y + z * z + np.float32(1e-12)
        distances = np.sqrt(squares)
        bands = ((z / distances + 1) * np.float32(BANDS / 2 - 1e-3)).astype(np.int32)
        bands += BANDS * np.arange(len(eyes), dtype=np.int32)[:, None]
        pixels = bands * SECTORS + (_turns(x, y) * np.float32(SECTORS - 1e-3)).astype(np.int32)
        density = np.float32(BANDS * SECTORS / (4 * math.pi))
        thickness = self.areas * density / squares + self.counts * (SPECK * density)
        return _blend((len(eyes), BANDS, SECTORS), pixels, distances, thickness)


def drawn_from(
    moments: Sequence[Selection], count: int, middle: np.ndarray, spread: float, share: float
) -> Proxy:
    """About `count` points, in each moment as opaque as `share` of it. A larger splat gets more of them."""
    parts = [_points(moment, count // len(moments), middle, spread, share) for moment in moments]
    keys, *columns = (np.concatenate(each, axis=-1, dtype=np.float32) for each in zip(*parts, strict=True))
    proxy = Proxy(*columns)
    return proxy[np.sort((keys * 2**16).astype(np.int64) << 32 | np.arange(len(keys))) & (1 << 32) - 1]


def _points(splats: Selection, count: int, middle: np.ndarray, unit: float, share: float) -> list[np.ndarray]:
    """A random key for each point, and then the fields of a proxy."""
    a, b, c = np.minimum(splats.scales() / unit, FARTHEST).T
    sizes = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)) + 1e-7
    opacities = splats.opacities()
    opacities *= opacities >= HAZE * quantiles(opacities[:4096], 0.9)
    areas = math.pi * sizes * (np.maximum(np.maximum(a, b), c) + 1e-7) * opacities
    chances = np.sqrt(areas)
    first = chances[:4096]
    chances = np.minimum(chances, 30 * quantiles(first[first > 0], 0.5))
    chances *= count / (chances.sum() or 1)
    copies = (chances + splats.seeds.astype(np.uint16) / 2**16).astype(np.intp)
    rows = np.repeat(np.arange(len(copies)), copies)
    copy = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    drawn, scene = splats[rows], splats.scene
    noise = uniform(drawn.seeds, copy)
    offsets = (noise[:, 1:] - 0.5) * math.sqrt(12) * drawn.scales()
    positions = (drawn.means() + rotated(offsets, drawn.of(scene.rotations)) - middle) / unit
    stands_for = share * len(scene) / max(len(copies), 1) / chances[rows]
    colours = LUMA_AND_TINT @ drawn.of(scene.colours)[:, :3].clip(0, 1).T
    amounts = (each[rows] * stands_for for each in (areas, opacities))
    return [noise[:, 0], positions.clip(-FARTHEST, FARTHEST).T, *amounts, np.log(sizes[rows]), *colours]


def _turns(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The angle of (x, y) from 0 to 1, to a third of a degree, with a quadratic for the arctangent."""
    across, along = abs(x), abs(y)
    slope = (along - across) / (along + across + np.float32(1e-20))
    short_of_y = np.float32(0.125) - slope * (np.float32(0.1685) - np.float32(0.0435) * abs(slope))
    return np.float32(0.5) - _signed(np.float32(0.25) + _signed(short_of_y, x), y)


def _signed(values: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Negated where `signs` are negative. It is several times faster than `np.copysign`."""
    return (values.view(np.uint32) ^ signs.view(np.uint32) & np.uint32(1 << 31)).view(np.float32)


def _blend(shape: tuple[int, ...], pixels: np.ndarray, depths: np.ndarray, thickness: np.ndarray) -> Picture:
    """Front to back in each pixel. A key holds the pixel, the depth and the point, so there are no ties."""
    keys = pixels.astype(np.int64)
    edges = np.concatenate([[0], np.bincount(keys.ravel(), minlength=math.prod(shape)).cumsum()])
    keys <<= 31
    keys |= depths.view(np.int32)
    keys <<= 19
    keys |= np.arange(keys.size).reshape(keys.shape)
    keys.sort()
    order = keys.ravel() & (1 << 19) - 1
    # Whole steps of thickness add up exactly, and faster than floats do.
    steps = (np.minimum(thickness, np.float32(THICKEST)) * STEPS).astype(np.int64).take(order)
    totals = np.zeros(len(steps) + 1, np.int64)
    np.cumsum(steps, out=totals[1:])
    starts = totals.take(edges[:-1])
    lasts = np.minimum(totals.searchsorted(starts + 4 * STEPS), edges[1:])  # what lies deeper is hidden
    coverage = -np.expm1((starts - totals.take(lasts)).astype(np.float32) / STEPS)
    counts = (lasts - edges[:-1]) * (coverage > 0)
    firsts = np.cumsum(counts) - counts
    seen = np.arange(counts.sum()) + np.repeat(edges[:-1] - firsts, counts)
    light = np.exp((np.repeat(starts, counts) - totals.take(seen)).astype(np.float32) / STEPS)
    weights, shown = light * -np.expm1(steps.take(seen).astype(np.float32) / -STEPS), order.take(seen)
    points = shown - shown // keys.shape[-1] * keys.shape[-1]
    depths, thickness = depths.take(shown), thickness.take(shown)
    return Picture(points, firsts[counts > 0], coverage.reshape(shape), weights, depths, light, thickness)
