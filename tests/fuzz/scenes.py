"""Fuzz the scene parsers: `python tests/fuzz/scenes.py [SPECIMEN] -max_total_time=60`. Needs atheris.

An input's first byte picks a specimen of tests/scene_files.py, and the rest replaces one of its files.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))

with atheris.instrument_imports(include=["splatrender", "plyfile"]):
    import splatrender.formats  # noqa: F401
    from splatrender.cleaning import Cleaning

from scene_files import check_sound_or_refused, save, specimens


def main():
    warnings.simplefilter("error")
    flags = [argument for argument in sys.argv[1:] if argument.startswith("-")]
    chosen = [each for name, each in specimens().items() if name in sys.argv or flags == sys.argv[1:]]
    with tempfile.TemporaryDirectory() as temporary:
        corpus, targets = Path(temporary, "corpus"), []
        for index, (files, name) in enumerate(chosen):
            folder = Path(temporary, str(index))
            targets.append((save(folder, files), folder / name))
            save(corpus, {str(index): bytes([index]) + files[name]})

        def try_input(data):
            if data:
                scene, changed = targets[data[0] % len(targets)]
                changed.write_bytes(data[1:])
                check_sound_or_refused(scene, cleaning=Cleaning(clean=len(data) % 8 == 0))

        atheris.Setup([sys.argv[0], str(corpus), "-timeout=5", *flags], try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
