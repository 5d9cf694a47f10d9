"""The picture that we promise, in float64 NumPy: every splat is tried on every pixel, front to back.

There are no tiles, no bounds and no early stop, and Jacobians are taken numerically from the lens, so this
shares no shortcut with the shaders.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from splatrender.model.transform import Transform

PAIRS_AT_ONCE = 100_000  # splat-pixel pairs; bounds memory and changes no result


@dataclass
class Picture:
    pixels: np.ndarray  # (H, W, 3), or (H, W, 4) with straight alpha
    depth: np.ndarray  # (H, W)
    weight: np.ndarray  # (H, W) the sum of every splat's alpha times the transmittance in front of it
    transmittance: np.ndarray  # (H, W) what is left behind the last splat
    median_depth: np.ndarray
    normals: np.ndarray  # (H, W, 3) weighted sums, not yet at length 1
    mattes: np.ndarray  # (H, W, instances)
    features: np.ndarray  # (H, W, F)


@dataclass
class Splats:
    """What a camera sees of each splat."""

    points: np.ndarray  # (N, 3) centres in the camera's frame
    axes: np.ndarray  # (N, 3, 3) columns of one standard deviation, in the camera's frame
    depths: np.ndarray  # (N,)
    covariances: np.ndarray  # (N, 2, 2) in square pixels
    opacities: np.ndarray  # (N,)
    values: np.ndarray  # (N, V) normal, matte, features and colour

    def __getitem__(self, rows):
        return Splats(*(column[rows] for column in vars(self).values()))


def render(drawable, camera, time=0.0, background=(0, 0, 0), holdout=None, poses=None):
    """The picture on a background colour, or on nothing where that is None."""
    instances = drawable.instances(time, poses=poses)
    scene, mattes = instances[0].scene, np.eye(len(instances))
    seen = [
        vars(project(each, camera, matte)).values() for each, matte in zip(instances, mattes, strict=True)
    ]
    splats = Splats(*map(np.concatenate, zip(*seen, strict=True)))
    splats = splats[np.argsort(splats.depths.astype(np.float32), kind="stable")]
    sums, median, transmittance = blend(splats, camera, KERNELS[scene.kernel], holdout)
    edges = np.cumsum([1, 1, 3, len(instances), 0 if scene.features is None else scene.features.shape[1]])
    weight, depth, normals, mattes, features, channels = np.split(sums, edges, axis=1)

    coverage = 1 - transmittance
    colour = channels if scene.decoder is None else decode(scene.decoder, channels, camera)
    if background is not None:
        colour = colour + transmittance * (linear if scene.linear else np.array)(np.array(background))
    elif scene.decoder is None:
        colour = ratio(colour, coverage)
    pixels = encoded(colour.clip(0, 1)) if scene.linear else colour.clip(0, 1)
    shape = camera.size[::-1]
    return Picture(
        (pixels if background is not None else np.hstack([pixels, coverage])).reshape(*shape, -1),
        *(plane.reshape(shape) for plane in (ratio(depth, weight), weight, transmittance, median)),
        *(planes.reshape(*shape, planes.shape[1]) for planes in (normals, mattes, features)),
    )


def linear(encoded):
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def encoded(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def ratio(top, bottom):
    """top / bottom, and 0 where bottom is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)


def lengths(vectors):
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def unit(vectors):
    return ratio(vectors, lengths(vectors))


# The splats at one time


def evaluate(scene, time):
    """Each splat's centre, rotation matrix, opacity and colour at `time`."""
    means, rotations, opacities, colours = (
        values.astype(float) for values in (scene.means, scene.rotations, scene.opacities, scene.colours)
    )
    if motion := scene.motion:
        dt = time - motion.peak_times.astype(float)[:, None]
        means += motion.paths[:, 0] * dt + motion.paths[:, 1] * dt**2 + motion.paths[:, 2] * dt**3
        rotations += motion.spins * dt
        with np.errstate(all="ignore"):  # a splat with no lifetime shows only at its peak
            opacities *= np.where(dt[:, 0] == 0, 1, np.exp(-((dt[:, 0] / motion.lifetimes) ** 2)))
        colours[:, 6:] *= dt
    return means, rotation_matrices(rotations), opacities, colours


def rotation_matrices(quaternions):
    w, x, y, z = unit(quaternions).T
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), 2, 0)


