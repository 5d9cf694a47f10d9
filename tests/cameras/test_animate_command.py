import json

import pytest
from filming import colmap_text, photograph, ring

from splatrender.cli import main

KEYS = "--key 0,-1,-4:0,0,0 --key -3,-2,-1:0,0,0"


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_keys_on_the_command_line(tmp_path):
    line = f"animate demo {KEYS} --seconds 2 --fps 2 --size 16x16 -o %d.png --save-cameras saved.json"
    assert main(line.split()) == 0
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert [entry["position"] for entry in saved[::3]] == [[0, -1, -4], [-3, -2, -1]]
    assert (len(saved), saved[0]["fps"], len(list(tmp_path.glob("*.png")))) == (4, 2, 4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--cameras . --cameras b.json -o a.mp4", "--cameras is given 2 times"),
        ("--key 1,2,3 -o a.mp4", "is not EYE:TARGET"),
        (f"{KEYS} --key 1,2,3:1,2,3 -o a.mp4", "key 2: the eye and the target are the same"),
        (f"{KEYS} --cameras . -o a.mp4", "--key places the camera"),
        (f"{KEYS} --frames 9 --seconds 3 -o a.mp4", "--frames or as --seconds"),
        (f"{KEYS} --azimuth 9 -o a.mp4", "not a path"),
        ("--cameras . --every 0 -o a.mp4", "--every must be 1 or more"),
        ("--cameras . -o images/{name}.png", "is an input"),
    ],
)
def test_refusals(options, words, tmp_path, capsys):
    colmap_text(tmp_path, [ring([0])[0].unchecked_replace(name="a.jpg")])
    photograph(tmp_path / "images/a.png")
    assert main(["animate", "demo", *options.split()]) == 2
    assert words in capsys.readouterr().err
