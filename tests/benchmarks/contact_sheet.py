"""Draw the no-flag picture of every scene in some folders on one sheet, to be judged by looking.

    python tests/benchmarks/contact_sheet.py FOLDER_OR_SCENE[=UP]... -o sheet.png [--film turntable|tour]

A folder with a labels.tsv (columns `file` and `up`) gives the scenes that it lists. Where the true up is
known, the error of the chosen one is counted. A film gets a row of frames, and the worst of them is measured:

    covered   the share of the picture that is opaque
    close     the share that is nearer than a tenth of the film's usual depth, as in a wall or in fog
    detail    the mean difference between neighbouring pixels, as a share of the film's median
"""

import argparse
import csv
import math
from contextlib import closing
from pathlib import Path
from time import process_time

import numpy as np
from PIL import Image, ImageDraw

from splatrender import Renderer, SplatError, load
from splatrender.cameras import Viewpoint, plan_still, plan_tour, plan_turntable
from splatrender.cameras.framing import find_up
from splatrender.formats import resolve

AXES = dict(zip(["x", "y", "z", "-x", "-y", "-z"], np.r_[np.eye(3), -np.eye(3)], strict=True))
PLANS = {None: plan_still, "turntable": plan_turntable, "tour": plan_tour}
UPRIGHT_DEGREES = 20


def direction(text):
    text = text.removeprefix("about ")
    vector = AXES[text] if text in AXES else np.array(text.split(","), float)
    return vector / np.linalg.norm(vector)


def scenes_in(argument):
    """Each scene's path, and its true up or None."""
    name, _, up = argument.partition("=")
    path = Path(name)
    if (path / "labels.tsv").is_file():
        with (path / "labels.tsv").open(encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t")
            return [(path / row["file"], direction(row["up"])) for row in rows if row["up"]]
    if up or not path.is_dir() or any(path.glob("*meta.json")):
        return [(path, direction(up) if up else None)]
    return [(each, None) for each in sorted(path.iterdir())]


def opened(path, lod):
    return load(path, **({"lod": lod} if (path / "lod-meta.json").is_file() else {}))


def degrees_between(a, b):
    return math.degrees(math.acos(np.clip(np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b), -1, 1)))


def worst_frame(frames):
    alphas, depths = np.array([each.alpha for each in frames]), np.array([each.depth for each in frames])
    solid = alphas > 0.5
    close = solid & (depths < np.median(depths[solid]) / 10)
    detail = np.array([abs(np.diff(each.rgb.astype(float), axis=1)).mean() for each in frames])
    return (
        f"covered {solid.mean(axis=(1, 2)).min():.2f}  close {close.mean(axis=(1, 2)).max():.2f}  "
        f"detail {detail.min() / np.median(detail):.2f}"
    )


def save_sheet(tiles, columns, path):
    height, width = np.add(tiles[0][1].shape[:2], 2).tolist()
    sheet = Image.new("RGB", (columns * width, math.ceil(len(tiles) / columns) * height), "grey")
    for index, (title, picture) in enumerate(tiles):
        corner = index % columns * width, index // columns * height
        sheet.paste(Image.fromarray(picture), corner)
        ImageDraw.Draw(sheet).text(corner, title, "yellow", stroke_width=1, stroke_fill="black")
    sheet.save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--film", choices=["turntable", "tour"])
    parser.add_argument("--frames", type=int, default=16, help="of each film")
    parser.add_argument("--lod", type=int, default=0, help="for streamed scenes")
    parser.add_argument("--width", type=int, default=224)
    options = parser.parse_args()

    tiles, errors = [], []
    viewpoint = Viewpoint(size=(options.width, options.width * 9 // 16))
    for path, up in (each for argument in options.scenes for each in scenes_in(argument)):
        try:
            scene, framed = opened(path, options.lod), resolve(path).for_framing().load()
        except SplatError as error:
            print(error)
            continue
        start = process_time()
        shots = PLANS[options.film](framed, viewpoint).shots
        line = f"{path.name[:28]:28} {process_time() - start:5.2f} s of CPU"
        picked = np.linspace(0, len(shots) - 1, min(options.frames, len(shots))).round().astype(int).tolist()
        with closing(scene), closing(framed), Renderer(scene, channels=("alpha", "depth")) as renderer:
            found = find_up(framed)
            frames = list(renderer.render_many(shots[index] for index in picked))
        tiles += [(path.name if not index else "", frame.rgb) for index, frame in enumerate(frames)]
        if up is not None:
            errors.append(degrees_between(found.vector, up))
            line += f"  up is {errors[-1]:3.0f} degrees off"
        print(
            line, "(in doubt)" if found.other else "", worst_frame(frames) if options.film else "", flush=True
        )
    if errors:
        print(f"{sum(each <= UPRIGHT_DEGREES for each in errors)} of {len(errors)} are upright")
    if tiles:
        save_sheet(tiles, min(8, len(tiles)), options.output)


if __name__ == "__main__":
    main()
