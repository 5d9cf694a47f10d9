"""Time every scene in a folder: per stage, frame, call and command, beside the peers that are installed.

    python tests/benchmarks/bench.py [FOLDER_OR_FILE...] [--size WxH] [--only frames,stages,...]

A scene's views are those of NAME.orbit.json beside it, else its automatic turntable. A dynamic scene runs
from time 0 to 1 over them. Times per frame are the median of three passes, after one to warm up.
"""

import argparse
import statistics
import tempfile
from collections import deque
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import get_args

import numpy as np
import peers
from processes import run_measured

from splatrender import Placement, Renderer, Sampling, Shot, SplatError, Stage, Transform, load
from splatrender.cameras import Viewpoint, plan_turntable, read_cameras
from splatrender.formats.table import SUFFIXES
from splatrender.model.scene import Decoder
from splatrender.render.device.adapters import open_gpu
from splatrender.settings import VARIANTS, Kernel
from splatrender.timings import Timings


def ms_each(work, count, passes=3):
    def once():
        start = perf_counter()
        work()
        return 1e3 * (perf_counter() - start) / count

    once()
    return statistics.median(once() for _ in range(passes))


def frame_ms(scene, shots, passes=3, **options):
    with Renderer(scene, **options) as renderer:
        return ms_each(partial(renderer.rehearse, shots), len(shots), passes)


def fetched_ms(renderer, shots, passes=3):
    return ms_each(lambda: deque(renderer.render_many(shots), maxlen=0), len(shots), passes)


def with_cameras(shots, change):
    return [Shot(change(shot.camera), shot.time) for shot in shots]


def frames(path, scene, shots):
    """Frames stay on the device, but for `into NumPy`."""
    ours = frame_ms(scene, shots)
    yield "splatrender", ours
    with Renderer(scene) as renderer:
        yield "into NumPy", fetched_ms(renderer, shots)
    theirs = {"splat-transform": peers.splat_transform_ms(path, scene, shots)}
    if draw := peers.gsplat_drawer(scene, shots):
        theirs["gsplat"] = ms_each(draw, len(shots))
    for peer, ms in theirs.items():
        if ms:
            yield f"{peer} ({ms / ours:.1f}x)", ms


def calls(path, scene, shots):
    """One call of `render` at a time, into NumPy, and a new renderer up to its first frame."""
    with Renderer(scene) as renderer:
        for size in (640, 480), shots[0].camera.size:
            resized = with_cameras(shots, lambda camera, size=size: camera.resized(size))
            ms = ms_each(lambda some=resized: deque(map(renderer.render, some), maxlen=0), len(shots))
            yield "{}x{}".format(*size), ms

    def first_frame():
        with Renderer(scene) as renderer:
            renderer.render(shots[0])

    yield "a new renderer", ms_each(first_frame, 1)


def features(path, scene, shots):
    """Each channel and lens."""
    with Renderer(scene) as renderer:
        plain, (width, height) = renderer.settings, shots[0].camera.size
        for channels in (), ("depth",), ("median_depth",), ("normals",):
            renderer.settings = replace(plain, channels=channels)
            yield "".join(channels) or "plain", ms_each(partial(renderer.rehearse, shots), len(shots))
        renderer.settings = plain
        panorama = {"projection": "equirectangular", "focal": (width / (2 * np.pi), height / np.pi)}
        lenses = {
            "distorted": {"radial": (-0.1,)},
            "fisheye": {"projection": "fisheye"},
            "panorama": panorama,
        }
        for name, lens in lenses.items():
            seen = with_cameras(shots, lambda camera, lens=lens: replace(camera, **lens))
            yield name, ms_each(partial(renderer.rehearse, seen), len(shots))
    if scene.dynamic:
        decoder = Decoder("sandwich", np.full((6, 12), 0.1, "f4"), np.full((3, 6), 0.1, "f4"))
        yield "STG Full", frame_ms(replace(scene, colours=np.tile(scene.colours, 3), decoder=decoder), shots)


def kernels(path, scene, shots):
    """Each kernel beside gsplat's own, whichever the scene was trained with."""
    for kernel in get_args(Kernel):
        scene = load(path, kernel=kernel)
        yield kernel, frame_ms(scene, shots)
        if draw := peers.gsplat_drawer(scene, shots):
            yield "gsplat's", ms_each(draw, len(shots))


def sequence(path, scene, shots):
    """The scene's file stands for every frame of a timeline, so each frame is loaded and uploaded."""
    with tempfile.TemporaryDirectory() as folder:
        for index in range(24):
            Path(folder, f"frame_{index:02}{Path(path).suffix}").symlink_to(Path(path).resolve())
        with Renderer(load(folder)) as renderer:
            each = [Shot(shots[0].camera, index / 24) for index in range(24)]
            yield "a file for each frame", fetched_ms(renderer, each, 1)