def harmonics(directions):
    """The real spherical harmonics 1 to 15, (N, 15), with the signs that 3DGS uses."""
    x, y, z = directions.T
    terms = [  # pi times the square of the normalising constant, and the polynomial
        (3 / 4, -y),
        (3 / 4, z),
        (3 / 4, -x),
        (15 / 4, x * y),
        (15 / 4, -y * z),
        (5 / 16, 2 * z * z - x * x - y * y),
        (15 / 4, -x * z),
        (15 / 16, x * x - y * y),
        (35 / 32, -y * (3 * x * x - y * y)),
        (105 / 4, x * y * z),
        (21 / 32, -y * (4 * z * z - x * x - y * y)),
        (7 / 16, z * (2 * z * z - 3 * x * x - 3 * y * y)),
        (21 / 32, -x * (4 * z * z - x * x - y * y)),
        (105 / 16, z * (x * x - y * y)),
        (35 / 32, -x * (x * x - 3 * y * y)),
    ]
    return np.stack([np.sqrt(square / np.pi) * polynomial for square, polynomial in terms], axis=1)


# Lenses. Points and rays are in the camera's frame.


def distorted(camera, slopes):
    """OpenCV's model, (N, 2). It takes complex numbers too, whose imaginary parts give its derivatives."""
    a, b = slopes.T
    k1, k2, k3, k4, k5, k6 = np.pad(camera.radial, (0, 6 - len(camera.radial)))
    p1, p2 = camera.tangential
    r2 = a * a + b * b
    gain = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    u = a * gain + 2 * p1 * a * b + p2 * (r2 + 2 * a * a)
    return np.stack([u, b * gain + 2 * p2 * a * b + p1 * (r2 + 2 * b * b)], axis=1)


def derivatives(camera, slopes):
    return np.stack([distorted(camera, slopes + 1e-30j * e).imag * 1e30 for e in np.eye(2)], axis=2)


@lru_cache(maxsize=1)
def limit(camera):
    """The slope at which the polynomial stops rising, or reaches 1.3 times as far as the image's corner."""
    corner = np.maximum(camera.principal, np.subtract(camera.size, camera.principal)) / camera.focal
    radii = np.linspace(0, 6 * np.hypot(*corner), 20_000)
    bent = distorted(replace(camera, tangential=(0, 0)), np.outer(radii, (1, 0)))[:, 0]
    ends = (np.diff(bent) < 0.05 * radii[1]) | (bent[1:] > 1.3 * np.hypot(*corner))
    return radii[np.append(ends, True).argmax()]


def held(camera, slopes):
    return slopes * np.minimum(1, limit(camera) / np.maximum(lengths(slopes), 1e-300))


def continued(camera, slopes):
    """The distortion, which goes on in a straight line from where it is `held`."""
    inner = held(camera, slopes)
    return distorted(camera, inner) + (derivatives(camera, inner) @ (slopes - inner)[:, :, None])[:, :, 0]


def bent(camera, angles):
    return angles * (1 + sum(k * angles ** (2 * power) for power, k in enumerate(camera.radial, 1)))


def decentred(camera, points):
    """A fisheye's tangential and thin-prism terms, which act on the point that its radial ones give."""
    r2 = np.sum(points**2, axis=1, keepdims=True)
    s1, s2, s3, s4 = camera.prism
    return distorted(replace(camera, radial=()), points) + r2 * (s1, s3) + r2**2 * (s2, s4)


def to_pixels(camera, points):
    """Where points land in the picture, (N, 2)."""
    x, y, z = points.T
    match camera.projection:
        case "perspective":
            u, v = continued(camera, points[:, :2] / points[:, 2:]).T
        case "orthographic":
            u, v = x, y
        case "fisheye":
            u, v = decentred(camera, bent(camera, off_axis(points))[:, None] * unit(points[:, :2])).T
        case "equirectangular":
            u, v = np.arctan2(x, z), np.arcsin(y / lengths(points)[:, 0])
    return np.stack([u, v], axis=1) * camera.focal + camera.principal


def off_axis(points):
    return np.arctan2(np.hypot(points[:, 0], points[:, 1]), points[:, 2])


def pixel_centres(camera):
    """(H * W, 2), row by row."""
    rows, columns = np.indices(camera.size[::-1]).reshape(2, -1)
    return np.stack([columns, rows], axis=1) + 0.5


