"""The picture that we promise, in float64 NumPy: every splat is tried on every pixel, front to back.

There are no tiles, no bounds and no early stop, and Jacobians are taken numerically from the lens, so this
shares no shortcut with the shaders.
"""

from dataclasses import dataclass

import numpy as np

PAIRS_AT_ONCE = 100_000  # splat-pixel pairs; bounds memory and changes no result


@dataclass
class Picture:
    pixels: np.ndarray  # (H, W, 3), or (H, W, 4) with straight alpha
    depth: np.ndarray  # (H, W)
    weight: np.ndarray  # (H, W) the sum of every splat's alpha times the transmittance in front of it
    transmittance: np.ndarray  # (H, W) what is left behind the last splat


@dataclass
class Splats:
    """What a camera sees of each splat, nearest first."""

    points: np.ndarray  # (N, 3) centres in the camera's frame
    depths: np.ndarray  # (N,)
    covariances: np.ndarray  # (N, 2, 2) in square pixels
    opacities: np.ndarray  # (N,)
    colours: np.ndarray  # (N, 3 or 9)


def render(scene, camera, time=0.0, background=(0, 0, 0)):
    """The scene's picture on a background colour, or on nothing where that is None."""
    channels, depth, weight, transmittance = blend(project(scene, camera, time), camera)
    coverage = 1 - transmittance
    colour = channels if scene.decoder is None else decode(scene.decoder, channels, camera)
    if background is not None:
        pixels = colour + transmittance * np.array(background)
    elif scene.decoder is None:
        pixels = np.hstack([ratio(colour, coverage), coverage])
    else:
        pixels = np.hstack([colour, coverage])
    shape = camera.size[::-1]
    planes = (plane.reshape(shape) for plane in (ratio(depth, weight), weight, transmittance))
    return Picture(pixels.clip(0, 1).reshape(*shape, -1), *planes)


def ratio(top, bottom):
    """top / bottom, and 0 where bottom is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)


def lengths(vectors):
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def unit(vectors):
    return ratio(vectors, lengths(vectors))


# The splats at one time


def evaluate(scene, time):
    """Each splat's centre, covariance, opacity and colour at `time`."""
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
    axes = rotation_matrices(rotations) * scene.scales[:, None, :]
    return means, axes @ axes.mT, opacities, colours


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


def to_pixels(camera, points):
    """Where points land in the picture, (N, 2)."""
    x, y, z = points.T
    k1, k2, k3, k4, k5, k6 = np.pad(camera.radial, (0, 6 - len(camera.radial)))
    p1, p2 = camera.tangential
    match camera.projection:
        case "perspective":
            a, b = x / z, y / z
            r2 = a * a + b * b
            gain = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
            u = a * gain + 2 * p1 * a * b + p2 * (r2 + 2 * a * a)
            v = b * gain + 2 * p2 * a * b + p1 * (r2 + 2 * b * b)
        case "orthographic":
            u, v = x, y
        case "fisheye":
            angle = off_axis(points)
            radius = angle * (1 + k1 * angle**2 + k2 * angle**4 + k3 * angle**6 + k4 * angle**8)
            u, v = radius * unit(points[:, :2]).T
        case "equirectangular":
            u, v = np.arctan2(x, z), np.arcsin(y / lengths(points)[:, 0])
    return np.stack([u, v], axis=1) * camera.focal + camera.principal


def off_axis(points):
    return np.arctan2(np.hypot(points[:, 0], points[:, 1]), points[:, 2])


def pixel_centres(camera):
    """(H * W, 2), row by row."""
    rows, columns = np.indices(camera.size[::-1]).reshape(2, -1)
    return np.stack([columns, rows], axis=1) + 0.5


def rays(camera):
    """The unit direction through each pixel's centre, for a lens without distortion."""
    u, v = ((pixel_centres(camera) - camera.principal) / camera.focal).T
    match camera.projection:
        case "perspective":
            directions = u, v, np.ones_like(u)
        case "orthographic":
            directions = 0 * u, 0 * v, np.ones_like(u)
        case "fisheye":
            angle = np.hypot(u, v)
            directions = u * np.sinc(angle / np.pi), v * np.sinc(angle / np.pi), np.cos(angle)
        case "equirectangular":
            directions = np.cos(v) * np.sin(u), np.sin(v), np.cos(v) * np.cos(u)
    return unit(np.stack(directions, axis=1))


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
        z = points[:, 2:]
        points = np.hstack([(points[:, :2] / z).clip(low, high) * z, z])
    step = 1e-5 * lengths(points)
    changes = [to_pixels(camera, points + step * e) - to_pixels(camera, points - step * e) for e in np.eye(3)]
    return np.stack(changes, axis=2) / (2 * step[:, None])


