"""Paint demo.ply, a cherry tree on a floating island: python -m splatrender.scenes.make_demo

Colours are linear until the end, when the light is baked in. +y is up, and the lawn is near y = 0.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from splatrender.scenes.strokes import daylight, looped, strokes, swaying, unit, write

rng = np.random.default_rng(7)
UP = np.array([0.0, 1.0, 0.0])
WIND = np.array([0.9, 0.0, 0.4])
SUN = unit(np.array([-0.6, 0.7, 0.4]))
TREE = np.array([-0.32, 0.0, -0.22])
GATE = np.array([0.78, 0.0, -0.12])
POND = np.array([0.05, 0.0, 0.48])
OUTFALL = 1.15  # the bearing at which the stream leaves the island


def mix(a: ArrayLike, b: ArrayLike, share: ArrayLike) -> np.ndarray:
    return np.asarray(a) + np.subtract(b, a) * np.clip(share, 0, 1)[..., None]


def outward(bearing: ArrayLike) -> np.ndarray:
    return np.stack([np.cos(bearing), np.zeros_like(bearing), np.sin(bearing)], axis=-1)


def anywhere(count: int) -> np.ndarray:
    return unit(rng.normal(size=(count, 3)))


def patches(points: np.ndarray, frequency: float) -> np.ndarray:
    """Smooth noise from about 0 to 1."""
    return 0.5 + np.sin(points @ anywhere(8).T * frequency + rng.uniform(0, 7, 8)).sum(axis=1) / 7


# The lie of the land


def shore(bearing: ArrayLike) -> np.ndarray:
    return 1.25 + 0.07 * np.sin(np.multiply(bearing, 3) + 1) + 0.04 * np.sin(np.multiply(bearing, 5))


def inland(points: np.ndarray) -> np.ndarray:
    """1 at the island's centre, 0 at its edge."""
    return 1 - np.hypot(points[:, 0], points[:, 2]) / shore(np.arctan2(points[:, 2], points[:, 0]))


LIP = shore(OUTFALL) * outward(OUTFALL)


def bank(points: np.ndarray) -> np.ndarray:
    """The distance to the pond or its stream; negative in the water."""
    flat = points * (1, 0, 1)
    stream = mix(POND, LIP, (flat - POND) @ (LIP - POND) / np.sum((LIP - POND) ** 2))
    pond = np.linalg.norm((flat - POND) * (0.7, 0, 1), axis=1) - 0.33
    return np.minimum(pond, np.linalg.norm(flat - stream, axis=1) - 0.15)


def grounded(points: np.ndarray) -> np.ndarray:
    flat = points * (1, 0, 1)
    knoll = 0.2 * np.exp(-np.sum((flat - TREE) ** 2, axis=1) / 0.35)
    height = (0.03 + knoll) * np.tanh(bank(flat).clip(0) / 0.2) * np.tanh(inland(flat) * 8)
    return flat + height[:, None] * UP


def scatter(count: int) -> np.ndarray:
    """Evenly spread points on the ground, set out like a sunflower's seeds."""
    seeds = np.arange(count) + 0.5
    bearings = seeds * np.pi * (3 - np.sqrt(5))
    return grounded(outward(bearings) * (shore(bearings) * np.sqrt(seeds / count))[:, None])


# Shapes


def curve(*controls: ArrayLike, steps: int) -> np.ndarray:
    """Points along a Bezier curve."""
    points = np.array(controls, float)[:, None]
    while len(points) > 1:
        points = mix(points[:-1], points[1:], np.linspace(0, 1, steps))
    return points[0]


def tube(spine: np.ndarray, radii: ArrayLike, colour: ArrayLike, grain: float = 0.012) -> np.ndarray:
    """Rings of strokes, each about `grain` wide, that run along a curve."""
    rings = []
    radii = np.broadcast_to(radii, len(spine))
    for point, (step, radius) in enumerate(zip(np.gradient(spine, axis=0), radii, strict=True)):
        count = max(3, round(3.6 * radius / grain))
        angles = (np.arange(count)[:, None] + point / 2) * 2 * np.pi / count
        side = unit(np.cross(step, (0.3, 0.1, 1)))
        normals = np.cos(angles) * side + np.sin(angles) * np.cross(unit(step), side)
        size = (0.65 * np.linalg.norm(step), min(grain, 0.7 * radius), 0.2 * min(grain, radius))
        rings.append(
            strokes(spine[point] + radius * normals, along=step, normal=normals, size=size, colour=colour)
        )
    return np.concatenate(rings)


