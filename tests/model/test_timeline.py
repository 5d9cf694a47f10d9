"""Folders, globs and timelines."""

import weakref

import numpy as np
import pytest
from scene_files import gaussians, ply, save

from splatrender import load
from splatrender.model.scene import Clip
from splatrender.model.timeline import AHEAD, Timeline

ONE_FRAME = Clip(frames=1, end=0)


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
    path, alive, reads = save(tmp_path, {"1.ply": ply(gaussians(1, 1))}), weakref.WeakSet(), []

    def read(index):
        reads.append(index)
        alive.add(scene := load(path))
        return scene

    timeline = Timeline(read, [ONE_FRAME] * 60)
    for index in range(0, 60, step):
        assert timeline.scene(index) is timeline.scene(index)
        assert len(alive) <= 2 + 2 * AHEAD
    assert len(reads) == len(set(reads)) <= 60 // step + 2 * AHEAD
