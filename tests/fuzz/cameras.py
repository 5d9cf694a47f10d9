"""Fuzz every camera parser: `python tests/fuzz/cameras.py -max_total_time=60` (needs atheris).

An input's first byte picks the file that the rest of it replaces. The property tests share `check`.
"""

import json
import re
import sys
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path

import numpy as np

with ExitStack() as stack:
    if __name__ == "__main__":
        import atheris

        sys.path[0] = str(Path(__file__).parents[1])
        stack.enter_context(atheris.instrument_imports(include=["splatrender"]))
    from filming import EXAMPLES, example, sphere, splats, write

    from splatrender import cameras
    from splatrender.errors import SplatError
    from splatrender.model.sampling import samples
    from splatrender.settings import Sampling

DATAPARSER = {"transform": np.eye(4)[:3].tolist(), "scale": 2}
FILES = [(name, file, content) for name, files in EXAMPLES.items() for file, content in files.items()]
FILES.append(("nerfstudio", "dataparser.json", DATAPARSER))
SEEDS = [
    bytes([index])
    + (data if isinstance(data, bytes) else (data if isinstance(data, str) else json.dumps(data)).encode())
    for index, (_, _, data) in enumerate(FILES)
]
ODD_VALUES = (
    b'0 -1 1e29 -1e29 1e-29 1e999 NaN 5e-324 null true "" "x" "\\u0000\\ud800\\n" [] {} [[1],2] 99999'.split()
)
SCENE = splats(sphere(20), velocity=(1, 0, 0))


def check(data, folder):
    """A file gives finite cameras (True) or one line (False), with no other exception and no warning."""
    name, file, _ = FILES[data[0] % len(FILES)]
    path, damaged = example(name, folder), write(folder / file, data[1:])
    viewpoint = cameras.Viewpoint(cameras=path, dataparser=damaged if file == "dataparser.json" else None)
    try:
        with warnings.catch_warnings(action="error"):
            plans = (
                cameras.plan_animation(SCENE, viewpoint),
                cameras.plan_animation(SCENE, viewpoint, frames=3),
            )
            for shots in (*(plan.shots for plan in plans), cameras.plan_turntable(SCENE, viewpoint).shots):
                for camera, *_ in samples(shots[len(shots) // 2], Sampling(2, shutter=1)):
                    assert np.isfinite(
                        [*camera.position, *camera.world_from_camera.flat, *camera.focal]
                    ).all()
    except SplatError as error:
        assert "\n" not in str(error) and len(str(error)) < 1000
        return False
    return True


def mutated(data, random):
    """Cut it, change one byte, or put an odd value in place of a number, a string or a list."""
    at = random.integers(1, len(data))
    values = list(re.finditer(rb'-?\d[\d.e-]*|"[^"]*"(?!:)|\[[^][]*\]', data[1:]))
    if values and random.random() < 0.7:
        start, end = values[random.integers(len(values))].span()
        return data[: 1 + start] + ODD_VALUES[random.integers(len(ODD_VALUES))] + data[1 + end :]
    return data[:at] + (random.bytes(1) + data[at + 1 :] if random.random() < 0.8 else b"")


def _mutate(data, most, seed):
    if seed % 2 or len(data) < 2:
        return atheris.Mutate(data, most)
    return mutated(data, np.random.default_rng(seed))[:most]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        corpus, work = Path(scratch, "corpus"), Path(scratch, "work")
        for number, seed in enumerate(SEEDS):
            write(corpus / str(number), seed)
        arguments = [*sys.argv, f"-artifact_prefix={tempfile.gettempdir()}/", "-timeout=5", str(corpus)]
        atheris.Setup(arguments, lambda data: data and check(data, work), custom_mutator=_mutate)
        atheris.Fuzz()