def dome(
    centre: ArrayLike, radii: ArrayLike, count: int, colour: ArrayLike, lowest: float = -1
) -> np.ndarray:
    """An ellipsoid's skin, from the top down to `lowest` times its height."""
    heights = np.linspace(1, lowest, 2 * count + 1)[1::2, None]
    around = outward(np.arange(count) * np.pi * (3 - np.sqrt(5)))
    sphere = around * np.sqrt(1 - heights**2) + heights * UP
    width = 1.5 * np.asarray(radii).mean() * np.sqrt((1 - lowest) / count)
    size = (width, width, width / 8)
    return strokes(
        centre + sphere * radii, along=np.cross(around, UP), normal=sphere / radii, size=size, colour=colour
    )


# Things that stand still, or sway


def cliffs() -> Iterator[np.ndarray]:
    """Hexagonal basalt columns, longest at the centre. Only the faces that show are painted."""
    pitch, rise = 0.18, 0.058
    sides = outward(np.arange(6) * np.pi / 3)
    centres = np.mgrid[-10:11, -10:11].reshape(2, -1).T @ sides[:2] * pitch
    centres = centres[inland(centres) > 0.045]
    drops = 0.06 + 1.3 * inland(centres) ** 0.9 + rng.uniform(0, 0.2, len(centres))
    for centre, drop in zip(centres, drops, strict=True):
        stone = mix((0.1, 0.095, 0.14), (0.36, 0.25, 0.18), rng.random())
        yield strokes(centre - (drop - 0.02) * UP, normal=-UP, size=(0.04, 0.04, 0.004), colour=stone / 2)
        for side in sides:
            hidden = drops[np.linalg.norm(centres - centre - side * pitch, axis=1) < 0.01].sum()
            depths = np.arange(drop - 0.03, max(0.04, hidden - 0.05), -rise)
            across = np.cross(side, UP) * np.array([[-0.2], [0], [0.2]]) * pitch
            points = (centre + side * pitch / 2 + across - depths[:, None, None] * UP).reshape(-1, 3)
            colour = mix(stone, (0.1, 0.16, 0.04), 1.1 + points[:, 1] * 6) * rng.uniform(
                0.85, 1.15, (len(points), 1)
            )
            size = np.tile(
                [(0.037, 0.011, 0.002), (0.037, 0.022, 0.002), (0.037, 0.011, 0.002)], (len(depths), 1)
            )
            yield strokes(points, along=UP, normal=side, size=size, colour=colour)


def lawn() -> Iterator[np.ndarray]:
    dark, light = (0.025, 0.12, 0.035), (0.2, 0.36, 0.05)
    turf = scatter(1100)
    turf = turf[(bank(turf) > 0.02) & (inland(turf) > 0.025)]
    yield strokes(turf, size=(0.043, 0.043, 0.008), colour=mix(dark, light, patches(turf, 4) - 0.15))

    roots = grounded(scatter(2500) + rng.normal(0, 0.012, (2500, 3)))
    roots = roots[bank(roots) > 0.04]
    lean = UP + 0.35 * anywhere(len(roots))
    size = np.outer(rng.uniform(0.6, 1.3, len(roots)), (0.018, 0.0035, 0.0035))
    colour = mix(dark, light, patches(roots, 5) + rng.uniform(-0.3, 0.3, len(roots)))
    path = swaying(np.outer(patches(roots, 3), 0.008 * WIND))
    yield strokes(roots + 0.025 * lean, along=lean, normal=UP + SUN, size=size, colour=colour, path=path)

    fallen = grounded(TREE + rng.normal(0, 0.45, (330, 3)))
    fallen = fallen[inland(fallen) > 0.05]
    yield strokes(fallen + 0.035 * UP, size=(0.009, 0.007, 0.004), colour=(1, 0.55, 0.65))

    for bearing in np.linspace(OUTFALL + 0.16, OUTFALL + 2 * np.pi - 0.16, 110):  # ivy over the edge
        drops = np.arange(0, 0.05 + 0.4 * rng.random() ** 4, 0.014)
        leaves = shore(bearing) * outward(bearing) - np.outer(drops, UP) + 0.018 * anywhere(len(drops))
        colour = mix(dark, light, rng.random(len(drops)))
        path = swaying(np.outer(drops, 0.05 * WIND))
        along, normal = anywhere(len(drops)) - UP, outward(bearing) + UP
        yield strokes(
            leaves, along=along, normal=normal, size=(0.015, 0.009, 0.006), colour=colour, path=path
        )


