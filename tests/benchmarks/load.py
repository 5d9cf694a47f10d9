"""Load time of scene files, beside splat-transform's where it is on PATH.

    python tests/benchmarks/load.py FILE_OR_FOLDER... [--also-as PLY]

`--also-as` first writes a 3DGS PLY of SH degree 2 or less as each .ksplat level, as GLB and as a SHARP PLY.
Each figure is the least of several runs, without start-up: wall time, then CPU time on all threads.
splat-transform reads lazily, so it is asked to drop NaN rows, as we do, and to write nothing; the time that
it takes to print its version is taken off.
"""

import argparse
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from plyfile import PlyData

from splatrender import SplatError, load
from splatrender.formats import each_scene, resolve

sys.path.insert(0, str(Path(__file__).parents[1]))

import scene_files as make


def best_ms(work, runs):
    def clocks():
        return np.array([perf_counter(), sum(os.times()[:4])])

    def once():
        start = clocks()
        work()
        return 1000 * (clocks() - start)

    return np.min([once() for _ in range(runs)], axis=0)


def peer_ms(arguments, runs):
    command = ["splat-transform", "--quiet", *arguments]
    return best_ms(partial(subprocess.run, command, check=True, capture_output=True), runs)


def other_formats(path):
    vertices = PlyData.read(path)["vertex"].data
    columns = {name: np.array(vertices[name]) for name in vertices.dtype.names}
    files = {f"level{level}.ksplat": make.ksplat(columns, level, bucket=256) for level in range(3)}
    files["scene.glb"] = make.glb(*make.gltf(make.gltf_attributes(columns)))
    return files | {"sharp.ply": make.sharp({name: columns[name] for name in make.gaussians()})}


def measure(name, runs, start_up):
    scene = load(name)
    line = f"{name[-36:]:36} {scene.format[:30]:30} {len(scene.instances(0)[0].scene):10,}"
    with_peer = start_up is not None and not scene.dynamic
    del scene
    line += "{:8.0f}{:7.0f}".format(*best_ms(partial(load, name), runs))
    if with_peer:
        [path] = resolve(name).paths
        level = ["-L", "0"] if path.name == "lod-meta.json" else []
        line += "{:16.0f}{:7.0f}".format(*peer_ms([*level, path, "--filter-nan", "null"], runs) - start_up)
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--also-as", type=Path, metavar="PLY")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    start_up = peer_ms(["--version"], 5) if shutil.which("splat-transform") else None
    print(f"{'file':36} {'format':30} {'splats':>10}{'ms':>8}{'CPU':>7}{'splat-transform':>16}{'CPU':>7}")
    with TemporaryDirectory() as folder:
        if arguments.also_as:
            make.save(Path(folder), other_formats(arguments.also_as))
        for name in each_scene(arguments.paths) + sorted(map(str, Path(folder).iterdir())):
            try:
                print(measure(name, arguments.runs, start_up), flush=True)
            except (SplatError, subprocess.CalledProcessError) as error:
                print(error)


if __name__ == "__main__":
    main()