@lru_cache(maxsize=1)
def rays(camera):
    """Each pixel's ray: its origin, and its unit direction."""
    points = (pixel_centres(camera) - camera.principal) / camera.focal
    origins, (u, v) = np.zeros((len(points), 3)), points.T
    match camera.projection:
        case "perspective":
            slopes = points
            for _ in range(60):
                slopes = slopes + 0.7 * (points - distorted(camera, slopes))
            directions = *slopes.T, np.ones_like(u)
        case "orthographic":
            origins[:, :2], directions = points, (0 * u, 0 * v, np.ones_like(u))
        case "fisheye":
            table = np.linspace(0, np.pi, 100_000)
            centred = points
            for _ in range(60):
                centred = centred + 0.7 * (points - decentred(camera, centred))
            angle = np.interp(lengths(centred)[:, 0], bent(camera, table), table)
            directions = *(unit(centred).T * np.sin(angle)), np.cos(angle)
        case "equirectangular":
            directions = np.cos(v) * np.sin(u), np.sin(v), np.cos(v) * np.cos(u)
    return origins, unit(np.stack(directions, axis=1))


def tangent_axes(camera, points):
    """East and south at each point's direction, as (N, 2, 3) rows in pixels per radian."""
    longitude = np.arctan2(points[:, 0], points[:, 2])
    east = np.stack([np.cos(longitude), 0 * longitude, -np.sin(longitude)], axis=1)
    return np.stack([camera.focal[0] * east, camera.focal[1] * np.cross(unit(points), east)], axis=1)


def jacobians(camera, points):
    """Pixels moved per scene unit moved, (N, 2, 3)."""
    if camera.projection == "equirectangular":
        return tangent_axes(camera, points) / lengths(points)[:, None]
    if camera.projection == "perspective":  # taken no further out than 15% of the picture beyond its edge
        low, high = (
            (edge * np.array(camera.size) - camera.principal) / camera.focal for edge in (-0.15, 1.15)
        )
        slopes = points[:, :2] / points[:, 2:]
        landed = continued(camera, slopes)
        slopes = slopes * np.where(landed == 0, 1, ratio(landed.clip(low, high), landed))
        by_point = np.concatenate(
            [np.broadcast_to(np.eye(2), (len(slopes), 2, 2)), -slopes[:, :, None]], axis=2
        )
        return (
            np.diag(camera.focal) @ derivatives(camera, held(camera, slopes)) @ by_point / points[:, 2:, None]
        )
    step = 1e-5 * lengths(points)
    changes = [to_pixels(camera, points + step * e) - to_pixels(camera, points - step * e) for e in np.eye(3)]
    return np.stack(changes, axis=2) / (2 * step[:, None])


# The stages


def lands_near_image(camera, points):
    in_front = (points[:, 2] > 0) | (camera.projection in ("fisheye", "equirectangular"))
    return in_front & (abs(to_pixels(camera, points) / camera.size - 0.5) <= 0.6).all(axis=1)


def project(instance, camera, matte):
    scene, placed = instance.scene, instance.transform or Transform()
    means, turns, opacities, colours = evaluate(scene, instance.time)
    means, turns, opacities = placed.apply(means), placed.matrix @ turns, opacities * instance.opacity
    if scene.sh is not None:
        basis = harmonics(unit(means - camera.position) @ placed.matrix)[:, : scene.sh.shape[1]]
        colours += np.einsum("nk,nkc->nc", basis, scene.sh.astype(float))
    if scene.clamp_colours:
        colours = np.maximum(colours, 0)

    shortest = np.full(len(scene), 2) if scene.kernel == "2dgs" else scene.scales.argmin(axis=1)
    normals = turns[np.arange(len(scene)), :, shortest]
    sight = camera.world_from_camera[:, 2] if camera.projection == "orthographic" else means - camera.position
    normals = normals * np.where((normals * sight).sum(axis=1, keepdims=True) > 0, -1, 1)
    features = [] if scene.features is None else [scene.features]
    values = np.hstack([normals, np.tile(matte, (len(scene), 1)), *features, colours])

    points = (means - camera.position) @ camera.world_from_camera
    axes = camera.world_from_camera.T @ turns * (placed.scale * scene.scales.astype(float))[:, None, :]
    depths = lengths(points)[:, 0] if camera.projection in ("fisheye", "equirectangular") else points[:, 2]
    seen = (depths > camera.near) & (off_axis(points) <= (3.0 if camera.projection == "fisheye" else 4))
    points, axes, opacities = points[seen], axes[seen], opacities[seen]

    spread = jacobians(camera, points) @ axes
    sharp = spread @ spread.mT
    filtered = sharp + scene.low_pass * np.eye(2)
    kept = np.linalg.det(filtered) > 0
    compensation = np.sqrt(np.maximum(0.000025, ratio(np.linalg.det(sharp), np.linalg.det(filtered))))
    if scene.kernel == "3dgut":  # gsplat's two culls
        kept &= opacities * compensation >= 1 / 255
        steps = np.sqrt(0.03) * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
        kept &= np.any([lands_near_image(camera, points + axes @ step) for step in steps], axis=0)
    elif scene.antialias and scene.kernel == "3dgs":
        opacities = opacities * compensation
    return Splats(points, axes, depths[seen], filtered, opacities, values[seen])[kept]


