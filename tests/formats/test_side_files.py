"""A trainer's settings, and the files that an output may not replace."""

import gzip
import pickle
import sys
from pathlib import Path

import pytest
import scene_files as make
from scene_files import GSPLAT_CONFIG, config, gaussians, ply, save

from splatrender import formats, load
from splatrender.cleaning import Cleaning
from splatrender.formats.side_files import read_training

SPLATS = ply(gaussians())
SPECIMENS = make.specimens()


@pytest.mark.parametrize(
    ("path", "encoding"),
    [
        ("C:\\Users\\Zoë\\lego", "cp1252"),
        ("D:\\表\\Users\\表", "cp932"),
        ("/home/Zoë", "utf-8-sig"),
        ("/it's, a=b", "utf-8"),
    ],
)
def test_cfg_args_in_any_code_page(tmp_path, path, encoding):
    text = f"Namespace(source_path={path!r}, at=[1, 2], white_background=True, resolution=-1, images='i')\r\n"
    model = save(tmp_path, {"a.ply": SPLATS, "cfg_args": text.encode(encoding)})
    assert (load(model).background, load(model).notes) == ((1, 1, 1), ())
    assert read_training(model).values.items() >= {"resolution": -1, "images": "i"}.items()


def test_cfg_args_edited_by_hand(tmp_path):
    text = b"Namespace(\n  eval = False,\n  white_background = True,\n)\n"
    assert load(save(tmp_path, {"a.ply": SPLATS, "cfg_args": text})).background == (1, 1, 1)


@pytest.mark.parametrize(("name", "text"), [("cfg_args", b"white"), ("cfg.yml", b"antialiased: [true")])
def test_unreadable_settings_are_noted(tmp_path, name, text):
    [note] = load(save(tmp_path, {"a.ply": SPLATS, name: text})).notes
    assert name in note and "not used" in note


def test_gsplats_folder(tmp_path):
    run = tmp_path / "results/garden"
    model = save(run, {"ply/point_cloud_29999.ply": SPLATS, "cfg.yml": GSPLAT_CONFIG})
    (tmp_path / "data/garden").mkdir(parents=True)
    for scene in (load(run), load(model)):
        assert (scene.antialias, scene.low_pass, scene.kernel) == (True, 0.3, "3dgs")
    training = read_training(model)
    assert training.normalised and training.data_folder == tmp_path / "data/garden"
    assert (training.values["data_factor"], training.values["near_plane"]) == (4, 0.01)
    save(run, {"cfg.yml": GSPLAT_CONFIG.replace(b"eval3d: false", b"eval3d: true")})
    assert (load(run).kernel, load(run, antialias=False).antialias) == ("3dgut", False)


def test_cfg_yml_constructs_nothing_and_may_be_another_programs(tmp_path):
    text = f"antialiased: true\nmade: !!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']"
    model = save(tmp_path, {"a.ply": SPLATS, "cfg.yml": text.encode()})
    assert read_training(model).values == {"antialiased": True} and not (tmp_path / "ran").exists()
    save(tmp_path, {"cfg.yml": b"port: 80"})
    assert not read_training(model).normalised and not load(model).notes


@pytest.fixture(scope="module")
def opened_paths():
    """Each path that this process opens, on any thread, whatever opens it."""
    paths, listening = [], [True]
    sys.addaudithook(lambda event, arguments: listening and event == "open" and paths.append(arguments[0]))
    yield paths
    listening.clear()  # a hook cannot be removed


@pytest.mark.parametrize(
    ("specimen", "frames"),
    [(name, frames) for name in SPECIMENS for frames in (1, 4) if (name, frames) != ("stage", 4)],
)
def test_every_file_that_is_opened_is_a_source(tmp_path, opened_paths, specimen, frames):
    for frame in range(frames):
        main = save(tmp_path / f"f{frame}", SPECIMENS[specimen][0])
    opened_paths.clear()
    drawable = load(main if frames == 1 else tmp_path)
    declared = set(drawable.sources)
    for frame in range(frames):
        drawable.instances(frame / frames)
    drawable.close()
    read = {Path(path) for path in opened_paths if isinstance(path, str) and path.startswith(str(tmp_path))}
    assert main in read and read <= declared


def test_what_belongs_to_a_run_is_a_source_even_if_unused(tmp_path):
    names = ["cameras.json", "input.ply", "point_cloud/iteration_7/point_cloud.ply"]
    files = {
        "point_cloud/iteration_30/point_cloud.ply": SPLATS,
        "cfg_args": config(source_path=str(tmp_path / "data")),
    }
    model = save(tmp_path / "run", files | dict.fromkeys(names, b"x") | {"still.png": b""})
    save(tmp_path / "data", {"images/1.png": b"", "sparse/0/cameras.bin": b""})
    expected = {tmp_path / "run" / name for name in [*files, *names]}
    expected |= {tmp_path / "data/images", tmp_path / "data/sparse/0/cameras.bin"}
    for scene in (load(model), load(tmp_path / "run")):
        assert scene.sources[0] == model and set(scene.sources) == expected


def test_cameras_that_we_saved_may_be_saved_again(tmp_path):
    model = save(tmp_path, {"a.ply": SPLATS, "cameras.json": b'[{"id": 0, "following": {}}]'})
    assert load(model).sources == (model,)


def test_the_textures_of_other_snapshots_are_sources(tmp_path):
    for step in (7000, 30000):
        save(tmp_path / f"step_{step}", make.sog_files(*make.sog()))
    assert tmp_path / "step_7000/q.webp" in load(tmp_path).sources


def test_a_resolved_scene_does_not_follow_the_folder(tmp_path, monkeypatch):
    save(tmp_path, {"run/point_cloud/iteration_7/point_cloud.ply": ply(gaussians(7))})
    monkeypatch.chdir(tmp_path)
    sent = pickle.dumps(formats.resolve("run", antialias=True).absolute())
    save(tmp_path, {"run/point_cloud/iteration_30/point_cloud.ply": ply(gaussians(30))})
    monkeypatch.chdir(tmp_path / "run")
    scene = pickle.loads(sent).load()
    assert (len(scene), scene.antialias) == (7, True)


def test_a_timelines_fingerprint_follows_its_content_and_options(tmp_path):
    def fingerprint(folder="a", **options):
        return load(tmp_path / folder, **options).fingerprint()

    for folder in "ab":
        save(tmp_path / folder, {f"{index}.ply.gz": gzip.compress(SPLATS, mtime=0) for index in range(9)})
    save(tmp_path, {"b/cameras.json": b"[]"})
    assert fingerprint() == fingerprint("b")
    found = [fingerprint(), fingerprint(cleaning=Cleaning(max_scale=99)), fingerprint(kernel="3dgut")]
    for changed in ({"a/7.ply.gz": gzip.compress(ply(gaussians(seed=1)))}, {"a/cfg_args": config()}):
        save(tmp_path, changed)
        found.append(fingerprint())
    assert len(set(found)) == len(found)
