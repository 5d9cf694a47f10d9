"""What a folder or a glob stands for."""

import gzip
import os

import numpy as np
import pytest
import scene_files as make
from scene_files import config, gaussians, ply, refusal, save, spacetime

from splatrender import SplatError, load
from splatrender.cleaning import Cleaning
from splatrender.formats import each_scene, scene_name
from splatrender.model.scene import Clip

MODEL = "point_cloud/iteration_{}/point_cloud.ply"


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
    folder = tmp_path / ("prise [1] é" + "*" * (os.name == "posix"))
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
    assert [(len(s), s.antialias, s.sh) for s in timeline.samples()] == [
        (n, True, None) for n in (2, 3, 4, 6)
    ]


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


def numbered_by_place(names):
    """Files whose number of splats is their place in `names`, from 1."""
    splats = (ply(gaussians(place)) for place in range(1, len(names) + 1))
    return {
        name: gzip.compress(data) if name.endswith(".gz") else data
        for name, data in zip(names, splats, strict=True)
    }


@pytest.mark.parametrize(
    "names",
    [
        "t_0.0.ply t_0.25.ply t_0.5.ply t_0.75.ply t_1.0.ply",
        "t0.ply t0.5.ply t1.ply t1.5.ply",
        "0,25.ply 0,5.ply 0,75.ply",
        "t=-1.ply t=-0.5.ply t=0.ply t=0.5.ply",
        "t_5e-05.ply t_0.0001.ply t_0.00015.ply",
        "frame-8.ply frame-9.ply frame-10.ply",
        "take1.8.ply take1.9.ply take1.10.ply",
        "shot2.0099.ply shot2.0100.ply shot2.0101.ply",
        "f9_iter30000.ply f10_iter30000.ply f11_iter30000.ply",
        "f0_t0.0.ply f1_t0.033.ply f2_t0.067.ply",
        "f1.ply f2.ply.gz F3.PLY f4.compressed.ply",
        "f1.ply f2/point_cloud.ply f3/point_cloud/iteration_7/point_cloud.ply.gz",
        "frame_1000.ply frame_2000.ply frame_3000.ply",
        "export_1.ply export_2.ply export_3.ply",
        "frames/1.ply frames/2.ply",
        "take_0.ply take_10.ply take_20.ply",
    ],
)
def test_every_frame_plays_in_order(tmp_path, names):
    save(tmp_path, numbered_by_place(names.split()))
    for timeline in (load(tmp_path), load(tmp_path / "*")):
        assert (lengths(timeline), timeline.notes) == (list(range(1, len(names.split()) + 1)), ())


@pytest.mark.parametrize(
    "names",
    [
        "export_7500.ply export_15000.ply export_30000.ply",
        "iter_50.ply iter_150.ply iter_1234.ply",
        "garden_7k.ply garden_30k.ply",
        "garden_7321.ply garden_15872.ply",
        "step_0/a.ply step_500/a.ply",
        "splat_1000.ply splat_2000.ply splat.ply",
    ],
)
def test_of_snapshots_the_last_is_drawn_and_both_ways_to_ask_are_named(tmp_path, names):
    save(tmp_path, numbered_by_place(names.split()))
    scene = load(tmp_path)
    [note] = scene.notes
    assert len(scene) == len(names.split()) and "name a file" in note
    assert lengths(load(note.split("'")[1]))[:2] == [1, 2]


def test_frames_that_may_be_snapshots_say_so(tmp_path):
    save(tmp_path, numbered_by_place(["a_0.ply", "a_500.ply", "a_1000.ply"]))
    [note] = load(tmp_path).notes
    assert "may be training snapshots" in note and "a_1000.ply" in note and "a_*.ply" in note


