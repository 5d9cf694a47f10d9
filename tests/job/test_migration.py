"""Sequences that 0.1.0 began. It wrote tests/data/resume_0.1.0 with these commands, two frames each."""

import shutil
from pathlib import Path

import pytest
from writing import contents

from splatrender.cli import main

TESTS = Path(__file__).parents[1]
CAMERA = "--eye 0,0,-4 --target 0,0,0 --up -y --size 16x16 --quiet"
TURNTABLE = f"turntable clip/0.ply {CAMERA} --frames 3"
TIMELINE = f"animate clip {CAMERA} -o timeline/%d.png"


@pytest.fixture
def resume(tmp_path, monkeypatch, capfd):
    shutil.copytree(TESTS / "data/resume_0.1.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("clip").mkdir()
    for number in 0, 1:
        shutil.copy(TESTS.parent / "scenes/two_films.ply", f"clip/{number}.ply")
    return lambda line: (main([*line.split(), "--resume"]), capfd.readouterr().err)


def test_its_frames_are_kept_and_move_to_the_new_record(resume):
    earlier = contents(Path("colour"))
    for written in 2, 3:
        status, said = resume(f"{TURNTABLE} -o colour/%d.png --depth depth/%d.png")
        assert status == 0 and f"{written} of 3 frames are written already" in said
    assert earlier.items() < contents(Path("colour")).items()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("-o depth/%d.png --depth colour/%d.png", "another pass"),
        ("-o colour/%d.png --start-frame 1", "another pass"),
        ("-o colour/%d.png --low-pass 0.1", "another scene"),
        ("-o colour/%d.png --background white", "other settings"),
        ("-o colour/%d.png --fov 40", "other cameras"),
    ],
)
def test_another_job_is_still_refused(resume, options, reason):
    status, said = resume(f"{TURNTABLE} {options}")
    assert status == 1 and reason in said


@pytest.mark.parametrize("line", [TIMELINE, f"{TURNTABLE} -o colour/%d.png --kernel 3dgut"])
def test_what_cannot_be_trusted_is_drawn_again(resume, line):
    status, said = resume(line)
    assert status == 0 and "all are drawn again" in said and "written already" not in said
    assert "written already" in resume(line)[1]
