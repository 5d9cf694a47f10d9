"""Depth as other renderers save it."""

import random
from contextlib import suppress

import numpy as np
import OpenEXR
import pytest
from writing import Cards, write

from splatrender.errors import SplatError
from splatrender.job.holdout import read_depth

DEPTH = np.float32([[1, 2, 3], [4, np.inf, np.nan]])
READ = [[1, 2, 3], [4, 0, 0]]
OTHER = np.ones((2, 3), np.float32)


def save_exr(path, channels, **header):
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, dict(channels)).write(str(path))
    return path


@pytest.mark.parametrize(
    "channels",
    [
        {"Z": DEPTH, "R": OTHER},
        {"depth.Z": DEPTH.astype(np.float16), "N.Z": OTHER, "R": OTHER},
        {"ViewLayer.Depth.Z": DEPTH, "ViewLayer.Normal.Z": OTHER, "ViewLayer.Combined.A": OTHER},
        {"R": DEPTH, "G": DEPTH, "B": DEPTH, "A": OTHER},
        {"V": DEPTH},
    ],
)
def test_the_depth_channel_is_found(tmp_path, channels):
    assert read_depth(save_exr(tmp_path / "é.exr", channels), (3, 2)).tolist() == READ


@pytest.mark.parametrize(
    ("corner", "expected"), [((1, 1), [[0, 0, 0], [0, 1, 2]]), ((-1, 0), [[2, 3, 0], [0, 0, 0]])]
)
def test_a_data_window_is_put_in_its_place(tmp_path, corner, expected):
    low = np.int32(corner)
    windows = {"dataWindow": (low, low + np.int32([2, 1])), "displayWindow": (low * 0, np.int32([2, 1]))}
    assert read_depth(save_exr(tmp_path / "a.exr", {"Z": DEPTH}, **windows), (3, 2)).tolist() == expected


def test_npy_and_what_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", DEPTH.astype(">f8")[:, :, None])
    assert read_depth(tmp_path / "a.npy", (3, 2)).tolist() == READ
    for array, words in (DEPTH.T, "is 2x3 and the picture 3x2"), (-OTHER, "negative"), (OTHER > 0, "floats"):
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(SplatError, match=words):
            read_depth(tmp_path / "a.npy", (3, 2))
    with pytest.raises(SplatError, match="which of G, R is depth"):
        read_depth(save_exr(tmp_path / "a.exr", {"R": DEPTH, "G": OTHER}), (3, 2))


def test_damaged_files_are_read_or_refused(tmp_path):
    np.save(tmp_path / "a.npy", DEPTH)
    rng = random.Random(0)
    for path in tmp_path / "a.npy", save_exr(tmp_path / "a.exr", {"Z": DEPTH}):
        sound = path.read_bytes()
        for _ in range(200):
            at = rng.randrange(len(sound))
            path.write_bytes(sound[:at] + rng.choice([b"", rng.randbytes(1) + sound[at + 1 :]]))
            with suppress(SplatError):
                assert read_depth(path, (3, 2)).shape == (2, 3)


def test_a_sequence_is_attached_protected_and_part_of_the_job(tmp_path, monkeypatch):
    def render_many(self, shots, draw=Cards.render_many):
        return draw(self, (seen.append(shot.holdout[0, 0]) or shot for shot in shots))

    seen, options = [], {"holdout": tmp_path / "z.##.npy", "start_frame": 7}
    monkeypatch.setattr(Cards, "render_many", render_many)
    for number in 7, 8:
        np.save(tmp_path / f"z.0{number}.npy", np.full((64, 96), float(number)))
    write(tmp_path / "%d.png", 2, **options)
    assert seen == [7, 8] and write(tmp_path / "%d.png", 2, resume=True, **options) == 0
    with pytest.raises(SplatError, match=r"z.09.npy: no such holdout"):
        write(tmp_path / "%d.png", 3, **options)
    with pytest.raises(SplatError, match="is an input"):
        write(tmp_path / "%d.png", 2, depth=options["holdout"], **options)
    np.save(tmp_path / "z.08.npy", np.zeros((64, 96)))
    with pytest.raises(SplatError, match="another `holdout`"):
        write(tmp_path / "%d.png", 2, resume=True, **options)
