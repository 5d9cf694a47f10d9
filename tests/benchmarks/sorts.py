"""Time the NumPy sort variants on a scene's depths: python tests/benchmarks/sorts.py SCENE..."""

import sys
from time import perf_counter

import numpy as np
from bench import shots_of

from splatrender import Renderer, load
from splatrender.render.stages.numpy_sorts import SORTS

ROUNDS = 9


def best_seconds(keys):
    """Each variant's fastest run. The variants take turns, so that a busy moment slows them all."""
    best = dict.fromkeys(SORTS, np.inf)
    for _ in range(ROUNDS):
        for name, sort in SORTS.items():
            start = perf_counter()
            sort(keys)
            best[name] = min(best[name], perf_counter() - start)
    return best


def visible_keys(path):
    """The bits of the depths in the scene's first view, in the order of its rows."""
    scene = load(path)
    camera = shots_of(path, scene, (1920, 1080), 1)[0].camera
    with Renderer(scene) as renderer:
        rows = np.sort(renderer.order(camera))
    return ((scene.means[rows] - camera.position) @ camera.world_from_camera[:, 2]).astype("f4").view("u4")


def main(paths):
    print(f"{'keys':>12}  {'variant':<10} {'ms':>9}  speed against comparison")
    for keys in map(visible_keys, paths):
        count, seconds = len(keys), best_seconds(keys)
        for name, taken in seconds.items():
            print(f"{count:>12,}  {name:<10} {taken * 1e3:>9.2f}  {seconds['comparison'] / taken:.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:] or ["demo"])
