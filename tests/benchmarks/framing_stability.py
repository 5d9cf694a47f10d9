"""How far the library's camera moves when a scene is changed, and how well a turned scene is levelled again.

    python tests/benchmarks/framing_stability.py FOLDER_OR_SCENE[=UP]... [--turns N | --time]

A move is the eye's, as a share of its distance to the target, and then the turn of the view in degrees.
A command's camera moves for neither a level nor --clean, as it is chosen without them.
With --turns, each scene is given N random rotations instead, and each figure is the error of the up found.
With --time, the figures are the least milliseconds that a still's plan takes, with 1, 2, 4 and 8 threads.
"""

import argparse
import json
import math
from dataclasses import replace
from functools import partial
from timeit import repeat

import numpy as np
from contact_sheet import degrees_between, opened, scenes_in

from splatrender import load
from splatrender.cameras import Viewpoint, plan_still
from splatrender.cameras.framing import find_up, selection
from splatrender.cleaning import Cleaning
from splatrender.model.transform import Transform

LEVEL_DEGREES = 5


def camera_of(scene):
    return plan_still(replace(scene, sources=()), Viewpoint()).shots[0].camera


def changed_cameras(path, scene, lod, random):
    moved = Transform(position=(3e3, -500, 40), scale=100)
    yield "scale", camera_of(scene.transformed(moved)).transformed(moved.inverse())
    yield "order", camera_of(scene[random.permutation(len(scene))])
    yield "half", camera_of(scene[random.random(len(scene)) < 0.5])
    if (meta := path / "lod-meta.json").is_file():
        for level in range(lod + 1, json.loads(meta.read_text(encoding="utf-8"))["lodLevels"]):
            yield f"lod{level}", camera_of(opened(path, level))
    else:
        yield "clean", camera_of(load(path, cleaning=Cleaning(clean=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="+")
    parser.add_argument("--turns", type=int, default=0)
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--lod", type=int, default=0, help="for streamed scenes")
    options = parser.parse_args()

    random, errors = np.random.default_rng(0), []
    for path, up in (each for argument in options.scenes for each in scenes_in(argument)):
        scene = replace(opened(path, options.lod), sh=None)
        print(f"{path.name[:28]:28}", end="")
        for _ in range(options.turns):
            turn = Transform(rotation=random.normal(size=4))
            turned = replace(scene.transformed(turn), sources=(), up=None, usual_ups=scene.usual_ups)
            errors.append(degrees_between(find_up(turned).vector, turn.matrix @ up))
            print(f"{errors[-1]:5.0f}", end="")
        for selection.THREADS in (1, 2, 4, 8) if options.time else ():
            print(f"{1e3 * min(repeat(partial(camera_of, scene), number=1, repeat=4)):6.0f}", end="")
        if not (options.turns or options.time):
            first = camera_of(scene)
            for name, camera in changed_cameras(path, scene, options.lod, random):
                turn = degrees_between(first.world_from_camera[:, 2], camera.world_from_camera[:, 2])
                print(
                    f"  {name} {math.dist(first.position, camera.position) / first.focus:4.2f} {turn:3.0f}",
                    end="",
                )
        print(flush=True)
    if errors:
        print(f"{sum(each <= LEVEL_DEGREES for each in errors)} of {len(errors)} are level")


if __name__ == "__main__":
    main()