# The stages


def project(scene, camera, time):
    means, covariances, opacities, colours = evaluate(scene, time)
    if scene.sh is not None:
        basis = harmonics(unit(means - camera.position))[:, : scene.sh.shape[1]]
        colours += np.einsum("nk,nkc->nc", basis, scene.sh.astype(float))
    if scene.clamp_colours:
        colours = np.maximum(colours, 0)

    points = (means - camera.position) @ camera.world_from_camera
    depths = lengths(points)[:, 0] if camera.projection in ("fisheye", "equirectangular") else points[:, 2]
    seen = depths > camera.near
    if camera.projection == "fisheye":
        seen &= off_axis(points) <= 3.0
    rows = np.flatnonzero(seen)
    rows = rows[np.argsort(depths[rows].astype(np.float32), kind="stable")]

    pixels_from_world = jacobians(camera, points[rows]) @ camera.world_from_camera.T
    sharp = pixels_from_world @ covariances[rows] @ pixels_from_world.mT
    filtered = sharp + scene.low_pass * np.eye(2)
    has_area = np.linalg.det(filtered) > 0
    rows, sharp, filtered = rows[has_area], sharp[has_area], filtered[has_area]
    opacities = opacities[rows]
    if scene.antialias:
        opacities *= np.sqrt(np.maximum(0.000025, np.linalg.det(sharp) / np.linalg.det(filtered)))
    return Splats(points[rows], depths[rows], filtered, opacities, colours[rows])


def alphas(camera, points, covariances, opacities):
    """Each splat's alpha at each pixel, (N, H * W)."""
    if camera.projection == "equirectangular":  # each splat lies in the plane that touches the sphere at it
        directions = rays(camera).T
        along = unit(points) @ directions
        offsets = ratio(tangent_axes(camera, points) @ directions, along[:, None])
        reached = along > 0
    else:
        offsets = pixel_centres(camera).T - to_pixels(camera, points)[:, :, None]
        reached = True
    squared_sigmas = (offsets * (np.linalg.inv(covariances) @ offsets)).sum(axis=1)
    alpha = np.minimum(0.99, opacities[:, None] * np.exp(-0.5 * squared_sigmas))
    return np.where(reached & (alpha >= 1 / 255), alpha, 0)


def blend(splats, camera):
    """Per pixel, as columns: the weighted sums of colour, of depth and of 1, and the transmittance left."""
    values = np.column_stack([splats.colours, splats.depths, np.ones_like(splats.depths)])
    pixel_count = camera.size[0] * camera.size[1]
    sums, transmittance = np.zeros((pixel_count, values.shape[1])), np.ones(pixel_count)
    step = max(16, PAIRS_AT_ONCE // pixel_count)
    for start in range(0, len(values), step):
        some = slice(start, start + step)
        alpha = alphas(camera, splats.points[some], splats.covariances[some], splats.opacities[some])
        in_front = np.cumprod(np.vstack([transmittance, 1 - alpha]), axis=0)
        sums += (alpha * in_front[:-1]).T @ values[some]
        transmittance = in_front[-1]
    return sums[:, :-2], sums[:, -2:-1], sums[:, -1:], transmittance[:, None]


def decode(decoder, features, camera):
    """STG Full's network, from the nine blended channels of each pixel to its colour."""
    directions = rays(camera) @ camera.world_from_camera.T
    inputs = np.hstack([features[:, 3:], np.broadcast_to(camera.position, directions.shape), directions])
    y = features[:, :3] + np.maximum(0, inputs @ decoder.hidden_weights.T) @ decoder.output_weights.T
    return {"sandwich": 1 / (1 + np.exp(-y)), "sandwichnoact": y.clip(0, 1), "sandwichnoactss": y}[
        decoder.form
    ]
