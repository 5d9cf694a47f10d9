"""Folders, globs and timelines."""

import weakref

import numpy as np
import pytest
import scene_files as make
from scene_files import config, gaussians, ply, refusal, save, spacetime

from splatrender import SplatError, load
from splatrender.cleaning import Cleaning
from splatrender.model.scene import Clip
from splatrender.model.timeline import AHEAD, Timeline, samples

MODEL = "point_cloud/iteration_{}/point_cloud.ply"
ONE_FRAME = Clip(frames=1, end=0)


def lengths(timeline):
    return [len(timeline.scene(index)) for index in range(timeline.count)]


def frames(name, numbers):
    """Files whose number of splats is the number in their name."""
    return {name.format(number): ply(gaussians(number, 1)) for number in numbers}


def test_a_training_folder_is_its_latest_iteration(tmp_path):
    save(tmp_path, frames(MODEL, [7, 30]) | {"input.ply": b"", "cfg_args": config(white_background=True)})
    (tmp_path / "point_cloud/iteration_31").mkdir()
    for folder in (tmp_path, tmp_path / "point_cloud", tmp_path / "point_cloud/iteration_30"):
        scene = load(folder)
        assert len(scene) == 30 and scene.background == (1, 1, 1)


def test_a_trainers_snapshots_are_not_frames(tmp_path):
    save(tmp_path, frames("export_{}.ply", [2000, 10000]))
    assert len(load(tmp_path)) == 10000 and lengths(load(tmp_path / "*.ply")) == [2000, 10000]


@pytest.mark.parametrize("pattern", ["", "*", "fr*.PLY", "frame_*[0-9].PLY"])
def test_frames_play_in_numeric_order(tmp_path, pattern):
    folder = tmp_path / "prise [1] é*"
    save(
        folder, frames("frame_{}.PLY", [10, 9, 11]) | {"meta.json": b"{}", "._frame_9.PLY": b"", "a.txt": b""}
    )
    timeline = load(folder / pattern)
    assert lengths(timeline) == [9, 10, 11]
    assert (timeline.clip, timeline.dynamic, timeline.notes, len(timeline.sources)) == (Clip(3), True, (), 3)
    assert len(load(folder / "frame_9.PLY")) == 9


def test_frames_may_be_folders(tmp_path):
    for count in (10, 9):
        save(tmp_path / f"take{count}", make.sog_files(*make.sog(count=count)))
    assert lengths(load(tmp_path)) == [9, 10]


def test_unrelated_scenes_are_not_a_sequence(tmp_path):
    save(tmp_path, {"bicycle.ply": ply(spacetime()), "garden.ply": ply(spacetime()), "cfg_args": config()})
    assert "bicycle.ply, garden.ply" in refusal(tmp_path)


def test_a_missing_frame_is_noted_and_a_broken_one_is_found_at_once(tmp_path):
    save(tmp_path, frames("{}.ply", [1, 2, 3, 5, 6]))
    assert "frame 4 is missing" in load(tmp_path).notes[0]
    save(tmp_path, {"7.ply": ply(gaussians())[:-1]})
    assert "7.ply: the file is cut off" in refusal(tmp_path)


def test_options_reach_every_frame_and_a_frame_may_be_empty(tmp_path):
    save(tmp_path, frames("{}.ply", range(7)))
    timeline = load(tmp_path, antialias=True, cleaning=Cleaning(sh_degree=0))
    assert lengths(timeline) == list(range(7))
    assert [(len(s), s.antialias, s.sh) for s in samples(timeline)] == [(n, True, None) for n in (2, 3, 4, 6)]


def test_clips_play_in_the_order_of_their_first_frames(tmp_path):
    for name, count, first, duration in [("z", 1, 0, 50), ("a", 2, 50, 20), ("m", 3, 70, 30)]:
        save(
            tmp_path / name,
            {MODEL.format(1): ply(spacetime(count)), "cfg_args": config(first, duration=duration)},
        )
    for timeline in (load(tmp_path), load(tmp_path / "*")):
        assert (lengths(timeline), timeline.clip, timeline.notes) == ([1, 2, 3], Clip(100), ())
        located = [timeline.locate(frame / 100) for frame in (0, 49, 50, 57, 70, 99, 100)]
        assert located == [(0, 0), (0, 0.98), (1, 0), (1, 0.35), (2, 0), (2, 29 / 30), (2, 1)]
    assert load(tmp_path, duration=10).clip.frames == 30
    assert "first frame is 70" in load(tmp_path / "[zm]").notes[0]


def test_clips_and_frames_do_not_mix(tmp_path):
    save(tmp_path, {"a1.ply": ply(spacetime()), "a2.ply": ply(gaussians()), "a3.ply": ply(spacetime())})
    assert "cannot share" in refusal(tmp_path)
    with pytest.raises(SplatError, match="cannot share"):
        load(tmp_path / "a[23].ply").scene(1)


@pytest.mark.parametrize("count", [2, 7, 49, 300, 3001])
def test_frame_i_lands_on_file_i(count):
    scene = load("demo")
    timeline = Timeline(lambda index: scene, [ONE_FRAME] * count)
    for i in range(count):
        for time in (i / count, i * (1 / count), float(np.float32(i / count)), (i + 0.99) / count):
            assert timeline.locate(time) == (i, 0)
    assert (timeline.locate(-1)[0], timeline.locate(2)[0]) == (0, count - 1)


@pytest.mark.parametrize("step", [1, 4])
def test_few_scenes_are_held_and_none_is_read_twice(tmp_path, step):
    path, alive, reads = save(tmp_path, frames("{}.ply", [1])), weakref.WeakSet(), []

    def read(index):
        reads.append(index)
        alive.add(scene := load(path))
        return scene

    timeline = Timeline(read, [ONE_FRAME] * 60)
    for index in range(0, 60, step):
        assert timeline.scene(index) is timeline.scene(index)
        assert len(alive) <= 2 + 2 * AHEAD
    assert len(reads) == len(set(reads)) <= 60 // step + 2 * AHEAD
