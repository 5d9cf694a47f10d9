"""Whole commands from start to exit, and what our x264 settings save.

python tests/benchmarks/commands.py SCENE [--baseline COMMAND] [--only commands,framing,batch,x264]

`--baseline` is the command that starts another version, which takes turns with ours.
"""

import argparse
import io
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = {
    "still": "render a.png",
    "MP4, 1080p": "turntable a.mp4",
    "MP4, 4K": "turntable a.mp4 --size 3840x2160",
}


def seconds(arguments, program=(sys.executable,)):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([*program, *map(str, arguments)], cwd=folder, check=True)
        return time.perf_counter() - start, sum(path.stat().st_size for path in Path(folder).rglob("*.*"))


def arguments_of(line, *scenes):
    command, output, *options = line.split()
    return [command, *scenes, "-o", output, *options, "--quiet"]


def commands(given):
    """The median of three, in seconds, and megabytes written."""
    programs = [(sys.executable, "-m", "splatrender"), *filter(None, [given.baseline])]
    for name, line in COMMANDS.items():
        arguments = arguments_of(line, given.scene)
        runs = [[seconds(arguments, program) for program in programs] for _ in range(3)]
        columns = [(statistics.median(time for time, _ in own), own[0][1]) for own in zip(*runs, strict=True)]
        print(f"{name:12}", *(f"{time:6.2f} s {size / 1e6:6.1f} MB" for time, size in columns), flush=True)


def framing(given):
    """A still with no flags, and with the camera that it printed: the median of seven, in seconds."""
    for scene in [given.scene, *given.scans]:
        arguments = ["-m", "splatrender", *arguments_of("render a.png", scene)]
        with tempfile.TemporaryDirectory() as folder:
            told = subprocess.run(
                [sys.executable, *arguments[:-1]], cwd=folder, capture_output=True, text=True
            )
        camera = shlex.split(re.search("camera: (.*)", told.stdout + told.stderr)[1])
        runs = [[seconds(arguments + flags)[0] for flags in ([], camera)] for _ in range(7)]
        chosen, given_camera = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{Path(scene).name:24}{chosen:6.2f} {given_camera:6.2f} {chosen - given_camera:+6.2f}",
            flush=True,
        )


def batch(given):
    """Stills of twenty small scans in one command, against one: the median of three, in seconds."""
    with tempfile.TemporaryDirectory() as folder:
        scans = [
            shutil.copy(scan, Path(folder, f"{number}{scan.name}"))
            for number, scan in zip(range(20), cycle(given.scans))
        ]
        for count in 1, 20:
            arguments = ["-m", "splatrender", *arguments_of("render {scene}.png", *scans[:count])]
            print(f"{count:2} {statistics.median(seconds(arguments)[0] for _ in range(3)):6.2f}", flush=True)


def encoded(frames, parameters):
    import av

    file = io.BytesIO()
    with av.open(file, "w", "h264") as container:
        options = {"crf": "18", "preset": "medium", "x264-params": parameters}
        stream = container.add_stream("libx264", 30, options)
        codec = stream.codec_context
        codec.width, codec.height = frames[0].shape[1], len(frames[0]) * 2 // 3
        codec.thread_type, codec.thread_count = "FRAME", 0
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_numpy_buffer(pixels, "yuv420p")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def luma_psnr(video, frames):
    import av

    with av.open(io.BytesIO(video), format="h264") as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        errors = [
            np.mean(np.subtract(*(p[: frame.height : 8] for p in (frame.to_ndarray(), own)), dtype="f") ** 2)
            for frame, own in zip(container.decode(), frames, strict=True)
        ]
    return 10 * np.log10(255**2 / np.mean(errors))


def x264(given):
    """Its `medium` preset and our default, on frames that are in memory."""
    from splatrender import Renderer, cameras, load
    from splatrender.output.encoders.video import X264_DEFAULT
    from splatrender.parallel import CORES

    scene = load(given.scene)
    print(CORES, "cores")
    for size in given.sizes.split(","):
        viewpoint = cameras.Viewpoint(size=tuple(map(int, size.split("x"))))
        with Renderer(scene, pixel_format="yuv420") as renderer:
            shots = cameras.plan_turntable(scene, viewpoint).shots
            frames = [frame.pixels for frame in renderer.render_many(shots)]
        for parameters in "", X264_DEFAULT:
            wall, processor = time.perf_counter(), time.process_time()
            video = encoded(frames, parameters)
            wall, processor = time.perf_counter() - wall, time.process_time() - processor
            figures = f"{wall:5.2f} s {processor / wall:4.1f} cores {len(video) / 1e6:6.3f} MB"
            print(size, figures, f"{luma_psnr(video, frames):.2f} dB", parameters, flush=True)


def main():
    tables = {table.__name__: table for table in (commands, framing, batch, x264)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=lambda name: name if name == "demo" else Path(name).resolve())
    parser.add_argument("--baseline", type=shlex.split)
    parser.add_argument(
        "--scans",
        nargs="+",
        type=lambda name: Path(name).resolve(),
        default=[ROOT / "scenes/demo.ply"],
        help="for framing and the batch",
    )
    parser.add_argument("--sizes", default="1920x1080,3840x2160")
    parser.add_argument("--only", default=",".join(tables))
    given = parser.parse_args()
    for name in given.only.split(","):
        print(f"\n{name}: {tables[name].__doc__ or ''}", flush=True)
        tables[name](given)


if __name__ == "__main__":
    main()
