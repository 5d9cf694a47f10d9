"""Long jobs: parts, resuming, bounded memory, and every way of being cut short."""

import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from writing import approach, blobs, card, contents, decode, drafts, listing, posix_only, write

from splatrender import job
from splatrender.errors import SplatError
from splatrender.model.scene import Clip
from splatrender.model.stage import Stage
from splatrender.model.timeline import Timeline
from splatrender.model.transform import Transform
from splatrender.output import Output, writer
from splatrender.output.encoders import bands, png, video
from splatrender.output.picture import Picture
from splatrender.output.record import Record
from splatrender.settings import Sampling, Settings
from splatrender.timings import Timings

WITH_HELPERS = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
KILL = 9  # which Windows has no name for

# Draws 5 frames, says so, and then waits for a signal with the sixth PNG half written or the video open.
STALLING_JOB = """
import sys, threading, time
from splatrender.output.encoders import png
from writing import card, write

def half_write(file, picture, write=png.write):
    write(file, picture)
    if (picture.pixels()[1] == card((96, 64), 5)[1]).all():
        file.truncate(50)
        time.sleep(0.5)

def draw(size, number, channels):
    if number == 6:
        time.sleep(0.2)
        print("stalled", flush=True)
        time.sleep(60)
    return card(size, number, channels)

png.write = half_write
try:
    write(sys.argv[1], 9, draw=draw)
except KeyboardInterrupt:
    sys.exit(130)
"""


def interrupted(path, signal_number):
    command = [sys.executable, "-c", STALLING_JOB, path]
    with subprocess.Popen(
        command, env=WITH_HELPERS, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"stalled\n"
        process.send_signal(signal_number)
        assert process.stderr.read() == b""
    return process.returncode


def failing_at(last):
    def draw(size, number, channels):
        if number == last:
            raise SplatError("the device was lost")
        return card(size, number, channels)

    return draw


@pytest.fixture
def whole(tmp_path):
    """The files of an uninterrupted job of nine frames."""
    write(tmp_path / "whole/%04d.png", 9)
    return contents(tmp_path / "whole")


def test_sequence_is_numbered_from_zero_and_reports_progress(tmp_path):
    steps, notes = [], []
    assert write(tmp_path / "a/b/%04d.png", 3, on_progress=lambda *step: steps.append(step), notes=notes) == 3
    assert (steps, notes) == ([(0, 3), (1, 3), (2, 3), (3, 3)], [])
    assert listing(tmp_path / "a/b") == [
        ".%04d.png.splatrender",
        "0000.png",
        "0001.png",
        "0002.png",
    ]
    assert np.array_equal(Image.open(tmp_path / "a/b/0002.png"), card((96, 64), 2))


def test_single_files_come_alone_with_the_usual_permissions(tmp_path):
    (tmp_path / "plain").touch()
    write(tmp_path / "a.png")
    write(tmp_path / "a.mp4", 2)
    assert listing(tmp_path) == ["a.mp4", "a.png", "plain"]
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_parts_share_a_folder_at_once(tmp_path, whole):
    pattern, notes = tmp_path / "farm/%04d.png", []
    write(pattern, 9, frame_range=(3, 4))
    assert list(contents(pattern.parent)) == ["0003.png"]
    code = "import sys, writing; writing.write(sys.argv[1], 9, frame_range=eval(sys.argv[2]))"
    commands = [[sys.executable, "-c", code, pattern, part] for part in ("None, 3", "4, 6", "6, 99")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda command: subprocess.run(command, env=WITH_HELPERS, check=True), commands))
    assert contents(pattern.parent) == whole
    assert write(pattern, 9, resume=True, notes=notes) == 0
    assert notes == ["Resuming: 9 of 9 frames are written already"]


def test_many_parts_can_start_at_the_same_moment(tmp_path):
    start = threading.Barrier(8)

    def claim(pattern):
        record = Record(pattern, {"scene": "the same"})
        start.wait(10)
        record.claim()
        assert os.name == "nt" or not record.difference()  # Windows may hide a file during a rename
        return record

    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(claim, [tmp_path / f"{run}_%d.png" for run in range(40) for _ in range(8)]))
    assert not any(record.difference() for record in records) and len(listing(tmp_path)) == 40


def test_part_of_a_video_or_one_frame_by_name(tmp_path):
    write(tmp_path / "a.mp4", 9, frame_range=(2, 5))
    write(tmp_path / "a.png", 9, frame_range=(2, 3))
    frames = decode(tmp_path / "a.mp4").astype(float)
    assert len(frames) == 3
    assert np.median(np.abs(frames[0] - decode(tmp_path / "a.png")[0])) <= 1


