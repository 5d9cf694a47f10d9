"""Compile every shader variant for Direct3D 12, where wgpu uses FXC. Arguments select entry points."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from splatrender.render.device import shaders
from splatrender.render.device.adapters import open_gpu
from splatrender.render.device.tuning import DISCRETE, SOFTWARE

sys.path.append(str(Path(__file__).parents[1]))
from shader_variants import variants


def main(wanted):
    gpu = open_gpu("D3D12")

    def attempt(shader):
        """The seconds that it took, and any error."""
        began = time.perf_counter()
        try:
            shaders.compile_all(gpu, [shader])
        except Exception as error:
            return 0, f"{shader.file}.{shader.entry} {shader.kernel} {dict(shader.constants)}\n{error}"
        return time.perf_counter() - began, None

    score = gpu.device.create_shader_module(
        code=(files("splatrender.shaders") / "score.wgsl").read_text("utf-8")
    )
    gpu.device.create_compute_pipeline(layout="auto", compute={"module": score})
    shapes = [replace(each, float32_blending=gpu.tuning.float32_blending) for each in (DISCRETE, SOFTWARE)]
    chosen = [shader for shader in variants(shapes) if not wanted or shader.entry in wanted]
    slowest, failed = {}, 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for shader, (seconds, error) in zip(chosen, pool.map(attempt, chosen), strict=True):
            slowest[shader.entry] = max(seconds, slowest.get(shader.entry, 0))
            if error:
                failed += 1
                print(error, flush=True)
    print(
        "Slowest variants, by the clock:",
        ", ".join(f"{entry} {seconds:.1f} s" for entry, seconds in slowest.items()),
    )
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
