"""Judge the pictures that can be taken from one place, from a tiny panorama of it."""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from splatrender.cameras.framing.choice import heading
from splatrender.cameras.framing.proxy import BANDS, MOST_PANORAMAS, SECTORS, THICKEST, Proxy
from splatrender.cameras.framing.selection import mapped, quantiles
from splatrender.cameras.framing.survey import Survey, Z
from splatrender.model.pose import axes_along, unit

# The half-width and half-height of a place's lens, at distance 1.
SLOPES = np.array([16 / 9, 1]) * math.tan(math.radians(30))
BATCH = 60_000  # points; more would leave the cache
JUDGED = 0.9  # less is judged than is shown, which leaves a margin around the detail
CLEARANCE = 0.18  # a wall this near, as a share of the view's depth, starts to count against a place
ENCLOSED = 0.6  # the share of the sphere that is covered, in a room
LOG_HUGE = math.log(0.09)  # of a splat's size over its distance
MOST_FOG = 0.08
STILL_GOOD = 0.6  # the share of the best view's quality that the other frames of a film keep
CROPS, KEPT_SHARE = (0.8, 0.7), 0.9  # the sizes of a crop, and the share of the splats that it keeps

_AZIMUTHS = np.arange(SECTORS) * math.tau / SECTORS
_BAND_SINES = (np.arange(BANDS)[:, None] + 0.5) * 2 / BANDS - 1
RAYS = heading(_AZIMUTHS + math.pi / SECTORS, np.arcsin(_BAND_SINES)).reshape(-1, 3)  # through each pixel
LOOKS = heading(_AZIMUTHS, np.radians([[0], [-8], [-18], [-32]])).reshape(-1, 3)  # the directions to try
FOG_RAYS = np.mgrid[-0.9:0.9:10j, -0.85:0.85:6j].reshape(2, -1).T * SLOPES


@dataclass(frozen=True, eq=False)
class Panorama:
    """What is seen all round from one place, for each of RAYS. For many places, each array has more rows."""

    survey: Survey
    eye: np.ndarray
    coverage: np.ndarray
    log_depths: np.ndarray
    scatter: np.ndarray  # floaters, and the back of a surface, vary in depth and have every colour
    log_angles: np.ndarray  # the size of the splats, over their distance
    brightness: np.ndarray
    counts: np.ndarray  # of splats
    spill: np.ndarray  # of points that are larger than their pixel
    nearness: np.ndarray  # 1 / distance squared, which is large beside a wall

    def __getitem__(self, place: int) -> "Panorama":
        survey, *arrays = vars(self).values()
        return Panorama(survey, *(each[place] for each in arrays))

    @property
    def enclosed(self) -> bool:
        return bool(self.coverage.mean() > ENCLOSED)

    def depths_along(self, directions: np.ndarray, default: float) -> np.ndarray:
        """The distance seen along each unit vector, or `default` where nothing is."""
        bands = ((directions[..., 2] + 1) * (BANDS / 2 - 1e-6)).astype(int)
        sectors = np.floor(np.arctan2(directions[..., 1], directions[..., 0]) / math.tau * SECTORS + 1e-6)
        pixels = bands * SECTORS + sectors.astype(int) % SECTORS
        return np.where(self.coverage[pixels] > 0.3, np.exp(self.log_depths[pixels]), default)

    def reaches(self, point: np.ndarray) -> bool:
        """Whether nothing stands on the straight way to `point`, or just past it."""
        way = point - self.eye
        length = math.hypot(*way) + 1e-12
        ahead = RAYS @ way > math.cos(math.radians(9)) * length
        return not (ahead & (self.coverage > 0.5) & (self.log_depths < math.log(1.15 * length))).any()

    def sharp_angle(self) -> float:
        """The angular size of a blurred splat. It follows the finest full views, at any level of detail."""
        coverage, angles = self.coverage @ _windows(), (self.coverage * self.log_angles) @ _windows()
        fullest = coverage.max(axis=1)
        finest = np.where(coverage >= 0.75 * fullest[:, None], angles / (coverage + 1e-9), np.inf).min(axis=1)
        return 1.8 * math.exp(quantiles(finest[fullest >= 0.7 * fullest.max()], 0.2))


