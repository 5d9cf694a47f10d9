"""Stand at many places within a scene, and find the view with the most fine detail and nothing in the way."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial

import numpy as np

from splatrender.cameras.framing.choice import Choice, heading
from splatrender.cameras.framing.proxy import BANDS, SECTORS, THICKEST
from splatrender.cameras.framing.survey import Survey, Z
from splatrender.cameras.framing.threads import mapped
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along, turn, unit

FOV = 60.0
SLOPES = np.array([16 / 9, 1]) * math.tan(math.radians(FOV / 2))
JUDGED = 0.9  # less is judged than is shown, which leaves a margin around the detail
PITCHES = (0, -8, -18, -32)  # degrees
RAYS = heading(
    (np.arange(SECTORS) + 0.5) * math.tau / SECTORS,
    np.arcsin((np.arange(BANDS)[:, None] + 0.5) * 2 / BANDS - 1),
).reshape(-1, 3)
LOOKS = heading(np.arange(SECTORS) * math.tau / SECTORS, np.radians(PITCHES)[:, None]).reshape(-1, 3)
GRID = (
    np.stack(np.meshgrid(np.linspace(-0.9, 0.9, 10), np.linspace(-0.85, 0.85, 6)), -1).reshape(-1, 2) * SLOPES
)

CLEARANCE = 0.12  # a wall this near, as a share of the view's depth, starts to count against a place
STARTS = 48
# In each round of the search: how many places are moved, and by what share of their depth.
ROUNDS = ((6, 0.25), (3, 0.18), (2, 0.12), (1, 0.08), (1, 0.05))
ORBIT_STEPS, SWAY_STEPS = range(15, 181, 15), (5, 10, 20, 30)  # degrees at which a path is looked at
GOOD_SWAY, ONE_SIDED_SWAY, SMALLEST_SWAY = 40.0, 20.0, 6.0
MOST_FOG = 0.08
STILL_GOOD = 0.6  # the share of the best view's quality that the other frames of a film keep


def _welcome(forward: np.ndarray) -> np.ndarray:
    """People look a little down. From 1 for that, to 0.65 for 30 degrees down and 0.6 for 20 degrees up."""
    return np.exp(-2.8 * (forward[..., 2] + 0.12) ** 2)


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


class Panorama:
    """What is seen all round from one place, for each of RAYS."""

    def __init__(self, survey: Survey, eye: np.ndarray) -> None:
        self.eye, proxy = eye, survey.proxy
        picture = proxy.panorama(eye)
        points, self.coverage = picture.points, picture.coverage.ravel()

        def mean(values: np.ndarray) -> np.ndarray:
            return picture.total(picture.weights * values).ravel() / (self.coverage + 1e-9)

        log_depths = np.log(picture.depths[points])
        self.log_depths = mean(log_depths)
        # Floaters, and the back of a surface, are scattered in depth and have every colour.
        tints = proxy.tints[points]
        self.scatter = (
            mean(3 * log_depths**2 + 50 * tints**2) - 3 * self.log_depths**2 - 50 * mean(tints) ** 2
        )
        self.log_angles = mean(proxy.log_sizes[points]) - self.log_depths
        self.brightness = mean(proxy.brightness[points])
        self.counts = picture.total(picture.light * proxy.counts[points]).ravel()
        spill = picture.light * (picture.thickness / THICKEST - 1).clip(0, 20)  # into other pixels
        self.spill = picture.total(spill).ravel()
        # The mean of 1 / distance squared, which is large beside a wall.
        self.nearness = float(((picture.weights + spill) * np.exp(-2 * log_depths)).sum()) / len(RAYS)

    @property
    def enclosed(self) -> bool:
        return bool(self.coverage.mean() > 0.6)

    def depths_along(self, directions: np.ndarray, default: float = math.inf) -> np.ndarray:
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

    def finest_angle(self) -> tuple[float, float]:
        """The coverage of its fullest view, and the log angle of the splats in the finest full one."""
        coverage, angles = np.array([self.coverage, self.coverage * self.log_angles], np.float32) @ _windows()
        full = coverage >= 0.75 * coverage.max()
        return coverage.max(), (angles / (coverage + 1e-9))[full].min()


class Views:
    """The pictures that can be taken from one place, each with its scores."""

    def __init__(self, seen: Panorama, sharp_angle: float, windows: np.ndarray) -> None:
        self.seen, covered = seen, seen.coverage
        fine = covered / (1 + (np.exp(seen.log_angles) / sharp_angle) ** 2) / (1 + seen.scatter)
        sky = 0.2 * (1 - covered) * (RAYS[:, 2] > 0.1)
        pixels = [
            covered, covered * fine + sky, covered * seen.log_depths, covered * np.exp(-2 * seen.log_depths),
            fine, fine * seen.brightness, fine * seen.brightness**2, seen.counts, seen.spill,
        ]  # fmt: skip
        means = (np.array(pixels, np.float32) @ windows).astype(float) + 1e-9
        self.coverage, sharpness, log_depths, nearness, weight, light, squares, count, spill = means
        # Rounded, so that what follows from a depth is the same on every machine.
        self.depths = np.exp(np.round(log_depths / self.coverage * 8) / 8)
        crowding = np.maximum(nearness / self.coverage * self.depths**2 / 2, 1)
        contrast = np.sqrt(np.maximum(squares / weight - (light / weight) ** 2, 0) + 1e-3)
        self.quality = sharpness**2 * np.exp(-0.1 * spill) / np.sqrt(crowding)
        self.quality /= 1 + seen.nearness * (CLEARANCE * self.depths) ** 2
        # At eye height a third of the detail is above the horizon; from a roof, none of it is.
        above = seen.counts[len(RAYS) // 2 :].sum() / (seen.counts.sum() + 1e-9)
        self.interest = count**0.5 * contrast**0.6 * (0.1 + math.exp(-(((above - 0.36) / 0.28) ** 2)))


class View:
    """One picture from a place. Its fog is measured only if it matters, as that takes long."""

    def __init__(self, survey: Survey, views: Views, index: int, forward: np.ndarray) -> None:
        self._survey, self.seen, self.eye, self.forward = survey, views.seen, views.seen.eye, forward
        self.depth, self.coverage = float(views.depths[index]), float(views.coverage[index])
        self.quality, self._interest = float(views.quality[index]), float(views.interest[index])
        self.fog: float | None = None

    @property
    def score(self) -> float:
        return self.quality * self._interest

    @property
    def target(self) -> np.ndarray:
        return self.eye + self.depth * self.forward

    def share_in_frame(self) -> float:
        """Of all the splats that can be seen from here."""
        return float(self.seen.counts @ _frame(self.forward, SLOPES) / (self.seen.counts.sum() + 1e-9))

    def nearly_as_good_as(self, other: "View") -> bool:
        return self.quality >= STILL_GOOD * other.quality and (self.fog or 0) <= max(MOST_FOG, other.fog or 0)

    def fogged(self) -> "View":
        """Measure the fog, and lower the quality by it."""
        if self.fog is None:
            axes = axes_along(self.forward, Z)
            rays = np.c_[GRID, np.ones(len(GRID))] @ axes.T
            lengths = np.linalg.norm(rays, axis=1)
            depths = self.seen.depths_along(rays / lengths[:, None], self.depth) / lengths
            self.fog = float(
                self._survey.fog.opacity(
                    self.eye, axes, GRID, 0.6 * np.minimum(depths, 2 * self.depth)
                ).mean()
            )
            self.quality *= (1 - self.fog) ** 4
        return self


class Inside:
    """The best view from each of many places. `slopes` are the half-width and half-height of the lens."""

    def __init__(self, survey: Survey, eyes: np.ndarray, slopes: np.ndarray = SLOPES) -> None:
        self.survey, self._slopes = survey, slopes
        panoramas = mapped(partial(Panorama, survey), eyes)
        # What counts as sharp follows the scene, so that a coarser level of detail changes nothing.
        coverage, angles = np.array([each.finest_angle() for each in panoramas]).T
        self._sharp_angle = 1.8 * math.exp(np.quantile(angles[coverage >= 0.7 * coverage.max()], 0.2))
        self.views = [self._best_from(each) for each in panoramas]

    def _best_from(self, seen: Panorama) -> View:
        views = Views(seen, self._sharp_angle, _windows())
        views.interest *= _welcome(LOOKS)
        index = int((views.quality * views.interest).argmax())
        return View(self.survey, views, index, LOOKS[index])

    @classmethod
    def among(cls, survey: Survey, cameras: Sequence[Camera], slopes: np.ndarray) -> "Inside":
        """The views of these cameras alone."""
        inside = cls(survey, survey.from_world(np.array([camera.position for camera in cameras])), slopes)
        forwards = np.array([camera.world_from_camera[:, 2] for camera in cameras]) @ survey.axes
        inside.views = [
            inside.look(view.seen, each) for view, each in zip(inside.views, forwards, strict=True)
        ]
        return inside

    def look(self, eye: np.ndarray | Panorama, forward: np.ndarray) -> View:
        seen = eye if isinstance(eye, Panorama) else Panorama(self.survey, eye)
        views = Views(seen, self._sharp_angle, _window(forward, self._slopes).astype(np.float32)[:, None])
        views.interest *= _welcome(forward)
        return View(self.survey, views, 0, forward)

    def improve(self, views: Iterable[View], step: float) -> None:
        """Try a step along each axis from each view."""
        eyes: list[np.ndarray] = []
        for view in views:
            axes = axes_along(view.forward * (1, 1, 0), Z).T * np.array([[1], [0.5], [1]])
            eyes += list(view.eye + step * view.depth * np.vstack([axes, -axes]))
        self.views += map(self._best_from, mapped(partial(Panorama, self.survey), eyes))

    def best(self, count: int, apart: float = 0.3) -> list[View]:
        """The best views whose places are `apart` times their depth from each other."""
        chosen: list[View] = []
        waiting = list(self.views)
        while waiting and len(chosen) < count:
            view = max(waiting, key=lambda each: each.score)
            if view.fog is None:
                view.fogged()
                continue
            chosen.append(view)
            waiting = [each for each in waiting if math.dist(each.eye, view.eye) > apart * view.depth]
        return chosen

    def search(self) -> View:
        for count, step in ROUNDS:
            self.improve(self.best(count), step)
        best = self.best(1)[0]
        middle = self._amid_equals(best)
        return self._stepped_back(
            middle if middle.score > 0.75 * best.score and middle.nearly_as_good_as(best) else best
        )

    def _stepped_back(self, start: View) -> View:
        """Further back, for as long as that brings in detail that the picture's edge cuts off."""
        view = start
        for share in 0.15, 0.3, 0.5:
            back = self.look(start.eye - share * start.depth * start.forward, start.forward).fogged()
            gains = (
                back.share_in_frame() > view.share_in_frame() + 0.04 and back.coverage > start.coverage - 0.05
            )
            if not (gains and back.nearly_as_good_as(start) and view.seen.reaches(back.eye)):
                break
            view = back
        return view

    def _amid_equals(self, best: View) -> View:
        """The mean of the good views of the same things. Which of them wins is chance, but this is stable."""
        scores = np.array([view.score / best.score for view in self.views])
        eyes, targets = (
            np.array(each) for each in zip(*((v.eye, v.target) for v in self.views), strict=True)
        )
        forwards = np.array([view.forward for view in self.views])
        crowds = np.exp(-(((eyes[:, None] - eyes) / (0.2 * best.depth)) ** 2).sum(axis=2)).sum(axis=1)
        eye, target, forward = best.eye, best.target, best.forward
        for _ in range(3):
            alike = (np.linalg.norm(targets - target, axis=1) < 0.7 * best.depth) & (forwards @ forward > 0.3)
            weights = scores**6 / crowds * alike + 1e-30
            # Rounded, since the scores differ between machines in their last digits.
            eye, target = (
                np.round(weights @ each / weights.sum() / best.depth * 32) / 32 * best.depth
                for each in (eyes, targets)
            )
            forward = unit(target - eye)
        return self.look(eye, forward).fogged()

    def choice(self, view: View, turning: bool) -> Choice:
        spot = view.eye + 0.05 * view.depth * view.forward
        pivot, sweep = self.turntable(view) if turning else (spot if view.seen.enclosed else view.target, 0.0)
        eye, target, pivot = map(self.survey.to_world, (view.eye, view.target, pivot))
        return Choice(eye, target, sweep, slopes=tuple(SLOPES), cropped=True, pivot=pivot)

    def turntable(self, view: View) -> tuple[np.ndarray, float]:
        """A pivot and a sweep: round the scene's middle, or about what is seen, or nearly on the spot."""
        middle = np.array([0, 0, max(view.eye[2] + math.hypot(*view.eye[:2]) * view.forward[2], 0)])
        centred = math.dist(middle, view.target) < 0.5 * view.depth
        if centred and self.reach(view, middle, ORBIT_STEPS) == 180:
            return middle, 360.0
        if not view.seen.enclosed:  # a capture of one side soon looks wrong, in ways that do not show here
            return view.target, min(self.sway(view, view.target), ONE_SIDED_SWAY)
        best = view.target, 0.0
        for share in 1, 0.4, 0.05:
            pivot = view.eye + share * view.depth * view.forward
            if (sweep := self.sway(view, pivot)) >= best[1]:
                best = pivot, sweep
            if sweep >= GOOD_SWAY:
                break
        return best

    def sway(self, view: View, pivot: np.ndarray) -> float:
        return max(2.0 * self.reach(view, pivot, SWAY_STEPS), SMALLEST_SWAY)

    def reach(self, start: View, pivot: np.ndarray, steps: Iterable[int]) -> int:
        """How many degrees the camera can go about `pivot`, both ways, with every frame good."""
        latest, reached = {1: start, -1: start}, 0
        for degrees in steps:
            for side, before in latest.items():
                arm = turn(Z, side * math.radians(degrees)) @ (start.eye - pivot)
                view = self.look(pivot + arm, unit(-arm)).fogged()
                if not (view.nearly_as_good_as(start) and before.seen.reaches(view.eye)):
                    return reached
                latest[side] = view
            reached = degrees
        return reached


def starts(points: np.ndarray, count: int = STARTS) -> np.ndarray:
    """Places between pairs of splats, and a few that stand back from them all."""
    pairs = points[np.arange(2 * count) * (len(points) // (2 * count) or 1) % len(points)].reshape(
        2, count, 3
    )
    jolts = heading(np.arange(count) * 2.4, 0.3) * np.resize([0.05, 0.15, 0.4], count)[:, None]
    rings = [radius * heading(np.arange(6) * math.tau / 6 + radius, 0.25) for radius in (1.3, 2.5)]
    return np.vstack([pairs.mean(axis=0) + jolts, *rings])