def test_point_clouds_and_meshes_are_no_rivals(tmp_path):
    others = {
        "input.ply": ply({axis: np.zeros(3, "f4") for axis in "xyz"}),
        "camera.glb": make.glb(*make.gltf()),
    }
    for frame in (1, 2, 3):
        save(tmp_path / f"f{frame}", {"scene.ply": ply(gaussians(frame))} | (others if frame == 2 else {}))
    save(tmp_path, others | {"meta.json": b'{"fps": 30}'})
    assert (lengths(load(tmp_path)), load(tmp_path).notes, len(load(tmp_path / "f2"))) == ([1, 2, 3], (), 2)


@pytest.mark.parametrize(
    ("names", "left_out"),
    [
        ("f1.ply f2.ply f3.ply backdrop.ply", "backdrop.ply"),
        ("f1.ply f2.ply f3.ply f2.ply.gz", "f2.ply.gz"),
        ("f1/a.ply f2/a.ply f2/input.ply", "input.ply"),
        ("scene.ply old/scene.ply", "old"),
        ("point_cloud/iteration_9/point_cloud.ply edited.ply", "edited.ply"),
        ("point_cloud/iteration_9/point_cloud.ply point_cloud/iteration_9/edited.ply", "edited.ply"),
        ("f1/point_cloud.ply f2/point_cloud.ply f2/edited.ply", "edited.ply"),
    ],
)
def test_no_scene_is_left_out_silently(tmp_path, names, left_out):
    save(tmp_path, numbered_by_place(names.split()))
    [note] = load(tmp_path).notes
    assert "left out" in note and left_out in note


def test_a_frames_folder_that_holds_no_single_scene(tmp_path):
    save(tmp_path, numbered_by_place(["f1/a.ply", "f2/a.ply", "f3/a.ply"]) | {"f4/log.txt": b""})
    assert "f4" in load(tmp_path).notes[0]
    save(tmp_path, numbered_by_place(["f2/b.ply"]))
    assert "f2: it holds 2 scenes" in refusal(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        "bicycle.ply garden.ply",
        "bicycle.ply garden.ply room1.ply room2.ply",
        "a1.ply a2.ply b1.ply b2.ply",
        "x/a.ply y/a.ply",
        "2dgs/a.ply 3dgs/a.ply",
    ],
)
def test_unrelated_scenes_are_no_clip_but_can_each_be_drawn(tmp_path, names):
    save(tmp_path, numbered_by_place(names.split()) | {"notes.txt": b""})
    for name in (str(tmp_path), str(tmp_path / "*")):
        assert "{scene}" in refusal(name)
        assert [len(load(each)) for each in each_scene([name])] == list(range(1, len(names.split()) + 1))


def test_two_sequences_in_a_folder_need_a_pattern(tmp_path):
    save(tmp_path, numbered_by_place(["cam1_f1.ply", "cam1_f2.ply", "cam2_f1.ply", "cam2_f2.ply"]))
    assert "not one numbered sequence" in refusal(tmp_path) and lengths(load(tmp_path / "cam2*")) == [3, 4]


def test_variants_are_no_frames_and_a_glob_leaves_little_out(tmp_path):
    save(
        tmp_path,
        numbered_by_place(["a/garden_v1.ply", "a/garden_v2.ply", "b/bike.ply", "b/room1.ply", "b/room2.ply"]),
    )
    assert "{scene}" in refusal(tmp_path / "a") and "{scene}" in refusal(tmp_path / "b/*")


def test_an_lcc_folder_is_refused_by_name(tmp_path):
    save(tmp_path, {"Meta.lcc": b'{"totalLevel": 1}', "data.bin": b"", "environment.ply": ply(gaussians())})
    assert "LCC" in refusal(tmp_path)


def test_scene_names():
    names = [
        "a/b.compressed.ply",
        "b.ply.gz",
        "b/meta.json",
        "b/ply/point_cloud_99.ply",
        f"b/{MODEL.format(7)}",
    ]
    assert [*map(scene_name, names), scene_name("b.v2.sog"), scene_name("demo")] == [*"bbbbb", "b.v2", "demo"]
