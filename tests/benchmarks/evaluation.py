"""Time `eval` against decoding its photographs on all cores: `python tests/benchmarks/evaluation.py [SCENE]`.

The photographs are the scene's own renders with a sensor's noise, so that they are as slow to decode as real
ones. Each figure is the best of three runs.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import splatrender
from splatrender.analysis.eval_views import photographed_views
from splatrender.analysis.evaluation import CORES, evaluate
from splatrender.cameras import Viewpoint, cameras_json, plan_turntable

SIZE = (1600, 1066)


def best(work):
    def seconds():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(seconds() for _ in range(3))


def photograph(scene, count, folder, suffix):
    shots = plan_turntable(scene, Viewpoint(size=SIZE), frames=count).shots
    shots = [replace(shot, camera=replace(shot.camera, name=f"v{i:03d}")) for i, shot in enumerate(shots)]
    (folder / "views.json").write_text(cameras_json(shots))
    noise = np.random.default_rng(0).normal(0, 4, (SIZE[1], SIZE[0], 3)).astype(np.int16)

    def save(shot, frame):
        image = Image.fromarray((frame.rgb + noise).clip(0, 255).astype(np.uint8))
        image.save(folder / f"{shot.camera.name}.{suffix}", quality=95, compress_level=1)

    with splatrender.Renderer(scene) as renderer, ThreadPoolExecutor(CORES) as pool:
        list(pool.map(save, shots, renderer.render_many(shots)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", nargs="?", default="demo")
    parser.add_argument("--views", type=int, default=200)
    parser.add_argument("--format", choices=["jpg", "png"], default="jpg")
    options = parser.parse_args()
    scene = splatrender.load(options.scene)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(CORES) as pool:
        folder = Path(name)
        photograph(scene, options.views, folder, options.format)
        photos, viewpoint = list(folder.glob(f"*.{options.format}")), Viewpoint(cameras=folder / "views.json")
        command = [sys.executable, "-m", "splatrender", "eval", options.scene, "-q", "--images", name]
        command += ["--cameras", viewpoint.cameras]

        def decode(path):
            with Image.open(path) as image:
                image.load()

        def run(*more):
            subprocess.run([*command, *more], check=True, stdout=subprocess.DEVNULL)

        seconds = {
            f"decoding alone, on {CORES} cores": best(lambda: list(pool.map(decode, photos))),
            "eval, with the device open": best(
                lambda: evaluate(scene, photographed_views(scene, viewpoint, images=folder))
            ),
            "the command, start to exit": best(run),
            "the command, for one view": best(lambda: run("--view", "0")),
        }
    for what, taken in seconds.items():
        print(f"{what:32}{taken:6.2f} s {taken / next(iter(seconds.values())):6.1f}x")


if __name__ == "__main__":
    main()