def test_resume_redraws_what_is_missing_damaged_or_replaced(tmp_path, whole):
    folder = tmp_path / "whole"
    (folder / "0001.png").unlink()
    (folder / "0004.png").write_bytes(whole["0004.png"][:-1])
    write(folder / "0008.png")
    record = (folder / ".%04d.png.splatrender").read_bytes()
    assert write(folder / "%04d.png", 9, resume=True, settings=Settings(variant="radix8")) == 3
    assert contents(folder) == whole
    assert (folder / ".%04d.png.splatrender").read_bytes() == record


def test_resume_needs_both_colour_and_depth(tmp_path):
    options = {"depth": tmp_path / "depth/%d.png", "resume": True}
    assert write(tmp_path / "%d.png", 4, **options) == 4
    depths = contents(tmp_path / "depth")
    (tmp_path / "depth/2.png").unlink()
    assert write(tmp_path / "%d.png", 4, **options) == 1
    assert contents(tmp_path / "depth") == depths


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"scene": blobs(seed=1)}, "another scene"),
        ({"scene": replace(blobs(), antialias=True)}, "another scene"),
        ({"shots": approach(9, (64, 64))}, "another size"),
        ({"shots": approach(9)[::-1]}, "other cameras"),
        ({"shots": [replace(shot, time=0.5) for shot in approach(9)]}, "other cameras or times"),
        ({"settings": Settings(background=(1, 1, 1))}, "other settings"),
        ({"settings": Settings(sampling=Sampling(samples=4))}, "other settings"),
        ({"bit_depth": 16}, "other settings"),
        ({"scene": replace(blobs(), kernel="2dgs")}, "another scene"),
        ({"scene": Stage([blobs()])}, "another scene"),
        ({"settings": Settings(sampling=Sampling(smooth_order=True))}, "other settings"),
        (
            {"shots": [replace(shot, poses={"scene": Transform(scale=2)}) for shot in approach(9)]},
            "other cam",
        ),
        ({"shots": [replace(shot, holdout=np.ones((64, 96))) for shot in approach(9)]}, "other cam"),
        ({"start_frame": 1}, "`start_frame`"),
    ],
)
def test_resume_refuses_another_job(tmp_path, whole, change, reason):
    with pytest.raises(SplatError, match=f"cannot resume.*{reason}"):
        write(tmp_path / "whole/%04d.png", **{"shots": 9, **change}, resume=True)
    assert contents(tmp_path / "whole") == whole


def test_resume_refuses_another_precision_but_can_add_depth(tmp_path):
    write(tmp_path / "%d.exr", 2)
    with pytest.raises(SplatError, match="another pass, bit depth"):
        write(tmp_path / "%d.exr", 2, resume=True, bit_depth=32)
    assert write(tmp_path / "%d.exr", 2, resume=True, depth=tmp_path / "%d.npy") == 2


def test_resume_tells_the_passes_apart(tmp_path):
    colour, other = tmp_path / "c/%d.png", tmp_path / "z/%d.png"
    write(colour, 2, depth=other)
    for path, options in (
        (other, {"depth": colour}),
        (colour, {"depth": other, "depth_mode": "median"}),
        (colour, {"normals": other}),
    ):
        with pytest.raises(SplatError, match="another pass"):
            write(path, 2, resume=True, **options)


def test_frames_are_numbered_and_chosen_from_the_start_frame(tmp_path):
    write(tmp_path / "shot.####.png", 4, start_frame=1001, frame_range=(1002, 1004))
    assert sorted(contents(tmp_path)) == ["shot.1002.png", "shot.1003.png"]
    assert np.array_equal(Image.open(tmp_path / "shot.1002.png"), card((96, 64), 1))
    assert write(tmp_path / "shot.####.png", 4, start_frame=1001, resume=True) == 2


@pytest.mark.parametrize("name", ["%d.png", "%d.exr", "a.mp4", "a.mov"])
@pytest.mark.parametrize("background", [(0, 0, 0), (0.2, 0.4, 1.0)])
def test_a_job_that_shows_nothing_says_so(tmp_path, name, background):
    def notes_with(speck):
        def draw(size, number, channels):
            pixels = np.full((*size[::-1], 3), np.multiply(background, 255), np.uint8)
            pixels[3, 5, 1] += speck * (number == 1)
            return pixels

        notes = []
        write(tmp_path / name, 3, draw=draw, settings=Settings(background=background), notes=notes)
        return notes

    assert notes_with(9) == [] and notes_with(0)[0].startswith("nothing shows in any frame: ")


