"""Look at a scene from all round it: whether it is an object, where its front is, and how high to stand."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splatrender.cameras.framing.choice import Choice, heading, sector_counts
from splatrender.cameras.framing.proxy import Picture, Proxy
from splatrender.cameras.framing.selection import quantiles
from splatrender.cameras.framing.survey import Survey, Z
from splatrender.model.camera import Camera
from splatrender.model.pose import axes_along

SIDE = 40  # pixels
AZIMUTHS = 8
ELEVATIONS = (15, 27, 40, 52)
RELIEF_SWEEP = 16.0
RELIEF_SLOPE = math.tan(math.radians(15))


@dataclass(frozen=True, eq=False)
class Side:
    """The scene as it looks from far off in one direction."""

    proxy: Proxy
    radius: float
    azimuth: float  # radians
    elevation: float

    @cached_property
    def axes(self) -> np.ndarray:
        return axes_along(heading(self.azimuth, -self.elevation), Z)

    @cached_property
    def picture(self) -> Picture:
        return self.proxy.picture(self.axes, self.radius, SIDE)

    @cached_property
    def depths(self) -> np.ndarray:
        return self.proxy.along(self.axes[:, 2]) / self.radius

    @cached_property
    def log_size(self) -> float:
        return self.picture.overall(self.proxy.log_sizes)

    @cached_property
    def log_count(self) -> float:
        """Of the splats that show."""
        return math.log((self.picture.light * self.proxy.counts[self.picture.points]).sum() + 1e-9)

    @cached_property
    def salience(self) -> np.ndarray:
        """For each pixel, how many splats it shows. The ground that a thing stands on counts for little."""
        points, heights = self.picture.points, self.proxy.positions[2]
        low, high = quantiles(heights[:4096], [0.05, 0.99])
        raised = ((heights[points] - low) / (0.4 * (high - low) + 1e-9)).clip(0.03, 1)
        return self.picture.total(self.picture.light * self.proxy.counts[points] * raised**2)

    @cached_property
    def _light(self) -> tuple[np.ndarray, float, float]:
        """The picture in grey, and the logarithms of its mean and its standard deviation."""
        grey, weights = self.picture.mean(self.proxy.brightness), self.picture.coverage**2 + 1e-12
        mean = np.average(grey, weights=weights)
        deviation = math.sqrt(np.average((grey - mean) ** 2, weights=weights))
        return grey * self.picture.coverage, math.log(mean + 0.01), math.log(deviation + 0.01)

    def pixels(self, offsets: np.ndarray) -> np.ndarray:
        """The column or row at each of these offsets from the middle of the picture."""
        return ((offsets / self.radius + 1) * (SIDE / 2)).astype(int).clip(0, SIDE - 1)

    def frontness(self) -> float:
        """The log odds that this is the front: detailed, lit, varied, symmetric, and open to the eye."""
        grey, light, contrast = self._light
        columns = self.picture.coverage.sum(axis=0) + 1e-9
        grey = np.roll(grey, round((SIDE - 1) / 2 - np.average(range(SIDE), weights=columns)), axis=1)
        symmetry = -math.log(abs(grey - grey[:, ::-1]).sum() / (grey.sum() + 1e-9) + 0.1)
        detail, depth = math.log(self.salience.sum() + 1e-9), self.picture.overall(self.depths)
        return 2.5 * detail + 5 * light + 2.5 * contrast + 1.7 * symmetry + 4 * depth

    def detail(self) -> float:
        return self.log_count + self._light[2]


class Outside:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._proxy = survey.proxy.within(1.3 * survey.radius)
        self._ring = [self._side(math.tau * i / AZIMUTHS, ELEVATIONS[0]) for i in range(AZIMUTHS)]

    def _side(self, azimuth: float, elevation_degrees: float) -> Side:
        return Side(self._proxy, self._survey.radius, azimuth, math.radians(elevation_degrees))

    @cached_property
    def _front(self) -> Side:
        # Where the sides are alike, the file's own front wins, then its back, then its other axes.
        habits = [0.8, 0, 0.3, 0, 0.5, 0, 0.3, 0]
        odds = np.add(habits, [side.frontness() for side in self._ring])
        # Sides nearby that are nearly as good draw the view toward them, so that a tie causes no jump.
        sides = np.exp(1j * np.array([side.azimuth for side in self._ring]))
        best = sides[odds.argmax()]
        for _ in range(3):
            best = np.sign(sides @ np.exp(2.5 * (odds - odds.max()) + 3 * (sides / best).real))
        return self._side(math.radians(15 * round(np.angle(best, deg=True) / 15)), ELEVATIONS[0])

    def fringe(self) -> float:
        """How coarse and ragged its upper half looks. An object's is as fine as the rest, and crisp."""
        usual = self._proxy.mean_log_size(self._proxy.counts, self._survey.radius / 500)
        sizes = [side.picture.mean(self._proxy.log_sizes)[: SIDE // 2] for side in self._ring]
        coverage = np.array([side.picture.coverage[: SIDE // 2] for side in self._ring])
        ragged = np.sum((coverage > 0.1) & (coverage < 0.8)) / (np.sum(coverage > 0.1) + 1)
        return math.exp(np.average(sizes, weights=coverage + 1e-12) - usual) * float(1 + 3 * ragged)

    def hidden_share(self) -> float:
        """The share of the splats that lie well behind the surface, from every side and from above."""
        some = self._proxy[:2048]
        hidden = np.ones(len(some), bool)
        for side in [*self._ring, self._side(0, 90)]:
            pixels = side.pixels(some.along(side.axes[:, 1])), side.pixels(some.along(side.axes[:, 0]))
            hidden &= side.depths[: len(some)] > side.picture.mean(side.depths)[pixels] + 0.1
            hidden &= side.picture.coverage[pixels] > 0.7
        return float(some.counts[hidden].sum() / (some.counts.sum() + 1e-9))

    def relief(self) -> Choice | None:
        """An upright sheet with straight edges, such as one made from a photograph, fills the picture."""
        widest = max(self._ring, key=lambda side: side.picture.coverage.sum()).azimuth
        back, face = sorted((self._side(widest + half, 0) for half in (0, math.pi)), key=Side.detail)
        local = self._survey.points @ face.axes
        low, high = quantiles(local, [0.03, 0.97])
        (left, top), (right, bottom) = face.pixels(np.array([low, high])[:, :2] + face.radius / SIDE)
        if min(right - left, bottom - top) < SIDE / 4:
            return None
        coverage = face.picture.coverage[top:bottom, left:right]
        thickness = -face.picture.mean(face.depths) - back.picture.mean(back.depths)[:, ::-1]
        edges = min(coverage[[0, -1]].mean(), coverage[:, [0, -1]].mean())
        if edges < 0.7 or quantiles(thickness[top:bottom, left:right].ravel(), 0.5) > 0.1:
            return None
        distance = (high - low)[1] / 2 / RELIEF_SLOPE
        slopes = (high - low)[:2] / 2 / distance
        target = face.axes @ np.r_[(low + high)[:2] / 2, quantiles(local[:, 2], 0.5)]
        eye, to_world = target - distance * face.axes[:, 2], self._survey.to_world
        return Choice(to_world(eye), to_world(target), RELIEF_SWEEP, slopes=tuple(slopes), cropped=True)

    def whole(self) -> Choice:
        """From the front, and from as high as shows the most."""
        heights = [self._front, *(self._side(self._front.azimuth, each) for each in ELEVATIONS[1:])]
        # From above, a tall thing is foreshortened and hides its own face.
        tallness = np.ptp(quantiles(self._survey.points[:, 2], [0.005, 0.995])) / (2 * self._survey.radius)
        odds = [side.log_count for side in heights] - (0.2 + 2 * min(tallness, 0.5)) * np.radians(ELEVATIONS)
        elevation = 3 * round(np.average(ELEVATIONS, weights=np.exp(20 * (odds - odds.max()))) / 3)
        forward = self._survey.axes @ self._side(self._front.azimuth, elevation).axes[:, 2]
        body = self._survey.subject.body[~self.surroundings]
        eye = body.middle - body.spread * forward
        return Choice(eye, body.middle, self._sweep(), body)

    @cached_property
    def surroundings(self) -> np.ndarray:
        """Which of the body's splats are ground that thins out far from the middle, on all sides."""
        body, (x, y, _) = self._survey.subject.body, self._survey.points.T
        reach = np.hypot(x, y)
        most = body.quantile(reach, 0.8) + 1e-9
        far = reach > 1.2 * most
        all_round = np.count_nonzero(sector_counts(x[far], y[far]) > far.sum() / 40) >= 6
        return far & (all_round and body.quantile(reach, 0.99) > 1.9 * most)

    def _sweep(self) -> float:
        """All the way round, unless some side is far coarser than the front."""
        coarse = [side for side in self._ring if side.log_size > self._front.log_size + math.log(3)]
        turns = [abs(math.remainder(side.azimuth - self._front.azimuth, math.tau)) for side in coarse]
        return float(min(round(math.degrees(min(turns))), 90)) if turns else 360.0


def finest_detail(survey: Survey, camera: Camera, within: float) -> np.ndarray:
    """The point whose surroundings show the most small and varied splats, `within` a share of the picture."""
    x, y, z = camera.world_from_camera[:, 2] @ survey.axes
    proxy = survey.proxy.within(1.3 * survey.radius)
    side = Side(proxy, survey.radius, math.atan2(y, x), -math.asin(min(max(z, -1), 1)))
    picture = side.picture
    variety = np.sqrt(np.maximum(picture.mean(proxy.brightness**2) - picture.mean(proxy.brightness) ** 2, 0))
    detail = np.sqrt(side.salience) * (variety + 0.01) * picture.coverage
    steps = (np.arange(SIDE) + 0.5) * 2 / SIDE - 1
    blur = np.exp(-(((steps - steps[:, None]) / 0.2) ** 2))
    depths = (blur @ (detail * picture.mean(side.depths)) @ blur) / (blur @ detail @ blur + 1e-30)
    local = np.stack([*np.meshgrid(steps, steps), (depths * 32).round() / 32], axis=-1).reshape(-1, 3)
    points = survey.to_world(survey.radius * local @ side.axes.T)
    seen = (points - camera.position) @ camera.world_from_camera
    shown = (abs(seen[:, :2]) * camera.focal < seen[:, 2:] * camera.size * within / 2).all(axis=1)
    scores = (blur @ detail @ blur).ravel() * shown
    middle = camera.position + camera.world_from_camera[:, 2] * (camera.focus or 1)
    return points[scores.argmax()] if scores.any() else middle
