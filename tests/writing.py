"""For the tests of outputs: test cards, a job that needs no GPU, and other programs' decoders."""

import json
import os
import subprocess
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import OpenEXR
import pytest

from splatrender import job
from splatrender.model.camera import Camera
from splatrender.model.frame import Frame
from splatrender.model.scene import Scene
from splatrender.model.shot import Shot
from splatrender.output import Output
from splatrender.settings import Settings

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs its signals, links or modes")

PATCHES = np.array([(40, 180, 60), (230, 30, 30), (20, 40, 220), (255, 255, 255), (0, 0, 0), (128, 128, 128)])
ALPHAS = np.array([255, 128, 64, 255, 0, 200])


def blobs(count=300, seed=0):
    """A small static scene around the origin."""
    random = np.random.default_rng(seed)
    means, rotations = (random.normal(0, 0.5, (count, n)).astype(np.float32) for n in (3, 4))
    scales, colours = random.uniform(0.02, 0.15, (count, 3)), random.random((count, 3))
    opacities = random.uniform(0.3, 1, count)
    return Scene(
        means, scales.astype(np.float32), rotations, opacities.astype(np.float32), colours.astype(np.float32)
    )


def approach(count, size=(96, 64), names=None):
    """Shots that back away from the origin; each one's time is its frame's number."""
    cameras = [Camera.look_at((0, 0, -4 - number), (0, 0, 0), size=size) for number in range(count)]
    names = names or [""] * count
    return [
        Shot(camera.unchecked_replace(name=names[number]), number) for number, camera in enumerate(cameras)
    ]


def card(size, number, channels=3):
    """Six upright bars, which move on by one with each frame."""
    bars = (np.arange(size[0]) * 6 // size[0] + number) % 6
    row = np.column_stack([PATCHES, ALPHAS])[bars, :channels].astype(np.uint8)
    return np.repeat(row[None], size[1], axis=0)


def bar_centres(pictures):
    height, width = pictures.shape[-3:-1]
    return pictures[..., height // 2, (2 * np.arange(6) + 1) * width // 12, :].astype(float)


def yuv420(rgb):
    """Limited-range BT.709, from the standard's own formulas."""
    rgb = rgb / 255
    luma = rgb @ (0.2126, 0.7152, 0.0722)
    height, width = luma.shape
    chromas = (rgb[..., 2] - luma) / 1.8556, (rgb[..., 0] - luma) / 1.5748
    halved = [128 + 224 * chroma.reshape(height // 2, 2, width // 2, 2).mean((1, 3)) for chroma in chromas]
    planes = np.concatenate([plane.ravel() for plane in (16 + 219 * luma, *halved)])
    return planes.round().astype(np.uint8).reshape(-1, width)


def as_pixel_format(pixels, pixel_format):
    if pixel_format == "yuv420":
        return yuv420(pixels)
    scale = {"uint8": 1, "uint16": 257, "float32": 1 / 255}[pixel_format]
    return pixels.astype(pixel_format) * scale


class Cards:
    """Stands in for a renderer. Depth is the camera's distance, or 1 more as a median; the top row is 0."""

    def __init__(self, settings, draw):
        self.settings, self.draw = settings, draw

    def render_many(self, shots):
        for shot in shots:
            size = shot.camera.size
            pixels = self.draw(size, int(shot.time), 4 if self.settings.background is None else 3)
            if pixels.dtype == np.uint8:
                pixels = as_pixel_format(pixels, self.settings.pixel_format)
            depth = np.full(size[::-1], -shot.camera.position[2], np.float32)
            depth += "median_depth" in self.settings.channels
            depth[0] = 0
            normals = np.float32([0.6, 0, -0.8]) * (depth > 0)[:, :, None]
            mattes = {"room": depth * 0 + 0.25, "a vase.é": depth * 0 + 0.75}
            yield Frame(pixels, depth, normals=normals, mattes=mattes)


def write(path, shots=1, *, draw=card, scene=None, settings=None, on_progress=None, notes=None, **options):
    """Run a job on test cards, and return how many were drawn. `options` are the job's and the output's."""
    names = ("fps", "inputs", "frame_range", "resume", "holdout")
    asked = {name: options.pop(name) for name in names if name in options}
    output = Output(Path(path), **options)
    settings = settings or Settings(background=None if output.transparent else (0, 0, 0))
    shots = approach(shots) if isinstance(shots, int) else shots
    with mock.patch.object(
        job, "_frame_source", lambda _, settings, *rest: nullcontext(Cards(settings, draw))
    ):
        return job.run(
            job.Job(scene or blobs(), shots, settings, output, **asked),
            on_progress=on_progress or (lambda done, total: None),
            on_note=([] if notes is None else notes).append,
        )


def exr_channels(path):
    with OpenEXR.File(str(path), separate_channels=True) as file:
        return {name: channel.pixels for name, channel in file.channels().items()}


def probe(path):
    """What ffprobe says of the first stream."""
    command = ["ffprobe", "-v", "error", "-count_packets", "-show_streams", "-of", "json", f"file:{path}"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["streams"][0]


def decode(path, size=(96, 64), pixel_format="rgba", decoder=()):
    """Every frame as ffmpeg shows it, following the file's own colour tags."""
    command = ["ffmpeg", "-v", "error", "-err_detect", "crccheck+explode", *decoder, "-i", f"file:{path}"]
    command += ["-vsync", "passthrough", "-sws_flags", "accurate_rnd+full_chroma_int"]
    result = subprocess.run([*command, "-pix_fmt", pixel_format, "-f", "rawvideo", "-"], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    dtype = "<u2" if pixel_format.endswith("le") else np.uint8
    return np.frombuffer(result.stdout, dtype).reshape(-1, size[1], size[0], 4 if "a" in pixel_format else 3)


def contents(folder):
    """Each visible file's bytes."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def drafts(folder):
    return list(folder.glob("*.part"))