def panoramas(survey: Survey, eyes: np.ndarray) -> Panorama:
    """They are drawn a few at a time, so that NumPy's calls last long enough for threads to overlap."""
    count = min(max(BATCH // (len(survey.proxy) + 1), 1), MOST_PANORAMAS)
    batches = [eyes[start : start + count] for start in range(0, len(eyes), count)]
    return Panorama(survey, eyes, *np.concatenate(mapped(partial(_layers, survey.proxy), batches), axis=1))


def _layers(proxy: Proxy, eyes: np.ndarray) -> np.ndarray:
    picture = proxy.panoramas(eyes)
    tints, log_depths, mean = proxy.tints.take(picture.points), np.log(picture.depths), picture.blended
    depths = mean(log_depths)
    scatter = mean(3 * log_depths**2 + 50 * tints**2) - 3 * depths**2 - 50 * mean(tints) ** 2
    spill = picture.light * (picture.thickness / THICKEST - 1).clip(0, 20)
    counts = picture.light * proxy.counts.take(picture.points)
    nearness = (picture.weights + spill) / picture.depths**2
    layers = [picture.coverage, depths, scatter, picture.mean(proxy.log_sizes) - depths]
    layers += [picture.mean(proxy.brightness), *map(picture.total, (counts, spill, nearness))]
    return np.array(layers, np.float32).reshape(len(layers), len(eyes), len(RAYS))


@dataclass(eq=False)
class View:
    """One picture from a place."""

    seen: Panorama
    forward: np.ndarray
    scores: np.ndarray  # of each direction that was tried from this place
    depth: float
    coverage: float
    quality: float  # it falls with blur, gaps, fog and nearness to things
    interest: float  # it grows with what there is to see
    fog: float | None = None  # it takes long to measure, so `fogged` does that when it matters

    @property
    def eye(self) -> np.ndarray:
        return self.seen.eye

    @property
    def score(self) -> float:
        return self.quality * self.interest

    @property
    def target(self) -> np.ndarray:
        return self.ahead(1)

    def ahead(self, share: float) -> np.ndarray:
        return self.eye + share * self.depth * self.forward

    def share_in_frame(self) -> float:
        """Of all the splats that can be seen from here."""
        return float(self.seen.counts @ _frame(self.forward, SLOPES) / (self.seen.counts.sum() + 1e-9))

    def cropped(self) -> tuple[np.ndarray, np.ndarray]:
        """The direction and slopes of the smallest part of the picture that holds nearly all of its splats.

        It lies in the middle, at the top or at the bottom. What it leaves out is a ragged fringe.
        """
        axes, whole = axes_along(self.forward, Z), _frame(self.forward, SLOPES / JUDGED) @ self.seen.counts
        best = self.forward, SLOPES
        for size in CROPS:
            forwards = [unit(axes @ (0, edge * (1 - size) * SLOPES[1], 1)) for edge in (0, -1, 1)]
            kept = np.array([_frame(each, size * SLOPES / JUDGED) for each in forwards]) @ self.seen.counts
            shares = np.round(kept / (whole + 1e-9), 2)
            if shares.max() < KEPT_SHARE:
                break
            best = forwards[shares.argmax()], size * SLOPES
        return best

    def buried(self) -> bool:
        """Whether it shows no surface but the splats of a solid or a bush: huge, or at every depth."""
        log_angle, scatter = self._texture()
        return bool(log_angle > LOG_HUGE or scatter > 0.45)

    def formless(self) -> bool:
        """Whether it shows only blobs in the air. A fence or a tree also lies at every depth, but is fine."""
        log_angle, scatter = self._texture()
        return bool(log_angle + 1.5 * scatter > LOG_HUGE)

    def _texture(self) -> np.ndarray:
        weights = _window(self.forward) * self.seen.coverage + 1e-12
        return np.average([self.seen.log_angles, self.seen.scatter], axis=1, weights=weights)

    def nearly_as_good_as(self, other: "View") -> bool:
        return self.quality >= STILL_GOOD * other.quality and (self.fog or 0) <= max(MOST_FOG, other.fog or 0)

    def fogged(self) -> "View":
        """Measure the fog, and lower the quality by it."""
        if self.fog is None:
            axes = axes_along(self.forward, Z)
            rays = np.c_[FOG_RAYS, np.ones(len(FOG_RAYS))] @ axes.T
            lengths = np.linalg.norm(rays, axis=1)
            surfaces = self.seen.depths_along(rays / lengths[:, None], self.depth) / lengths
            well_before = 0.6 * np.minimum(surfaces, 2 * self.depth)
            self.fog = float(self.seen.survey.fog.opacity(self.eye, axes, FOG_RAYS, well_before).mean())
            self.quality *= (clear := (1 - self.fog) ** 4)
            self.scores = self.scores * clear
        return self


def judged(
    seen: Panorama, sharp_angle: float, forwards: np.ndarray | None, slopes: np.ndarray, indoors: bool
) -> list[View]:
    """A view from each place, along its own of `forwards` or else in the best direction.

    A thin wall looks as fine from outside, so `indoors` an enclosed place is preferred.
    """
    covered = seen.coverage
    fine = covered / (1 + (np.exp(seen.log_angles) / sharp_angle) ** 2) / (1 + seen.scatter)
    sky = 0.2 * (1 - covered) * (RAYS[:, 2] > 0.1)
    pixels = np.array([
        covered, covered * fine + sky, covered * seen.log_depths, covered * np.exp(-2 * seen.log_depths),
        fine, fine * seen.brightness, fine * seen.brightness**2, seen.counts, seen.spill,
    ])  # fmt: skip
    if forwards is None:
        looks = np.broadcast_to(LOOKS, (len(covered), *LOOKS.shape))
        means = np.tensordot(pixels, _windows(), 1)
    else:
        looks = forwards[:, None]
        means = (pixels * [_window(forward, slopes) for forward in forwards]).sum(axis=2, keepdims=True)
    coverage, sharpness, log_depths, nearness, weight, light, squares, count, spill = means + 1e-9
    # Rounded, so that what follows from a depth is the same on every machine.
    depths = np.exp(np.round(log_depths / coverage * 8) / 8, dtype=float)
    crowding = np.maximum(nearness / coverage * depths**2 / 2, 1)  # by things in the foreground
    quality = sharpness**2 * np.exp(-0.1 * spill) / np.sqrt(crowding)
    quality /= 1 + seen.nearness.mean(axis=1, keepdims=True) * (CLEARANCE * depths) ** 2

    contrast = np.sqrt(np.maximum(squares / weight - (light / weight) ** 2, 0) + 1e-3)
    # At eye height nearly half of the detail is above the horizon; from a roof, none of it is.
    above = seen.counts[:, len(RAYS) // 2 :].sum(axis=1) / (seen.counts.sum(axis=1) + 1e-9)
    enclosure = covered.mean(axis=1) / ENCLOSED
    place = 0.1 + np.exp(-(np.where(enclosure > 1, (above - 0.43) / 0.22, (above - 0.36) / 0.28) ** 2))
    place *= (enclosure**2).clip(0.2, 1) if indoors else 1
    # A camera looks a little down. A frame with Y up is often that of a camera, which looked along its front.
    ahead = 0.2 * seen.survey.axes[1, 2] ** 2 * looks[..., 0]
    habit = np.exp(ahead - 2.8 * (looks[..., 2] + 0.12) ** 2)
    interest = count**0.5 * contrast**0.6 * place[:, None] * habit
    scores, columns = quality * interest, (depths, coverage, quality, interest)
    return [
        View(seen[row], looks[row, best], scores[row], *(each.item(row, best) for each in columns))
        for row, best in enumerate(scores.argmax(axis=1))
    ]


def _frame(forward: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """How much of each pixel of a panorama lies in the picture along `forward`."""
    local = RAYS @ axes_along(forward, Z)
    outward = abs(local[:, :2]) / np.maximum(local[:, 2:], 1e-3) / np.maximum(JUDGED * slopes, 0.15)
    return (4 * (1 - outward) + 0.5).clip(0, 1).prod(axis=1)


def _window(forward: np.ndarray, slopes: np.ndarray = SLOPES) -> np.ndarray:
    """The weights of a mean over that picture, in which its middle counts most."""
    weights = _frame(forward, slopes) * np.exp(2 * RAYS @ forward)
    return weights / weights.sum()


@cache
def _windows() -> np.ndarray:
    ahead = np.array([_window(look).reshape(BANDS, SECTORS) for look in LOOKS[::SECTORS]])
    turned = np.stack([np.roll(ahead, step, axis=2) for step in range(SECTORS)], axis=1)
    return turned.reshape(len(LOOKS), -1).T.astype(np.float32)
