"""How long each kind of output takes to write, with rendering left out.

python tests/benchmarks/outputs.py [SCENE] [--frames 120] [--size 1920x1080] [--only png] [--only h264] ...

A turntable is rendered into memory first, once for each pixel format. With `--frames 1 --size 30000x20000`,
"extra MB" shows what writing a poster needs beyond the poster.
"""

import tempfile
import threading
import time
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import click
import psutil

from splatrender import cameras, formats
from splatrender.output import Output, false_colour
from splatrender.output.destination import Destination
from splatrender.output.writer import Writer
from splatrender.parallel import CORES
from splatrender.render.renderer import Renderer

KINDS = {
    "png": ("%04d.png", {}),
    "jpeg": ("%04d.jpg", {}),
    "webp": ("%04d.webp", {}),
    "webp-animated": ("a.webp", {}),
    "gif": ("a.gif", {}),
    "depth-npy": ("%04d.png", {"depth": "%04d.npy"}),
    "depth-exr": ("%04d.png", {"depth": "%04d.exr"}),
    "depth-preview": ("%04d.png", {"depth": "depth%04d.png"}),
    "h264": ("a.mp4", {}),
    "h264-veryfast": ("a.mp4", {"preset": "veryfast"}),
    "h265": ("a.mp4", {"codec": "h265"}),
    "vp9": ("a.webm", {}),
    "av1": ("a.mp4", {"codec": "av1"}),
    "vp9-alpha": ("a.webm", {"transparent": True}),
    "png-16": ("%04d.png", {"bit_depth": 16}),
    "prores": ("a.mov", {}),
    "prores-alpha": ("a.mov", {"transparent": True}),
    "exr": ("%04d.exr", {}),
}


@contextmanager
def resident_sizes():
    """A list that fills with this process's memory, in bytes, while the block runs."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        yield sizes
    finally:
        done.set()


def measure(target, frames, size):
    """Wall seconds, processor seconds, bytes written and extra bytes of memory."""
    target.encoder()
    destination = Destination(target, [""] * len(frames))
    options = {"frames": len(frames), "size": size, "fps": 30}
    if target.is_depth_preview:
        options["depth_range"] = false_colour.depth_range([frames[0].depth])
    wall, processor = time.perf_counter(), time.process_time()
    with resident_sizes() as memory, Writer([destination], **options) as writer:
        for number, frame in enumerate(frames):
            writer.write(number, frame)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    written = sum(path.stat().st_size for path in set(destination.paths))
    return wall, processor, written, max(memory) - memory[0]


@click.command(help=__doc__)
@click.argument("scene", default="demo")
@click.option("--frames", "count", default=120)
@click.option("--size", default="1920x1080")
@click.option("--only", multiple=True, type=click.Choice(list(KINDS)))
def main(scene, count, size, only):
    scene, size = formats.load(scene), tuple(map(int, size.split("x")))
    # A short run is the start of a full turn, since a video's cost depends on how fast its picture moves.
    shots = list(cameras.plan_turntable(scene, cameras.Viewpoint(size=size), frames=max(count, 120)).shots)

    @lru_cache(1)
    def rendered(pixel_format, transparent, depth):
        background = None if transparent else (0, 0, 0)
        with Renderer(scene, pixel_format=pixel_format, background=background, depth=depth) as renderer:
            return list(renderer.render_many(shots[:count]))

    print(f"{count} frames of {size[0]}x{size[1]} on {CORES} cores")
    print(f"{'output':14} {'seconds':>8} {'frames/s':>9} {'CPU ms/frame':>13} {'MB':>8} {'extra MB':>9}")
    for kind in only or KINDS:
        name, options = KINDS[kind]
        with tempfile.TemporaryDirectory() as folder:
            depth = options.get("depth") and Path(folder, options["depth"])
            output = Output(Path(folder, name), **options | {"depth": depth})
            frames = rendered(output.pixel_format, output.transparent, bool(depth))
            wall, processor, written, memory = measure(output.targets[-1], frames, size)
        rates = f"{wall:8.2f} {count / wall:9.1f} {1000 * processor / count:13.1f}"
        print(f"{kind:14} {rates} {written / 1e6:8.1f} {memory / 1e6:9.0f}", flush=True)


if __name__ == "__main__":
    main()
