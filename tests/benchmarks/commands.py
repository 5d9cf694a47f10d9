"""Whole commands from start to exit, where their time goes, and ways to keep x264 busy.

python tests/benchmarks/commands.py SCENE [--baseline COMMAND] [--only commands,batch,timeline,driver,x264]

`--baseline` is the command that starts another version, which takes turns with ours.
"""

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
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = {
    "still": "render a.png",
    "MP4, 1080p": "turntable a.mp4",
    "MP4, 4K": "turntable a.mp4 --size 3840x2160",
}

# Runs a command, and prints when each stage and each slow import began and ended.
TRACED = """
import builtins, contextlib, os, sys, threading, time
from splatrender.timings import Timings
zero, spans = float(os.environ["STARTED"]), {}

@contextlib.contextmanager
def span(name):
    start = time.time()
    try:
        yield
    finally:
        spans.setdefault(name, []).append((start - zero, time.time() - zero))

def traced_import(name, *rest, load=builtins.__import__, **more):
    watched = name in ("click", "numpy", "wgpu.backends.wgpu_native.extras", "av", "tqdm", "splatrender.cameras")
    with span("import " + name) if watched and name not in sys.modules else contextlib.nullcontext():
        return load(name, *rest, **more)

def watch(frame, event, _):
    name = frame.f_code.co_name
    if name in ("enumerate_adapters_sync", "request_device_sync", "create_compute_pipeline", "create_shader_module",
                "plan_still", "plan_turntable", "prepare", "run", "submit") and "thread" not in frame.f_code.co_filename:
        timer = span(os.path.basename(frame.f_code.co_filename) + " " + name)
        timer.__enter__()
        frame.f_trace_lines = False
        def ended(frame, event, _):
            if event == "return":
                timer.__exit__(None, None, None)
            return ended
        return ended

def report(status, leave=os._exit):
    for name, times in sorted(spans.items(), key=lambda item: item[1][0]):
        busy = sum(end - start for start, end in times)
        print(f"  {times[0][0]:6.3f} {max(end for _, end in times):6.3f} {busy:6.3f} {len(times):4} {name}")
    print(f"  {time.time() - zero:6.3f} done", flush=True)
    leave(status)

spans["python"] = [(0, time.time() - zero)]
Timings.measure = lambda self, stage: span(stage)
builtins.__import__, os._exit = traced_import, report
threading.settrace(watch), sys.settrace(watch)
from splatrender.cli import program
report(program())
"""

# Opens the device, with or without first waking Vulkan's driver while wgpu is still being imported.
DRIVER = """
import ctypes, os, sys, threading, time
start, marks = time.time(), []
mark = lambda name: marks.append(f"{name} {time.time() - start:.3f}")
def wake():
    vulkan, instance, count = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p(), ctypes.c_uint32()
    vulkan.vkCreateInstance((ctypes.c_uint64 * 8)(1), None, ctypes.byref(instance)); mark("instance")
    vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None); mark("physical")
if "wake" in sys.argv: threading.Thread(target=wake).start()
if "nogc" in sys.argv: import gc; gc.disable()
if "switch" in sys.argv: sys.setswitchinterval(2e-4)
from splatrender.render.device.adapters import adapters, open_gpu
mark("wgpu")
def device(): adapters(); mark("adapters"); open_gpu(); mark("device")
thread = threading.Thread(target=device); thread.start()
import numpy, splatrender.cameras, splatrender.render.renderer
mark("imports"); thread.join(); print(" ", *marks, end=" ", flush=True)
if "quit" in sys.argv: os._exit(0)
"""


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
    """From, to, seconds in all, calls. Tracing slows Python down."""
    for name in ("still", "MP4, 1080p"):
        print(name, flush=True)
        print(f"  {seconds(['-c', TRACED, *arguments_of(COMMANDS[name], given.scene)])[0]:6.3f} exit")


def driver(given):
    for design in ("plain", "plain", "quit", "quit nogc switch", "quit nogc switch wake", "quit wake"):
        print(f"exit {seconds(['-c', DRIVER, *design.split()])[0]:.3f}: {design}", flush=True)


def encoded(frames, threads, parameters):
    import av

    file = io.BytesIO()
    with av.open(file, "w", "h264") as container:
        options = {"crf": "18", "preset": "medium", "x264-params": parameters}
        stream = container.add_stream("libx264", 30, options)
        codec = stream.codec_context
        codec.width, codec.height = frames[0].shape[1], len(frames[0]) * 2 // 3
        codec.thread_type, codec.thread_count = "FRAME", threads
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
    """Encoders side by side, threads of each, and x264's parameters, on frames that are in memory."""
    from splatrender import Renderer, cameras, load

    designs = [
        (1, 0, ""),
        (1, 0, "ref=1"),
        (1, 0, "ref=1:lookahead-threads=12"),
        (1, 40, "ref=1:lookahead-threads=16"),
        (1, 0, "ref=1:lookahead-threads=12:weightp=0"),
        (1, 0, "ref=1:lookahead-threads=12:rc-lookahead=20:sync-lookahead=20"),
        (2, 16, "ref=1:lookahead-threads=6"),
        (3, 12, "ref=1:lookahead-threads=4"),
        (1, 0, "ref=1:lookahead-threads=12:mvrange-thread=24:sync-lookahead=40"),
        (1, 0, "lookahead-threads=12"),
        (4, 8, "ref=1:lookahead-threads=4"),
    ]
    scene = load(given.scene)
    print(len(os.sched_getaffinity(0)), "cores allowed of", os.cpu_count())
    for size in given.sizes.split(","):
        viewpoint = cameras.Viewpoint(size=tuple(map(int, size.split("x"))))
        with Renderer(scene, pixel_format="yuv420") as renderer:
            shots = cameras.plan_turntable(scene, viewpoint).shots
            frames = [frame.pixels for frame in renderer.render_many(shots)]
        for parts, threads, parameters in designs if viewpoint.size[1] < 2000 else designs[:8]:
            runs = [frames[120 * part // parts : 120 * (part + 1) // parts] for part in range(parts)]
            wall, processor = time.perf_counter(), time.process_time()
            with ThreadPoolExecutor(parts) as pool:
                video = b"".join(pool.map(encoded, runs, [threads] * parts, [parameters] * parts))
            wall, processor = time.perf_counter() - wall, time.process_time() - processor
            figures = f"{wall:5.2f} s {processor / wall:4.1f} cores {len(video) / 1e6:6.3f} MB"
            print(size, figures, f"{luma_psnr(video, frames):.2f} dB", parts, threads, parameters, flush=True)


def main():
    tables = {table.__name__: table for table in (commands, batch, timeline, driver, x264)}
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
