"""Load time of scene files, beside splat-transform's where it is on PATH.

    python tests/benchmarks/load.py FILE_OR_FOLDER...

Each figure is the least of several runs, without start-up. splat-transform reads lazily, so it is asked to
drop NaN rows, as we do, and to write nothing; the time that it takes to print its version is taken off.
"""

import argparse
import shutil
import subprocess
from functools import partial
from pathlib import Path
from time import perf_counter

from splatrender import SplatError, load
from splatrender.formats.table import SUFFIXES


def best_ms(work, runs):
    def once():
        start = perf_counter()
        work()
        return 1000 * (perf_counter() - start)

    return min(once() for _ in range(runs))


def peer_ms(arguments, runs):
    command = ["splat-transform", "--quiet", *arguments]
    return best_ms(partial(subprocess.run, command, check=True, capture_output=True), runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    found = [
        each for path in arguments.paths for each in ([path] if path.is_file() else sorted(path.rglob("*")))
    ]
    start_up = peer_ms(["--version"], 5) if shutil.which("splat-transform") else None
    print(f"{'file':42} {'format':15} {'splats':>10} {'ms':>8} {'splat-transform':>16}")
    for path in found:
        if path.suffix.lower() not in SUFFIXES and path.name != "meta.json" and path not in arguments.paths:
            continue
        try:
            scene = load(path)
        except SplatError as error:
            print(error)
            continue
        line = f"{'/'.join(path.parts[-2:])[-42:]:42} {scene.format:15} {len(scene):10,}"
        with_peer = start_up is not None and not scene.dynamic
        del scene
        line += f" {best_ms(partial(load, path), arguments.runs):8.0f}"
        if with_peer:
            line += f" {max(0, peer_ms([path, '--filter-nan', 'null'], arguments.runs) - start_up):16.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
