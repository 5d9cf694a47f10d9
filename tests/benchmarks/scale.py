"""Time and memory as the job grows: more splats, more pixels, more frames, more renderers.

python tests/benchmarks/scale.py splats [MILLIONS...] | poster [WxH] | frames | renderers
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
from bench import frame_ms
from processes import run_measured

from splatrender import Camera, Renderer, load
from splatrender.cameras import Viewpoint, plan_turntable

BLOCK = 500_000


def write_ball(path, count):
    """A PLY of SH degree 3: a rough ball, with finer splats the more there are."""
    names = ["x", "y", "z", "opacity"]
    names += [
        f"{name}_{i}" for name, n in [("scale", 3), ("rot", 4), ("f_dc", 3), ("f_rest", 45)] for i in range(n)
    ]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {count}"]
    random = np.random.default_rng(0)
    rows = random.standard_normal((BLOCK, len(names)), np.float32)
    rows[:, 4:7] = rows[:, 4:7] / 4 + np.log(3 / np.sqrt(count))
    rows[:, 14:] /= 10
    with path.open("wb") as file:
        file.write(
            "\n".join([*header, *(f"property float {name}" for name in names), "end_header\n"]).encode()
        )
        for first in range(0, count, BLOCK):
            points = random.standard_normal((BLOCK, 3))
            rows[:, :3] = (
                points / np.linalg.norm(points, axis=1, keepdims=True) * random.uniform(0.9, 1, (BLOCK, 1))
            )
            rows[: count - first].tofile(file)


def splats(folder, *millions):
    for count in (int(float(each) * 1e6) for each in millions or (0.5, 2, 8, 30)):
        write_ball(path := folder / "ball.ply", count)
        seconds, megabytes = run_measured(["render", path, "-o", folder / "ball.png"])
        scene = load(path)
        ms = frame_ms(scene, plan_turntable(scene, Viewpoint(), frames=32).shots)
        print(
            f"{count:>11,} splats, {path.stat().st_size / 1e6:5,.0f} MB: "
            f"a still in {seconds:.1f} s and {megabytes:,.0f} MB, {ms:.2f} ms a frame"
        )


def poster(folder, size="30000x20000"):
    seconds, megabytes = run_measured(["render", "demo", "-o", folder / "poster.png", "--size", size])
    width, height = map(int, size.split("x"))
    print(f"{size}, {3e-6 * width * height:,.0f} MB of pixels: {seconds:.1f} s and {megabytes:,.0f} MB")


def frames(folder):
    for count in 1000, 10_000:
        command = ["turntable", "demo", "-o", folder / "long.mp4", "--size", "320x180", "--frames", count]
        print("{:,} frames: {:.1f} s and {:,.0f} MB".format(count, *run_measured(command)))


def renderers(folder):
    camera = Camera.look_at((0, -1, -4), (0, 0, 0), size=(320, 180))
    for count in range(1, 1001):
        with Renderer(load("demo")) as renderer:
            renderer.render(camera)
        if count in (100, 500, 1000):
            print(f"{count:,} renderers: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:,.0f} MB")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (splats, poster, frames, renderers)}
    if len(sys.argv) < 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        tables[sys.argv[1]](Path(scratch), *sys.argv[2:])