def test_resume_notices_a_changed_file_of_a_timeline(tmp_path):
    source = tmp_path / "7.ply"
    source.write_bytes(b"trained once")
    timeline = Timeline(lambda index: blobs(seed=index), [Clip(1)] * 9, (source,), content=(source,))
    assert [write(tmp_path / "%d.png", 2, scene=timeline, resume=True) for _ in range(2)] == [2, 0]
    source.write_bytes(b"trained anew")
    timeline = Timeline(lambda index: blobs(seed=index), [Clip(1)] * 9, (source,), content=(source,))
    with pytest.raises(SplatError, match="another scene"):
        write(tmp_path / "%d.png", 2, scene=timeline, resume=True)


@pytest.mark.parametrize("record", [None, b"", b"\xff\0", b"[]\n", b'{"version": 1}\n', b'{"version": 2}\n'])
def test_resume_refuses_frames_without_a_usable_record(tmp_path, whole, record):
    path = tmp_path / "whole/.%04d.png.splatrender"
    path.unlink() if record is None else path.write_bytes(record)
    with pytest.raises(SplatError, match="cannot resume"):
        write(tmp_path / "whole/%04d.png", 9, resume=True)


def test_resuming_a_job_that_was_replacing_another_keeps_none_of_the_other(tmp_path, whole):
    pattern = tmp_path / "frames/%04d.png"
    write(pattern, 9, scene=blobs(seed=1), draw=lambda size, number, channels: card(size, number + 1))
    with pytest.raises(SplatError, match="device was lost"):
        write(pattern, 9, draw=failing_at(4))
    assert write(pattern, 9, resume=True) >= 5
    assert contents(pattern.parent) == whole


def test_a_job_that_draws_nothing_leaves_the_earlier_one_resumable(tmp_path, whole):
    with pytest.raises(SplatError, match="device was lost"):
        write(tmp_path / "whole/%04d.png", 9, scene=blobs(seed=1), draw=failing_at(0))
    assert write(tmp_path / "whole/%04d.png", 9, resume=True) == 0


def test_stale_frames_are_mentioned_and_kept(tmp_path, whole):
    folder, notes = tmp_path / "whole", []
    (folder / "12.png").touch()
    write(folder / "%04d.png", 6, frame_range=(0, 5), notes=notes)
    assert "3 frames (0006.png to 0008.png) from an earlier sequence" in notes[0]
    assert "outside this range, 1 frame (0005.png) from other cameras" in notes[1]
    assert len(contents(folder)) == 10


@posix_only
@pytest.mark.parametrize(
    ("signal_number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (KILL, -9)]
)
def test_a_signal_leaves_whole_frames_that_resume(tmp_path, whole, signal_number, status):
    pattern = tmp_path / "frames/%04d.png"
    assert interrupted(pattern, signal_number) == status
    kept = contents(pattern.parent)
    assert kept and kept.items() < whole.items()
    assert signal_number == KILL or not drafts(pattern.parent)
    assert write(pattern, 9, resume=True) == 9 - len(kept)
    assert contents(pattern.parent) == whole
    assert not drafts(pattern.parent)


@posix_only
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, KILL])
def test_a_signal_leaves_an_earlier_video_intact(tmp_path, signal_number):
    (tmp_path / "a.mp4").write_bytes(b"earlier")
    interrupted(tmp_path / "a.mp4", signal_number)
    assert contents(tmp_path) == {"a.mp4": b"earlier"}
    assert len(drafts(tmp_path)) == (signal_number == KILL)
    write(tmp_path / "a.mp4", 2)
    assert listing(tmp_path) == ["a.mp4"]


def test_two_runs_to_one_video_leave_each_others_drafts(tmp_path):
    def other_run(done, total):
        if done == 1:
            command = [
                sys.executable,
                "-c",
                "import sys, writing; writing.write(sys.argv[1], 2)",
                tmp_path / "a.mp4",
            ]
            subprocess.run(command, env=WITH_HELPERS, check=True)

    write(tmp_path / "a.mp4", 5, on_progress=other_run)
    assert listing(tmp_path) == ["a.mp4"] and len(decode(tmp_path / "a.mp4")) == 5