def staged(path, scene, shots):
    """Twelve moving copies, laid out as `field` is. Then 10,000 small RGB-D views with one moving part."""

    def poses(time):
        return {
            str(index): Transform((2 * (index % 4) - 3, 0, 2 * (index // 4) - 2), (0, 20 * time, 0))
            for index in range(12)
        }

    wide = shots_of(Path(path).with_stem("field"), scene, shots[0].camera.size, len(shots))
    copies = Stage([Placement(scene, name) for name in poses(0)])
    yield "12 copies", frame_ms(copies, [replace(shot, poses=poses(shot.time)) for shot in wide])

    small = with_cameras(shots, lambda camera: camera.resized((640, 480)))
    moving = [replace(shot, poses={"part": Transform((shot.time, 0, 0), scale=0.3)}) for shot in small]
    with Renderer(Stage([scene, Placement(scene[::10], "part")]), channels=["median_depth"]) as renderer:
        yield "RGB-D into NumPy", fetched_ms(renderer, moving * (10_000 // 120), 1)


def stages(path, scene, shots):
    """From the device's timestamps; a NumPy sort is timed on the host."""
    timings = Timings()
    with Renderer(scene, timings=timings) as renderer:
        renderer.rehearse(shots)
        before = dict(timings.seconds)
        renderer.rehearse(shots)
    for stage in ("cull", "project", "sort", "bin", "rasterize", "resolve"):
        yield stage, 1e3 * (timings.seconds[stage] - before[stage]) / len(shots)


def choices(path, scene, shots):
    for variant in VARIANTS:
        yield variant, frame_ms(scene, shots[:32], variant=variant)
    yield "quads", frame_ms(scene, shots[:4], 1, rasterizer="quads")


def views(path, scene, shots):
    """Other distances from the subject, other sizes, and 64 samples."""
    distance = plan_turntable(scene, Viewpoint(), frames=1).shots[0].camera.focus

    def moved(factor, camera):
        return camera.unchecked_replace(
            position=camera.position + (1 - factor) * distance * camera.world_from_camera[:, 2]
        )

    few = shots[:: max(len(shots) // 48, 1)]
    for name, factor in {"inside": 0.1, "close-up": 0.4, "30x as far": 30, "300x": 300}.items():
        yield name, frame_ms(scene, with_cameras(few, partial(moved, factor)))
    for size in (256, 256), (7680, 4320):
        yield "{}x{}".format(*size), frame_ms(scene, with_cameras(few, lambda c, s=size: c.resized(s)))
    blurred = [replace(shot, following=later) for shot, later in pairwise(shots[:9])]
    sampling = Sampling(64, shutter=0.5, aperture=distance / 100, focus=distance)
    yield "one of 64 samples", frame_ms(scene, blurred, 1, sampling=sampling) / 64


def commands(path, scene, shots):
    """Whole commands: the median of three, in seconds."""
    size = ["--size", "{}x{}".format(*shots[0].camera.size)]
    count = ["--frames", str(len(shots))]
    for name, command, file, extra in [
        ("still", "render", "still.png", []),
        (f"{len(shots)} PNGs", "turntable", "%04d.png", count),
        (f"{len(shots)}-frame MP4", "turntable", "video.mp4", count),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [command, path, "-o", Path(folder, file), *size, *extra]
            seconds, megabytes = zip(*(run_measured(arguments) for _ in range(3)), strict=True)
        yield f"{name} ({max(megabytes):,.0f} MB)", statistics.median(seconds)
    yield "info", statistics.median(run_measured(["info", path])[0] for _ in range(3))
    yield "--help", statistics.median(run_measured(["--help"])[0] for _ in range(3))


def shots_of(path, scene, size, count):
    orbit = Path(path).with_suffix(".orbit.json")
    found = read_cameras(orbit).shots if orbit.exists() else plan_turntable(scene, Viewpoint()).shots
    return [
        Shot(found[len(found) * index // count].camera.resized(size), index / count) for index in range(count)
    ]


def scene_files(paths):
    for path in paths:
        if path.is_dir():
            yield from (file for file in sorted(path.iterdir()) if file.suffix.lower() in SUFFIXES)
        else:
            yield path


def main():
    every = frames, calls, stages, commands, choices, views, features, kernels, sequence, staged
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path, help="by default, the bundled scene")
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--frames", type=int, help="by default 120, or 6 on a software adapter")
    parser.add_argument("--only", default="frames,calls,stages,commands", help=f"any of {','.join(tables)}")
    arguments = parser.parse_args()
    gpu = open_gpu()
    count = arguments.frames or (6 if gpu.software else 120)
    print(f"{gpu.name}, {arguments.size}, {count} views. Commands are in seconds, the rest in ms a frame.")
    for path in map(str, scene_files(arguments.scenes)) if arguments.scenes else ["demo"]:
        try:
            scene = load(path)
        except SplatError as error:
            print(error)
            continue
        shots = shots_of(path, scene, tuple(map(int, arguments.size.split("x"))), count)
        print(Path(path).name)
        for name in arguments.only.split(","):
            figures = (f"{label} {value:.3f}" for label, value in tables[name](path, scene, shots))
            print(f"  {name:9}", " | ".join(figures), flush=True)


if __name__ == "__main__":
    main()