# The kernels. Each gives every splat's squared distance from every pixel in standard deviations, (N, H * W).


def on_the_screen(splats, camera):
    if camera.projection == "equirectangular":  # each splat lies in the plane that touches the sphere at it
        directions = rays(camera)[1].T
        along = unit(splats.points) @ directions
        offsets = ratio(tangent_axes(camera, splats.points) @ directions, along[:, None])
    else:
        offsets, along = pixel_centres(camera).T - to_pixels(camera, splats.points)[:, :, None], 1
    return np.where(along > 0, (offsets * (np.linalg.inv(splats.covariances) @ offsets)).sum(axis=1), np.inf)


def on_the_disc(splats, camera):
    origins, directions = rays(camera)
    u, v, centres = splats.axes[:, :, 0], splats.axes[:, :, 1], splats.points
    normals = np.cross(u, v)
    distances = ratio((normals * centres).sum(axis=1)[:, None] - normals @ origins.T, normals @ directions.T)
    hits = origins.T + distances[:, None] * directions.T - centres[:, :, None]
    squared = ((np.linalg.pinv(splats.axes[:, :, :2]) @ hits) ** 2).sum(axis=1)
    if camera.projection == "perspective":  # the filter sits on the middle of the one-sigma outline
        middles = centres - (u * u[:, 2:] + v * v[:, 2:]) / centres[:, 2:]
        centres = np.where(middles[:, 2:] > 0, middles, centres)
    if camera.projection == "equirectangular":
        offsets = (directions.T - unit(centres)[:, :, None]) * camera.focal[1]
    else:
        offsets = pixel_centres(camera).T - to_pixels(camera, centres)[:, :, None]
    ahead = (distances > 0) | (camera.projection == "orthographic")  # whose rays have no start
    return np.minimum(np.where(ahead, squared, np.inf), 2 * (offsets**2).sum(axis=1))


def along_the_ray(splats, camera):
    origins, directions = rays(camera)
    whitening = np.linalg.inv(splats.axes)
    starts, steps = whitening @ (origins.T - splats.points[:, :, None]), whitening @ directions.T
    peaks = -(starts * steps).sum(axis=1) / (steps**2).sum(axis=1)
    squared = ((starts + peaks[:, None] * steps) ** 2).sum(axis=1)
    return np.where((peaks > 0) | (camera.projection == "orthographic"), squared, np.inf)


KERNELS = {"3dgs": on_the_screen, "2dgs": on_the_disc, "3dgut": along_the_ray}


def blend(splats, camera, kernel, holdout):
    """Per pixel: the weighted sums of 1, of depth and of the values; the median depth; the light left."""
    values = np.column_stack([np.ones_like(splats.depths), splats.depths, splats.values])
    pixel_count = camera.size[0] * camera.size[1]
    limits = np.inf if holdout is None else np.where(holdout > 0, holdout, np.inf).ravel()
    sums, transmittance = np.zeros((pixel_count, values.shape[1])), np.ones(pixel_count)
    median, step = np.zeros(pixel_count), max(16, PAIRS_AT_ONCE // pixel_count)
    for start in range(0, len(values), step):
        some = splats[start : start + step]
        alpha = np.minimum(0.99, some.opacities[:, None] * np.exp(-0.5 * kernel(some, camera)))
        alpha = np.where((alpha >= 1 / 255) & (some.depths[:, None] <= limits), alpha, 0)
        in_front = np.cumprod(np.vstack([transmittance, 1 - alpha]), axis=0)
        sums += (alpha * in_front[:-1]).T @ values[start : start + step]
        median += some.depths @ ((in_front[:-1] > 0.5) & (in_front[1:] <= 0.5))
        transmittance = in_front[-1]
    return sums, median, transmittance[:, None]


def decode(decoder, features, camera):
    """STG Full's network, from the nine blended channels of each pixel to its colour."""
    directions = rays(camera)[1] @ camera.world_from_camera.T
    inputs = np.hstack([features[:, 3:], np.broadcast_to(camera.position, directions.shape), directions])
    y = features[:, :3] + np.maximum(0, inputs @ decoder.hidden_weights.T) @ decoder.output_weights.T
    return {"sandwich": 1 / (1 + np.exp(-y)), "sandwichnoact": y.clip(0, 1), "sandwichnoactss": y}[
        decoder.form
    ]
