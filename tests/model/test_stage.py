from dataclasses import replace

import numpy as np
import pytest
from splat_arrays import CAMERA, cloud, pair

from splatrender import Key, Placement, Sampling, Shot, Stage, Transform, load
from splatrender.errors import UsageError
from splatrender.model import stage as stages
from splatrender.model.sampling import samples
from splatrender.model.scene import Clip, Decoder
from splatrender.model.timeline import Timeline


def test_a_scene_used_twice_is_one_object_under_two_names():
    demo = load("demo")
    stage = Stage([demo, Placement(demo, position=(1, 0, 0)), Placement(pair(), "demo_2"), pair()])
    first, second, *_ = found = stage.instances(0.5)
    assert [each.name for each in found] == ["demo", "demo_3", "demo_2", "scene"]
    assert first.scene is second.scene is demo
    assert (first.transform, first.time, second.transform.position.tolist()) == (None, 0.5, [1, 0, 0])
    assert (stage.clip, stage.sources) == (demo.clip, demo.sources)


def test_each_value_moves_between_the_keys_that_set_it():
    keys = [Key(4, position=(8, 0, 0), rotation=(0, 0, 360)), Key(0, position=(0, 0, 0), rotation=(0, 0, 0))]
    stage = Stage([Placement(pair(), scale=2, keys=[*keys, Key(2, opacity=1), Key(3, opacity=0)])])
    assert stage.clip == Clip(120, 30)
    [quarter], [later], [after] = (stage.instances(time) for time in (0.25, 0.625, 2))
    assert quarter.transform.apply((1, 0, 0)) == pytest.approx((2, 2, 0))
    assert (quarter.opacity, later.opacity, after.opacity) == (1, 0.5, 0)
    assert after.transform.position.tolist() == [8, 0, 0]


def test_a_short_clip_loops_but_not_within_one_exposure():
    short = cloud(moving=True, clip=Clip(30, 30))
    stage = Stage([short, cloud(moving=True, clip=Clip(40, 10, end=2))])
    assert [each.time for each in stage.instances(0.625)] == pytest.approx([0.5, 1.25])
    assert stage.instances(0.26, opened=0.24)[0].time == pytest.approx(1.04)


def test_a_timeline_on_a_stage_shows_each_of_its_frames_and_tells_its_notes():
    frames = [pair(notes=("late",) * (index == 2)) for index in range(3)]
    stage = Stage([Timeline(frames.__getitem__, [Clip(1, end=0)] * 3), pair()], seconds=0.2)
    assert [stage.instances(index / 6)[0].scene for index in range(6)] == frames * 2
    assert stage.later_notes == ["late"]
    stage.close()


def test_poses_replace_the_stages_own_and_blur_toward_the_following_shot():
    stage = Stage([Placement(pair(), "room"), Placement(pair(), "vase", position=(9, 9, 9))])
    later = Shot(CAMERA, poses={"vase": Transform((0, 0, 4), (0, 0, 80)).affine})
    shot = Shot(CAMERA, following=later, poses={"vase": Transform()})
    for sample, part in zip(samples(shot, Sampling(2, shutter=1)), (0.25, 0.75), strict=True):
        room, vase = stage.instances(sample.time, poses=sample.poses)
        assert room.transform is None
        assert vase.transform.affine == pytest.approx(Transform((0, 0, 4 * part), (0, 0, 80 * part)).affine)
    with pytest.raises(UsageError, match="'vaze', but the scenes are 'room', 'vase'"):
        stage.instances(0, poses={"vaze": Transform()})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": "2dgs"}, "'room' uses the 3dgs kernel and 'vase' uses the 2dgs kernel"),
        ({"linear": True}, "'vase' has linear colours"),
        ({"features": np.ones((2, 5))}, "'vase' has 5 features"),
        ({"labels": [1, 2]}, "'room' has no labels and 'vase' has labels"),
        (
            {"decoder": Decoder("sandwich", np.ones((6, 12)), np.ones((3, 6))), "colours": np.ones((2, 9))},
            "'vase' gets its colours from a decoder",
        ),
    ],
)
def test_what_cannot_be_mixed_is_refused_by_name(changes, message):
    with pytest.raises(UsageError, match=message):
        Stage([Placement(pair(), "room"), Placement(pair(**changes), "vase")])
    assert len(Stage([pair(**changes)]).samples()[0]) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: Stage([]),
        lambda: Stage(pair()),
        lambda: Stage(["room.ply"]),
        lambda: Stage([Placement(pair(), "a"), Placement(pair(), "a")]),
        lambda: Stage([pair()], seconds=1e9),
        lambda: Placement(pair(), scale=(1, 2, 1)),
        lambda: Placement(pair(), rotation=(0, np.nan, 0)),
        lambda: Placement(pair(), keys=[Key(1, scale=1), Key(1, scale=2)]),
        lambda: Key(-1),
        lambda: Key(1, opacity=2),
    ],
)
def test_a_stage_that_cannot_work_is_refused(make):
    with pytest.raises(UsageError):
        make()


def test_samples_stand_in_the_world_and_are_few(monkeypatch):
    stage = Stage([Placement(pair(up=(0, 0, 1)), rotation=(0, 90, 0)), Placement(pair(), position=(0, 5, 0))])
    [sample] = stage.samples()
    assert sample.means == pytest.approx(np.array([[0, 0, 0], [0, 0, -3], [0, 5, 0], [3, 5, 0]]))
    assert sample.up == stage.up == (1, 0, 0)
    monkeypatch.setattr(stages, "SAMPLE_SPLATS", 500)
    assert 50 < len(Stage([cloud(1000), cloud(500, moving=True)]).samples()[0]) <= 100


def test_the_fingerprint_knows_every_part_of_a_placement():
    base = Placement(pair(), "vase")
    changes = [{}, {"scene": cloud()}, {"name": "jug"}, {"position": (0, 0, 1)}, {"rotation": (0, 0, 1)},
               {"scale": 2}, {"opacity": 0.5}, {"keys": [Key(1, scale=2)]},
               {"keys": [Key(1, scale=3)]}]  # fmt: skip
    prints = [Stage([replace(base, **change)]).fingerprint() for change in changes]
    assert len(set(prints)) == len(changes)
    assert Stage([Placement(pair(), "vase")]).fingerprint() == prints[0]
