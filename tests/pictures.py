"""What the picture tests share: small scenes and cameras, one way to draw, and one way to compare."""

import os
import re
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import reference

import splatrender
from splatrender import Camera, Scene
from splatrender.model.scene import Clip, Decoder, Motion

FAILURES = Path(__file__).resolve().parents[1] / "out" / "failed-pictures"
# A renderer may stop before a splat of weight 0.01, and rounding may tip an alpha of 1/255 either way.
WORST_ERROR = 0.01 + 1 / 255


def per_splat(values, *shape):
    return np.array(np.broadcast_to(values, shape), np.float32)


def splats(means, scales=0.1, opacities=0.8, colours=1.0, rotations=(1, 0, 0, 0), **fields):
    """A scene in which each property is one value for all splats, or one for each."""
    means = np.array(means, np.float32).reshape(-1, 3)
    count = len(means)
    return Scene(
        means,
        per_splat(scales, count, 3),
        per_splat(rotations, count, 4),
        per_splat(opacities, count),
        per_splat(colours, count, 3),
        **fields,
    )


def moving(scene, peak_times=0.0, lifetimes=np.inf, paths=0.0, spins=0.0):
    count = len(scene)
    motion = Motion(
        per_splat(peak_times, count),
        per_splat(lifetimes, count),
        per_splat(paths, count, 3, 3),
        per_splat(spins, count, 4),
    )
    return replace(scene, motion=motion, clip=Clip(), clamp_colours=False)


def cloud(count=300, *, seed=0, radius=1.0, size=0.08, sh_degree=0, dynamic=False, decoder=None):
    """Random splats of every shape in a cube around the origin, with colours that stray past 0 and 1."""
    rng = np.random.default_rng(seed)
    scene = splats(
        rng.uniform(-radius, radius, (count, 3)),
        size * np.exp(rng.uniform(-2.5, 1, (count, 3))),
        rng.uniform(0, 1.2, count).clip(0, 1),
        rng.uniform(-0.2, 1.2, (count, 3)),
        rng.normal(size=(count, 4)),
    )
    if sh_degree:
        scene = replace(scene, sh=rng.normal(0, 0.2, (count, (sh_degree + 1) ** 2 - 1, 3)).astype(np.float16))
    if dynamic or decoder:
        lifetimes = rng.choice([0, 0.1, 0.3, 1, np.inf], count)
        paths, spins = rng.normal(0, 0.4, (count, 3, 3)), rng.normal(0, 2, (count, 4))
        scene = moving(scene, rng.random(count), lifetimes, paths, spins)
    if decoder:
        weights = (rng.normal(0, 0.3, shape).astype(np.float32) for shape in ((6, 12), (3, 6)))
        features = rng.normal(0.3, 0.6, (count, 9)).astype(np.float32)
        scene = replace(scene, colours=features, decoder=Decoder(decoder, *weights))
    return scene


def axis_camera(size=(65, 65), focal=64.0, **lens):
    """At the origin, looking along +z. At an odd size the axis meets the middle pixel's centre."""
    return Camera(np.zeros(3), np.eye(3), size, (focal, focal), (size[0] / 2, size[1] / 2), **lens)


def tilted_camera(eye=(1.7, -1.1, -2.6), size=(101, 67), **lens):
    """Looking at the origin, with no axis in line with the world's and a size that fits no tile."""
    return replace(Camera.look_at(eye, (0, 0, 0), up=(0.2, -1, 0.1), size=size), **lens)


ARIA_LENS = {
    "radial": (0.03, -0.004, 0.0005, 0.00002, 0.000003, 0.0000002),
    "tangential": (0.002, -0.003),
    "prism": (0.004, -0.0001, -0.002, 0.0002),
}


def lens_camera(projection, size=(101, 67)):
    """A view of `cloud()`: from outside for the narrow lenses, and from within for the wide ones."""
    width, height = size
    eye, focal = {
        "perspective": ((1.7, -1.1, -2.6), (height, 1.1 * height)),
        "orthographic": ((0.5, -0.3, -0.6), (height / 3, height / 2.5)),
        "fisheye": ((0.2, -0.1, -0.3), (height / 4.5, height / 4)),
        "equirectangular": ((0.2, -0.1, -0.3), (width / (2 * np.pi), height / np.pi)),
    }[projection]
    return tilted_camera(eye, size, focal=focal, projection=projection)


def draw(scene, camera, time=0.0, pixel_format="float32", **settings):
    with splatrender.Renderer(scene, pixel_format=pixel_format, **settings) as renderer:
        return renderer.render(camera, time)


def as_float(pixels):
    return pixels / np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else pixels.astype(float)


def premultiplied(pixels):
    return np.dstack([pixels[..., :3] * pixels[..., 3:], pixels[..., 3]])


def assert_close(actual, expected, decibels=60, worst=WORST_ERROR):
    actual, expected = as_float(actual), as_float(expected)
    assert actual.shape == expected.shape
    errors = np.abs(actual - expected)
    score = -10 * np.log10(np.mean(errors**2) + 1e-30)
    assert score >= decibels and errors.max() <= worst, (
        f"{score:.1f} dB (want {decibels}), worst error {errors.max():.3g} (want {worst:.3g}); "
        f"see {save_failure(actual, expected)}"
    )


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    assert_close(actual, expected, worst=0)


def assert_matches_reference(scene, camera, time=0.0, **settings):
    expected = reference.render(scene, camera, time, settings.get("background", (0, 0, 0)))
    assert expected.weight.max() > 0.1, "the test's own scene is out of view"
    assert_close(draw(scene, camera, time, **settings).pixels, expected.pixels)


def save_failure(actual, expected):
    """Write both pictures and their difference, its worst pixel white, to a folder named for the test."""
    folder = FAILURES / re.sub(r"\W+", "-", os.environ["PYTEST_CURRENT_TEST"].split("::")[-1].split(" (")[0])
    folder.mkdir(parents=True, exist_ok=True)
    errors = np.atleast_3d(np.nan_to_num(np.abs(actual - expected), nan=1)).max(axis=2)
    for name, pixels in {"actual": actual, "expected": expected, "difference": errors / errors.max()}.items():
        iio.imwrite(folder / f"{name}.png", (np.nan_to_num(pixels).clip(0, 1) * 255).round().astype(np.uint8))
    return folder