def stones() -> Iterator[np.ndarray]:
    spots = scatter(1500)
    spots = spots[(np.abs(bank(spots) - 0.02) < 0.025) & (inland(spots) > 0.02)]
    for spot in rng.permutation(spots)[:22]:
        radii = rng.uniform(0.035, 0.07) * np.array([1, 0.8, 1])
        yield dome(spot, radii, 36, mix((0.25, 0.24, 0.27), (0.5, 0.46, 0.42), rng.random()), lowest=0)


def gate() -> Iterator[np.ndarray]:
    red, black = (0.85, 0.06, 0.02), (0.07, 0.06, 0.08)
    span = outward(0.55)

    def beam(half: float, height: float, sag: float) -> np.ndarray:
        middle = GATE + height * UP
        return curve(middle - half * span, middle - sag * UP, middle + half * span, steps=24)

    for side in (-1, 1):
        foot = GATE + side * 0.2 * span
        yield tube(curve(foot, foot + 0.58 * UP - side * 0.025 * span, steps=18), 0.02, red, 0.008)
        yield tube(curve(foot, foot + 0.09 * UP, steps=6), 0.028, black, 0.01)
    yield tube(beam(0.27, 0.46, 0), 0.013, red, 0.008)
    yield tube(beam(0.3, 0.61, 0.06), 0.015, red, 0.008)
    yield tube(beam(0.35, 0.655, 0.09), 0.015, black, 0.008)
    yield tube(curve(GATE + 0.47 * UP, GATE + 0.57 * UP, steps=5), 0.013, red, 0.008)


def tree() -> tuple[np.ndarray, np.ndarray]:
    """The wood, and the blossom in clouds at the ends of its twigs."""
    bark = (0.13, 0.07, 0.05)
    trunk = TREE + curve((0, 0.12, 0), (-0.2, 0.45, 0), (0.25, 0.5, 0.08), (0.08, 0.95, 0), steps=22)
    wood = [tube(trunk, 0.05 + 0.07 * np.linspace(1, 0, 22) ** 2, bark)]
    for way in outward(np.arange(6) * 1.05):
        foot, toe = grounded(TREE + np.outer((0.14, 0.33), way))
        wood.append(
            tube(
                curve(trunk[3] + 0.05 * way, foot + 0.03 * UP, toe, steps=8), np.linspace(0.04, 0.01, 8), bark
            )
        )

    blossom = []
    boughs = [(0.1 + 1.05 * n, 0.78, 1.02 + 0.14 * (n % 2), 15 + n % 3) for n in range(6)]
    boughs += [(0.7 + 1.57 * n, 0.43, 1.38, 20) for n in range(4)] + [(0, 0.03, 1.56, 21)]
    for bearing, reach, height, fork in boughs:
        start, end = trunk[fork], TREE + reach * outward(bearing) * (1.15, 0, 1) + (0.08, height - 0.06, 0)
        bends = mix(start, end, [0.3, 0.65]) + 0.1 * anywhere(2)
        bough = curve(start, *bends, end, steps=12)
        wood.append(tube(bough, np.linspace(0.035, 0.01, 12), bark))
        for way in outward(bearing + np.arange(4) * 1.57 + rng.uniform(-0.4, 0.4, 4)):
            tip = end + rng.uniform(0.12, 0.22) * way + rng.uniform(-0.02, 0.12) * UP
            wood.append(tube(curve(bough[8], end, tip, steps=4), 0.006, bark))
            blossom.append(cloud(tip, rng.uniform(0.13, 0.19), (0.95, 0.22, 0.4), (1, 0.76, 0.8)))
    timber = np.concatenate(wood)
    timber["colour"] *= rng.uniform(0.5, 1.5, (len(timber), 1))
    return timber, np.concatenate(blossom)


