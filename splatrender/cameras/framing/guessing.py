"""Where to look at a scene from, judged by its splats alone. No rule depends on the scene's scale."""

import math

import numpy as np

from splatrender.cameras.framing.cloud import Cloud
from splatrender.cameras.framing.stance import Stance, bearings, front, raised
from splatrender.cameras.framing.subject import Subject
from splatrender.model.pose import axes_along, turn, unit

ELEVATION = 15.0
SECTORS = 16
ENOUGH_SPLATS = 300  # with fewer, a scene is always an object
FORWARD_SWEEP = 12.0
OUTDOOR_SLOPE, INDOOR_SLOPE = math.tan(math.radians(25)), math.tan(math.radians(33))


def guess(subject: Subject, up: np.ndarray) -> Stance:
    body, snapshot = subject.body, subject.snapshot
    if len(snapshot.points) < ENOUGH_SPLATS:
        return Stance(_eye(body.middle, body.spread, front(up), up), body.middle, whole=body)
    return (
        _forward_facing(snapshot, up)
        or _room(snapshot, up)
        or _landscape(snapshot, up)
        or Stance(_eye(body.middle, body.spread, _best_side(body, up), up), body.middle, whole=body)
    )


def _forward_facing(body: Cloud, up: np.ndarray) -> Stance | None:
    """A capture made from the origin along +Z. It fills a wide cone, and is fog from anywhere else."""
    distances, toward = body.distances(np.zeros(3)) + 1e-300, unit(body.middle)
    angles = np.degrees(np.arccos((body.points @ toward / distances).clip(-1, 1)))
    if toward[2] < 0.8 or abs(up[2]) > 0.5 or not 30 < body.quantile(angles, 0.9) < 80:
        return None
    if body.quantile(distances, 0.01) < 0.05 * body.quantile(distances, 0.5):  # no room for a camera
        return None
    inner, fringe = angles <= body.quantile(angles, 0.5), angles >= body.quantile(angles, 0.85)
    lengths = np.linalg.norm(body.axes, axis=1)
    small, usual, large = np.quantile(lengths, [0.1, 0.5, 0.9])
    ragged = np.median(lengths[fringe]) > 2 * np.median(lengths[inner])
    foggy = usual > 0.06 * body.spread and large > 4 * small
    if not (ragged or foggy):
        return None
    direction = unit(toward + np.array([0, 0, 1]))
    local = body.points @ axes_along(direction, up)
    slopes = abs(local[:, :2]) / np.maximum(local[:, 2:], 1e-300)
    width, height = (min(body.quantile(column, 0.9), 0.8) for column in slopes.T)
    return Stance(
        np.zeros(3), direction * body.quantile(local[:, 2], 0.5), FORWARD_SWEEP, None, (width, height)
    )


def _room(body: Cloud, up: np.ndarray) -> Stance | None:
    """Upright walls all round, a floor, a ceiling, and things inside that no view from outside would show."""
    level = axes_along(front(up), up)
    local = body.points @ level
    low, high = (np.array([body.quantile(column, share) for column in local.T]) for share in (0.01, 0.99))
    height = high[1] - low[1]
    if height <= 0:
        return None
    middle = level @ (low + high) / 2
    rise = (high[1] - local[:, 1]) / height
    reach = np.linalg.norm((local - (low + high) / 2)[:, ::2], axis=1)
    sector, overhead = _sectors(body.points - middle, up), (rise > 0.55) & (rise < 0.8)
    if len(np.unique(sector[overhead])) < SECTORS:
        return None
    walls = np.array([np.median(reach[overhead & (sector == each)]) for each in range(SECTORS)])
    out = reach / (walls[sector] + 1e-300)  # 0 in the middle and 1 at the wall
    floor, inside = rise < 0.12, out < 0.7
    if not (
        walls.min() > 0.55 * height
        and body.share(out > 1.4) < 0.1
        and body.share(overhead & inside) < 0.1 * body.share(overhead)
        and body.share(floor & (out > 0.8)) > 0.1 * body.share(floor)
        and min(body.share(floor & inside), body.share((rise > 0.8) & inside)) > 0.005
        and body.share(inside & ~floor & (rise < 0.55)) > 0.02
    ):
        return None
    target = middle - 0.15 * height * up
    distance = 0.75 * walls.min()
    eye = raised(target - distance * front(up), target, up, math.degrees(math.atan(0.25 * height / distance)))
    return Stance(eye, target, slopes=(INDOOR_SLOPE, INDOOR_SLOPE), hub=middle + 0.1 * height * up)


