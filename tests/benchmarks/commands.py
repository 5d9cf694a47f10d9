"""Whole commands from start to exit, where their time goes, and what our x264 settings save.

python tests/benchmarks/commands.py SCENE [--baseline COMMAND] [--only commands,batch,timeline,designs,x264]

`--baseline` is the command that starts another version, which takes turns with ours.
"""

# ruff: noqa: E501
import argparse
import io
import os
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

# Runs a command, and prints when each stage, each slow import and each of some calls began and ended.
TRACED = """
import builtins, contextlib, functools, os, sys, time
from splatrender.timings import Timings
zero, spans = float(os.environ["STARTED"]), {}
IMPORTS = "click numpy wgpu.backends.wgpu_native.extras av tqdm splatrender.cameras splatrender.render.renderer"
CALLS = {
    "wgpu.backends.wgpu_native._api": "GPU.enumerate_adapters_sync GPUAdapter.request_device_sync GPUDevice.create_shader_module GPUDevice.create_compute_pipeline GPUQueue.submit",
    "splatrender.cameras": "plan_still plan_turntable",
    "splatrender.render.renderer": "Renderer.__init__ Renderer.prepare Renderer.close",
    "splatrender.job": "run Preflight Writer.write Writer.__exit__",
}

@contextlib.contextmanager
def span(name):
    start = time.time()
    try:
        yield
    finally:
        spans.setdefault(name, []).append((start - zero, time.time() - zero))

def traced_import(name, *rest, load=builtins.__import__, **more):
    with span("import " + name) if name not in sys.modules and name in IMPORTS.split() else contextlib.nullcontext():
        found = load(name, *rest, **more)
    for module in [each for each in list(CALLS) if each in sys.modules and not sys.modules[each].__spec__._initializing]:
        for call in CALLS.pop(module, "").split():
            *path, last = call.split(".")
            owner = functools.reduce(getattr, path, sys.modules[module])
            setattr(owner, last, span(call)(getattr(owner, last)))
    return found

def report(status, leave=os._exit):
    for name, times in sorted(spans.items(), key=lambda item: item[1][0]):
        busy = sum(end - start for start, end in times)
        print(f"  {times[0][0]:6.3f} {max(end for _, end in times):6.3f} {busy:6.3f} {len(times):4} {name}")
    print(f"  {time.time() - zero:6.3f} done", flush=True)
    leave(status)

spans["python"] = [(0, time.time() - zero)]
Timings.measure = lambda self, stage: span(stage)
builtins.__import__, os._exit = traced_import, report
from splatrender.cli import program
sys.exit(program())
"""

# Experiments, each run before the program.
TUNED = "from splatrender.output.encoders import video as v; v.X264_DEFAULT += "
HEAP = "import ctypes; m = ctypes.CDLL(None).mallopt; m(-3, 32 << 20); m(-1, 1 << 30); m(-2, 64 << 20)\n"
DESIGNS = {
    "as it is": "",
    "heap": HEAP,
    "no change but the early import": TUNED + "''",
    "sync 8": TUNED + "':sync-lookahead=8'",
    "threads 18": TUNED + "':threads=18'",
    "dia": TUNED + "':me=dia'",
    "small batches": "from splatrender.render.device import tuning as t; vars(t.DISCRETE).update(max_views=4)",
}


def seconds(arguments, program=(sys.executable,)):
    with tempfile.TemporaryDirectory() as folder:
        start = time.time()
        environment = os.environ | {"STARTED": str(start)}
        subprocess.run([*program, *map(str, arguments)], cwd=folder, env=environment, check=True)
        return time.time() - start, sum(path.stat().st_size for path in Path(folder).rglob("*.*"))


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


def timeline(given):
    """From, to, seconds in all, calls."""
    for name in ("still", "MP4, 4K"):
        print(name, flush=True)
        print(f"  {seconds(['-c', TRACED, *arguments_of(COMMANDS[name], given.scene)])[0]:6.3f} exit")


def designs(given):
    """The 4K video, three times, in seconds."""
    start = "\nimport sys; from splatrender.cli import program; sys.exit(program())"
    arguments = arguments_of(COMMANDS["MP4, 4K"], given.scene)
    runs = [[seconds(["-c", code + start, *arguments])[0] for code in DESIGNS.values()] for _ in range(3)]
    for name, times in zip(DESIGNS, zip(*runs, strict=True), strict=True):
        print(*(f"{each:6.3f}" for each in times), name)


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

    scene = load(given.scene)
    print(len(os.sched_getaffinity(0)), "cores allowed of", os.cpu_count())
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
    tables = {table.__name__: table for table in (commands, batch, timeline, designs, x264)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=lambda name: name if name == "demo" else Path(name).resolve())
    parser.add_argument("--baseline", type=shlex.split)
    parser.add_argument(
        "--scans", nargs="+", type=Path, default=[ROOT / "scenes/demo.ply"], help="for the batch"
    )
    parser.add_argument("--sizes", default="1920x1080,3840x2160")
    parser.add_argument("--only", default=",".join(tables))
    given = parser.parse_args()
    for name in given.only.split(","):
        print(f"\n{name}: {tables[name].__doc__ or ''}", flush=True)
        tables[name](given)


if __name__ == "__main__":
    main()