def cloud(centre: np.ndarray, radius: float, deep: ArrayLike, pale: ArrayLike) -> np.ndarray:
    """Small flowers or leaves around a core of large, deeper ones."""
    count = round(6500 * radius**2)
    ways = unit(anywhere(count) + 0.25 * UP)
    core = np.arange(count) < count // 9
    depth = np.where(core, 0.55, rng.uniform(0.8, 1.12, count))
    points = centre + radius * depth[:, None] * ways * (1, 0.68, 1)
    size = np.outer(np.where(core, 0.03, rng.uniform(0.007, 0.012, count)), (1.2, 1, 0.6))
    paleness = rng.uniform(0, 0.25) + 0.35 * ways[:, 1] + np.where(core, 0, rng.uniform(0.1, 0.6, count))
    colour = mix(deep, pale, paleness)
    path = swaying(0.012 * (WIND + anywhere(1)) + 0.005 * anywhere(count))
    return strokes(
        points,
        along=anywhere(count),
        normal=ways + 0.4 * anywhere(count),
        size=size,
        colour=colour,
        path=path,
    )


def shrubs() -> Iterator[np.ndarray]:
    green, violet = ((0.01, 0.08, 0.03), (0.12, 0.34, 0.08)), ((0.06, 0.05, 0.3), (0.5, 0.4, 0.95))
    for bearing, radius, colours in (
        (2.75, 0.17, green),
        (2.52, 0.11, violet),
        (4.9, 0.16, green),
        (5.12, 0.11, violet),
    ):
        yield cloud(grounded(0.95 * outward([bearing]))[0] + 0.45 * radius * UP, radius, *colours)


# Things that shine or move, which take no shadow


def lantern(hook: np.ndarray) -> np.ndarray:
    paper = dome(hook, (0.04, 0.05, 0.04), 60, 0)
    paper["colour"] = mix((1, 0.72, 0.25), (1, 0.25, 0.03), np.abs(paper["at"][:, 1] - hook[1]) / 0.05)
    cord = strokes(
        hook + np.outer(np.arange(0.08, 0.25, 0.04), UP),
        along=UP,
        normal=WIND,
        size=(0.025, 0.0015, 0.0015),
        colour=0.15,
    )
    glow = strokes(hook, size=0.085, colour=(1.6, 0.6, 0.12), opacity=0.25)
    whole = np.concatenate([paper, cord, glow])
    whole["path"] = swaying(np.outer(hook[1] + 0.25 - whole["at"][:, 1], 0.06 * (WIND + anywhere(1))))
    return whole


def water() -> Iterator[np.ndarray]:
    surface = scatter(3200)
    surface = surface[bank(surface) < 0.02]
    colour = mix((0.12, 0.55, 0.6), (0.01, 0.17, 0.4), -bank(surface) / 0.25)
    yield strokes(surface, size=(0.028, 0.028, 0.003), colour=colour)

    glints = rng.choice(surface[bank(surface) < -0.04], 220) + 0.02 * UP
    flow = np.outer(0.1 + 1.2 * (1 - inland(glints)) ** 3, unit(LIP - POND))
    path = flow[:, None] * np.array([[1], [0], [0]])
    yield looped(
        strokes(
            glints,
            size=(0.022, 0.007, 0.001),
            colour=(0.7, 0.95, 1),
            opacity=0.7,
            peak=rng.random(220),
            life=0.07,
            path=path,
        )
    )


def falling(
    start: np.ndarray, speed: np.ndarray, pull: ArrayLike, ages: np.ndarray, **fields: ArrayLike
) -> np.ndarray:
    """Strokes thrown from `start`, each at its brightest at the given age, and lying along its flight."""
    age = ages[:, None]
    velocity = speed + age * pull
    made = strokes(start + age * (speed + velocity) / 2, along=velocity, peak=rng.random(len(ages)), **fields)
    made["path"][:, 0], made["path"][:, 1] = velocity, np.divide(pull, 2)
    return made