def _landscape(body: Cloud, up: np.ndarray) -> Stance | None:
    """A detailed middle, in surroundings that stretch far off on all sides and grow coarser as they go."""
    arms, distances = body.points - body.middle, body.distances(body.middle)
    far, near = distances > 2.5 * body.spread, distances <= body.spread
    if body.share(far) < 0.06 or len(np.unique(_sectors(arms[far], up))) < 0.7 * SECTORS:
        return None
    if np.median(body.radii[far]) < 2 * np.median(body.radii[near]):
        return None
    # The middle ends where the weight stops growing as fast as the radius.
    shares = np.linspace(0.15, 0.75, 13)
    radii = np.array([body.quantile(distances, share) for share in shares]) + 1e-300
    radius = radii[(shares / radii).argmax()]
    # Step back to see all of it, but stay in front of whatever stands around it.
    rise = arms @ up / (distances + 1e-300)
    in_the_way = (distances > 1.3 * radius) & (rise > 0.1) & (rise < 0.45)
    distance = 2.5 * radius
    if (crowd := body.share(in_the_way)) > 0.01:
        distance = min(distance, 0.85 * body[in_the_way].quantile(distances[in_the_way], 0.01 / crowd))
    heights = arms[distances <= 1.3 * radius] @ up
    target = body.middle + up * np.quantile(heights, [0.02, 0.98]).mean()
    eye = _eye(target, distance, _best_side(body[near], up), up)
    return Stance(eye, target, slopes=(OUTDOOR_SLOPE, OUTDOOR_SLOPE))


def _best_side(cloud: Cloud, up: np.ndarray) -> np.ndarray:
    """Of four level directions, the one that shows the most fine detail. Usually that is the front."""
    sides = turn(up, np.arange(4) * math.pi / 2).round(12) @ front(up)
    details = [_detail(cloud, axes_along(-_eye(np.zeros(3), 1, side, up), up)) for side in sides]
    return sides[np.argmax(np.array([1.1, 1, 1, 1]) * details)]


def _detail(cloud: Cloud, axes: np.ndarray) -> float:
    """The variance of colour within each cell of a coarse picture, summed over the splats in front."""
    local = (cloud.points - cloud.middle) @ axes / (cloud.spread / 4)
    _, cell = np.unique(np.floor(local[:, :2]) @ [1, 1e6], return_inverse=True)
    nearest = np.full(cell.max() + 1, np.inf)
    np.minimum.at(nearest, cell, local[:, 2])
    seen = cloud.weights * np.exp(-((local[:, 2] - nearest[cell]) ** 2))
    means = np.stack(
        [np.bincount(cell, seen * channel) / np.bincount(cell, seen) for channel in cloud.colours.T]
    )
    return float(seen @ (((cloud.colours - means.T[cell]) ** 2).sum(axis=1) + 1e-4))


def _eye(target: np.ndarray, distance: float, direction: np.ndarray, up: np.ndarray) -> np.ndarray:
    return raised(target - distance * direction, target, up, ELEVATION)


def _sectors(arms: np.ndarray, up: np.ndarray) -> np.ndarray:
    return np.floor(bearings(arms, up) / math.tau * SECTORS).astype(int) % SECTORS