def test_drafts_of_other_files_stay_until_they_are_abandoned(tmp_path):
    running, abandoned = (tmp_path / f".splatrender-00000000-{digit}.part" for digit in "12")
    running.touch()
    abandoned.touch()
    os.utime(abandoned, (0, time.time() - 25 * 3600))
    write(tmp_path / "a.png")
    assert drafts(tmp_path) == [running]


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "exr", "gif", "mp4", "mov", "webm", "npy"])
@pytest.mark.parametrize(
    "room", [lambda size: size // 2, lambda size: size - 1], ids=["half", "all but a byte"]
)
def test_a_full_disk_leaves_an_earlier_output_intact(tmp_path, suffix, room):
    """A limit on file size fails writes as a full disk does, the short write before the error included."""
    resource = pytest.importorskip("resource")
    path = tmp_path / f"a.{suffix}"
    output, options = (tmp_path / "b.png", {"depth": path}) if suffix == "npy" else (path, {})
    write(output, **options)
    earlier, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room(len(earlier[path.name])), limits[1]))
    try:
        with pytest.raises(SplatError, match=f"^cannot write .*a.{suffix}: .*free some space"):
            write(output, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == earlier
    assert not drafts(tmp_path)


@pytest.mark.parametrize("step", ["__init__", "prepare", "append", "finish"])
def test_a_failed_video_encoder_stops_the_job_and_both_outputs(tmp_path, monkeypatch, step):
    def fail(*arguments):
        raise RuntimeError("out of\nluck")

    monkeypatch.setattr(video.Encoder, step, fail)
    (tmp_path / "a.mp4").write_bytes(b"earlier")
    steps, threads = [], threading.active_count()
    with pytest.raises(SplatError, match=r"a.mp4: the H.264 encoder failed \(out of luck\)"):
        shots = approach(9 if step == "finish" else 999, (16, 16))
        write(tmp_path / "a.mp4", shots, depth=tmp_path / "d.gif", on_progress=lambda *s: steps.append(s))
    assert len(steps) < 999
    assert listing(tmp_path) == ["a.mp4"] and contents(tmp_path) == {"a.mp4": b"earlier"}
    assert threading.active_count() <= threads


def test_a_failed_picture_encoder_leaves_frames_that_resume(tmp_path, whole, monkeypatch):
    def flaky(file, picture, write=png.write):
        write(file, picture)
        if np.array_equal(picture.pixels(), card((96, 64), 5)):
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(SplatError, match=r"0005.png: .*\(MemoryError\)"):
        patch.setattr(png, "write", flaky)
        write(tmp_path / "frames/%04d.png", 9)
    assert 0 < write(tmp_path / "frames/%04d.png", 9, resume=True) <= 4
    assert contents(tmp_path / "frames") == whole


@pytest.mark.parametrize("name", ["%d.png", "a.mp4", "a.gif", "a.webp"])
@pytest.mark.parametrize("allowed", [0, 2])
def test_waiting_frames_are_bounded_by_bytes(tmp_path, monkeypatch, name, allowed):
    alive, most = weakref.WeakValueDictionary(), []

    class Watched(writer.Writer):
        def write(self, number, frame, camera):
            monkeypatch.setattr(writer, "_WAITING_BYTES", allowed * frame.pixels.nbytes)
            alive[number] = frame.pixels
            most.append(len(alive))
            super().write(number, frame, camera)

    monkeypatch.setattr(job, "Writer", Watched)
    write(tmp_path / name, 60)
    assert np.median(most) <= allowed + 2 and max(most) <= allowed + 2 + bands.CORES


def test_a_large_png_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(bands, "_BAND_BYTES", 1 << 14)
    monkeypatch.setattr(bands, "CORES", 1)
    frame = writer.Frame(np.zeros((20_000, 200, 3), np.uint8))
    (target,) = Output(tmp_path / "a.png").targets
    with target.path.open("wb") as file, ThreadPoolExecutor(1) as pool:
        tracemalloc.start()
        png.write(file, Picture(frame, target, pool))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < frame.pixels.nbytes / 4


def test_real_renders_keep_their_colours_from_png_to_every_video(tmp_path):
    scene, shots, timings, notes = blobs(), approach(3, (160, 128)), Timings(), []
    shots = [replace(shot, camera=shot.camera.unchecked_replace(focal=(900.0, 900.0))) for shot in shots]
    for name in ("%d.png", "a.mp4", "a.mov"):
        output = Output(tmp_path / name, depth=tmp_path / "%d.npy")
        job.run(job.Job(scene, shots, Settings(), output), timings=timings, on_note=notes.append)
    pictures = decode(tmp_path / "%d.png", (160, 128), "rgb24").astype(float)
    assert pictures.mean() > 40
    for name in ("a.mp4", "a.mov"):
        error = decode(tmp_path / name, (160, 128), "rgb24") - pictures
        assert np.abs(error.mean((0, 1, 2))).max() < 1 and np.abs(error).mean() < 2.5
    assert 4.5 < np.median(np.load(tmp_path / "2.npy")) < 6
    assert notes[0].startswith("Rendering on ") and timings.seconds["encode"] > 0