def waterfall() -> Iterator[np.ndarray]:
    count, way = 1900, outward(OUTFALL)
    ages = 0.42 * rng.random(count) ** 1.3
    start = LIP - 0.03 * way + np.outer(rng.uniform(-0.13, 0.13, count), np.cross(way, UP))
    speed = 0.55 * way + 0.06 * anywhere(count)
    size = np.column_stack([0.018 + 0.1 * ages, rng.uniform(0.003, 0.009, (count, 2))])
    colour = mix((0.08, 0.45, 0.7), (0.85, 0.97, 1), ages + rng.uniform(-0.3, 0.8, count))
    opacity, life = 0.95 - 1.8 * ages, 0.035 + 0.04 * ages
    yield looped(
        falling(
            start,
            speed,
            -8 * UP,
            ages,
            normal=np.cross(way, UP),
            size=size,
            colour=colour,
            opacity=opacity,
            life=life,
        )
    )

    mist = LIP + 0.2 * way - 0.7 * UP + rng.normal(0, 0.07, (50, 3))
    speed = 0.25 * anywhere(50)
    yield looped(
        falling(mist, speed, 0.3 * UP, np.zeros(50), size=0.06, colour=(0.6, 0.8, 1), opacity=0.03, life=0.17)
    )


def petals(blossom: np.ndarray) -> np.ndarray:
    count = 230
    start = rng.choice(blossom["at"][blossom["at"][:, 1] < 1.2], count)
    speed = 0.4 * WIND - 0.55 * UP + 0.12 * anywhere(count)
    colour = mix((1, 0.4, 0.55), (1, 0.8, 0.85), rng.random(count))
    made = falling(
        start,
        speed,
        0.25 * WIND,
        rng.uniform(0.2, 1.3, count),
        normal=anywhere(count),
        size=(0.011, 0.007, 0.002),
        colour=colour,
        life=0.17,
        spin=12 * anywhere(count),
    )
    eddy = 0.3 * anywhere(count)  # the first terms of a sine, for the flutter
    made["path"][:, 0] += eddy
    made["path"][:, 2] -= 6 * eddy
    return looped(made)


# Light


def lit(solid: np.ndarray, lamps: np.ndarray, scatters: np.ndarray) -> np.ndarray:
    """The strokes under sun, sky and lamps. `scatters` is how much each lets light through, as petals do."""
    sky = unit(dome(0, 1, 24, 0)["at"])
    suns = unit(SUN + 0.07 * anywhere(4))
    directions = np.vstack([suns, sky])
    sky_colours = mix((0.75, 0.5, 0.55), (0.5, 0.62, 0.95), sky[:, 1] + 0.5) * 4 / len(sky)
    colours = np.vstack([np.tile((1.35, 1.02, 0.65), (4, 1)) / 4, 0.6 * sky_colours])
    normals, through = unit(solid["normal"]), scatters[:, None]
    facing = (1 - through) * (normals @ directions.T).clip(0) + 0.3 * through
    light = 0.04 + (facing * daylight(solid, directions) ** (1.6 - 2 * through)) @ colours
    for lamp in lamps:
        offsets = lamp - solid["at"]
        towards = 0.3 + 0.7 * np.sum(unit(offsets) * normals, axis=1).clip(0)
        light += np.outer(towards * 0.07 / (0.03 + np.sum(offsets**2, axis=1)), (1, 0.5, 0.12))
    solid["colour"] *= light
    return solid


def paint() -> np.ndarray:
    wood, blossom = tree()
    lamps = TREE + outward(np.array([1.3, 2.7, 4.0, 5.4])) * 0.72 + np.outer((0.8, 0.74, 0.82, 0.78), UP)
    solid = np.concatenate([blossom, wood, *cliffs(), *lawn(), *stones(), *shrubs(), *gate()])
    solid = lit(solid, lamps, np.where(np.arange(len(solid)) < len(blossom), 0.5, 0.1))
    painted = np.concatenate([solid, *map(lantern, lamps), *water(), *waterfall(), petals(blossom)])
    painted["colour"] **= 1 / 2.2
    return painted


if __name__ == "__main__":
    write(Path(__file__).with_name("demo.ply"), paint())
