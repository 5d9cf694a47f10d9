"""The commands, as users type them."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import scene_files
from writing import exr_channels

from splatrender.cli import main
from splatrender.cli.command_list import commands
from splatrender.render.stages import numpy_sorts as sorting

SCENES = Path(__file__).resolve().parents[2] / "scenes"
FILMS = (
    f"{shlex.quote(str(SCENES / 'two_films.ply'))} --cameras {shlex.quote(str(SCENES / 'two_films.json'))}"
)
SMALL = "--size 96x54"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs a command in an empty folder, checks its exit status, and returns its stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        actual = main(shlex.split(line))
        printed = capfd.readouterr()
        assert actual == status, printed.err
        return printed

    return run


def process(*arguments, code=None, **environment):
    start = ["-c", code] if code else ["-m", "splatrender"]
    return subprocess.Popen(
        [sys.executable, *start, *arguments], stderr=subprocess.PIPE, text=True, env=os.environ | environment
    )


def same_files(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()


@pytest.mark.parametrize("name", commands.commands)
def test_help_has_examples(run, name):
    assert f"  splatrender {name}" in run(f"{name} --help").out.split("Examples:")[1]


def test_version(run):
    assert run("--version").out.startswith("splatrender 0.")


def test_help_and_info_import_nothing_that_they_do_not_use():
    code = """if True:
        import sys
        from splatrender.cli import main
        assert main(["render", "--help"]) == 0 and "numpy" not in sys.modules
        assert main(["info", "demo"]) == 0 and not {"wgpu", "av"} & sys.modules.keys()"""
    assert process(code=code).communicate(timeout=120)[1] == ""


def test_the_printed_camera_gives_the_same_picture(run):
    notes = run(f"render demo -o chosen.png {SMALL}").err.splitlines()
    assert [note.split()[0] for note in notes] == ["camera:", "Rendering"]
    run(f"render demo -o pasted.png {SMALL} {notes[0].removeprefix('camera:')}")
    assert same_files("chosen.png", "pasted.png")
    assert iio.imread("chosen.png").any(axis=2).mean() > 0.1


def test_quiet_keeps_only_warnings(run):
    assert run(f"turntable demo -o a.mp4 {SMALL} --frames 3 --quiet") == ("", "")
    assert run("turntable demo -o a.mp4 --size 97x54 --frames 3 --quiet").err.startswith("97x54 is rounded")


def test_progress_and_timings_go_to_stderr(run):
    printed = run(f"turntable demo -o %d.png {SMALL} --frames 3 --timings")
    times = {
        line[:10].strip(): line.split()[-2] for line in printed.err.split("ms a frame\n")[1].splitlines()
    }
    assert printed.out == "" and "3/3" in printed.err
    assert all(float(times[stage]) > 0 for stage in ("load", "rasterize", "encode", "wall clock"))


@pytest.mark.parametrize(("view", "colour"), [(0, (153, 0, 51)), (1, (77, 0, 128))])
def test_the_two_films(run, view, colour):
    run(f"render {FILMS} --view {view} -o films.png")
    picture = iio.imread("films.png").astype(int)
    assert np.abs(picture[len(picture) // 2, picture.shape[1] // 2] - colour).max() <= 1


def test_the_passes_of_a_stage_of_two_films(run):
    """Seen head on, red has alpha 0.6 at depth 4.9, and blue 0.5 at 5.1."""
    films = {"file": str(SCENES / "two_films.ply")}
    scenes = [
        {**films, "name": "red", "crop_box": [-9, -9, -9, 9, 9, 0]},
        {**films, "name": "blue", "crop_box": [-9, -9, 0, 9, 9, 9]},
    ]
    Path("stage.json").write_text(json.dumps({"splatrender": "stage", "version": 1, "scenes": scenes}))
    line = "render stage.json --eye 0,0,-5 --target 0,0,0 --up -y --size 33x33 --background transparent"
    run(f"{line} -o a.exr --depth a.exr --normals a.exr --mattes a.exr")
    middle = {name: float(plane[16, 16]) for name, plane in exr_channels("a.exr").items()}
    expected = {"A": 0.8, "Z": 4.95, "normal.Z": -1, "matte_red.A": 0.6, "matte_blue.A": 0.2}
    assert {name: middle[name] for name in expected} == pytest.approx(expected, abs=2e-3)
    run(f"{line} -o a.png --depth d.png --bit-depth 16 --depth-mode median")
    assert iio.imread("d.png")[16, 16] == 4900
    np.save("wall.npy", np.full((33, 33), 5.0))
    run(f"{line} -o a.png --holdout wall.npy")
    assert iio.imread("a.png")[16, 16].tolist() == [255, 0, 0, 153]


def test_a_blank_picture_is_explained(run):
    said = run(f"render {FILMS.split(' --')[0]} -o a.png {SMALL} --eye 0,0,-5 --target 0,0,-9 --up -y -q").err
    assert said.startswith("nothing shows in the picture: ") and "behind the camera" in said


def test_explain_lists_the_films_and_their_sum(run):
    camera = json.loads((SCENES / "two_films.json").read_text())[0]
    table = run(f"render {FILMS} --view 0 --explain {camera['width'] // 2},{camera['height'] // 2}").out
    _, front, back, background, *sums = (line.split() for line in table.splitlines())
    assert [float(row[-4]) for row in (front, back, background)] == pytest.approx([0.6, 0.2, 0.2], abs=2e-3)
    assert {front[0], back[0]} == {"0", "1"}
    assert [[float(level) for level in row[-3:]] for row in sums] == [
        pytest.approx([0.6, 0, 0.2], abs=2e-3)
    ] * 3
    assert not list(Path().iterdir())


def test_explain_gives_rows_of_the_file_after_cleaning(run):
    def rows(options):
        table = run(f"render demo {SMALL} --eye 0,-1,-4 --target 0,0,0 --explain 48,30 {options}").out
        return {line.split()[0]: float(line.split()[2]) for line in table.splitlines()[1:-4]}

    cleaned = rows("--min-opacity 0.9")
    assert cleaned and cleaned.items() <= rows("").items()


@pytest.mark.parametrize(
    ("text", "pixel"), [("white", [255] * 3), ("'#102030'", [16, 32, 48]), ("Transparent", [0] * 4)]
)
def test_backgrounds(run, text, pixel):
    run(f"render demo -o a.png {SMALL} --background {text}")
    assert iio.imread("a.png")[0, 0].tolist() == pixel


@pytest.mark.parametrize(
    ("white", "option", "level"), [(True, "", 255), (False, "", 0), (True, "--background black", 0)]
)
def test_the_background_is_the_one_that_the_scene_was_trained_on(run, white, option, level):
    model = {"point_cloud/iteration_7/point_cloud.ply": scene_files.ply(scene_files.gaussians(7))}
    scene_files.save(Path("run"), model | {"cfg_args": scene_files.config(white_background=white)})
    run(f"render run -o a.png {SMALL} --eye 0,0,-1000 --target 0,0,0 {option}")
    assert iio.imread("a.png")[0, 0].tolist() == [level] * 3


@pytest.mark.parametrize(
    "typed",
    [
        "--eye '(0, -1, -4)' --up=-Y --size 96X54",
        "--eye '0 \N{MINUS SIGN}1 -4e0' --up 0,-2,0 --size 96\N{MULTIPLICATION SIGN}54",
    ],
)
def test_values_as_people_type_them(run, typed):
    run(f"render demo -o clean.png --target 0,0,0 --eye 0,-1,-4 --up -y {SMALL}")
    run(f"render demo -o typed.png --target 0,0,0 {typed}")
    assert same_files("clean.png", "typed.png")


def test_saved_cameras_and_a_frame_range_give_the_same_bytes(run):
    blur = "--shutter 0.5 --samples 2"
    run(f"turntable demo -o first/%d.png {SMALL} --frames 3 {blur} --save-cameras shots.json")
    run(f"animate demo -o again/%d.png --cameras shots.json {blur} --frame-range 1:")
    assert "2 of 3" in run(f"animate demo -o again/%d.png --cameras shots.json {blur} --resume").err
    assert all(same_files(f"first/{number}.png", f"again/{number}.png") for number in range(3))


def test_animate_plays_the_clip_once(run):
    run(f"animate demo -o %02d.png {SMALL} --duration 4")
    run(f"render demo -o half.png {SMALL} --time 0.5")
    assert len(list(Path().glob("??.png"))) == 4
    assert same_files("02.png", "half.png") and not same_files("00.png", "02.png")


def test_dropped_rows_are_told_once_whichever_frames_have_them(run):
    frames = [scene_files.gaussians(7, seed=seed) for seed in range(4)]
    frames[2]["x"][0] = frames[3]["x"][:2] = np.nan
    scene_files.save(
        Path(), {f"clip/{number}.ply": scene_files.ply(frame) for number, frame in enumerate(frames)}
    )
    [note] = run(f"animate clip -o a.mp4 {SMALL} --quiet").err.splitlines()
    assert "2.ply: dropped 1 of 7" in note


def test_info(run):
    scene_files.save(Path(), {"é scene.PLY": scene_files.ply(scene_files.gaussians(7, degree=2))})
    facts = json.loads(run("info 'é scene.PLY' --json").out)
    assert (facts["splats"], facts["sh_degree"], facts["dynamic"]) == (7, 2, False)
    assert ["dynamic", "yes"] in map(str.split, run("info demo").out.splitlines())


def test_devices(run):
    assert run("devices").out.startswith("0: ")


def test_compare(run):
    report = json.loads(run(f"compare demo {SMALL} --frames 2 --json --plot chart.png").out)
    assert {result["variant"] for result in report["variants"]} == {"gpu", *sorting.SORTS}
    assert all(
        result["identical"] and 0 < result["sort_ms"] < result["frame_ms"] for result in report["variants"]
    )
    assert report["visible_splats"] > 20_000
    assert iio.imread("chart.png").std() > 10


def test_compare_fails_when_a_variant_is_wrong(run, monkeypatch):
    monkeypatch.setitem(sorting.SORTS, "radix8", lambda keys: sorting.comparison(keys >> 20))
    printed = run(f"compare demo {SMALL} --frames 1 --variant radix8", status=1)
    assert [line.split()[::6] for line in printed.out.splitlines()[2:]] == [
        ["comparison", "yes"],
        ["radix8", "NO"],
    ]
    assert "radix8 did not match" in printed.err


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("render missing.ply -o a.png", 1, "missing.ply"),
        ("render 'two\nlines\x1b[2J.ply' -o a.png", 1, r"two\nlines\x1b"),
        ("render demo", 2, "add -o"),
        ("render a.ply b.ply -o a.png", 2, "in quotes"),
        ("render demo -o a.bmp", 2, ".png"),
        ("render demo -o a.png --size big", 2, "such as 1920x1080"),
        ("render demo -o a.png --size 0x5", 2, "1x1 or more"),
        ("render demo -o a.png --eye 1,2", 2, "X,Y,Z"),
        ("render demo -o a.png --fov nan", 2, "DEGREES"),
        ("render demo -o a.png --background mauvish", 2, "transparent"),
        ("render demo -o a.png --eye 0,0,1 --cameras c.json", 2, "--view"),
        ("render demo -o a.png --device 99", 2, "choose from"),
        ("render demo -o a.png --sise 4x4", 2, "--size"),
        ("render demo -o a.jpg --background transparent", 2, ".png"),
        (f"render demo {SMALL} --explain 96,0", 2, "95,53"),
        ("render demo --explain 0,0 --quality good", 2, "drop"),
        ("render demo -o a.png --holdout z.png", 2, ".exr or .npy"),
        ("render demo -o a.png --holdout z.exr", 1, "no such holdout"),
        ("turntable demo -o a.png", 2, "%04d"),
        ("turntable demo -o a.mp4 --fps 0", 2, "30000/1001"),
        ("turntable demo -o a.mp4 --frames 0", 2, "--frames"),
        ("animate demo -o a.mp4 --time 0.5", 2, "nothing moves"),
        ("compare demo --plot chart.txt", 2, ".png"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file(run, line, status, words):
    printed = run(f"{line} --quiet", status)
    [error] = printed.err.splitlines()
    assert error.startswith("error: ") and words in error
    assert printed.out == "" and not list(Path().iterdir())


def test_no_output_replaces_an_input(run):
    run(f"render demo -o a.png {SMALL} --save-cameras shots.json")
    saved = Path("shots.json").read_bytes()
    assert "is an input" in run("render demo -o b.png --cameras shots.json --save-cameras shots.json", 2).err
    assert Path("shots.json").read_bytes() == saved


@pytest.mark.skipif(sys.platform != "linux", reason="only Vulkan's drivers can be hidden")
@pytest.mark.parametrize("arguments", ["devices", "render demo -o a.png --quiet"])
def test_no_adapter(run, arguments):
    child = process(*arguments.split(), VK_DRIVER_FILES="none", VK_ICD_FILENAMES="none")
    [error] = child.communicate(timeout=120)[1].splitlines()
    assert child.returncode == 1 and "apt install mesa-vulkan-drivers" in error


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_leaves_the_earlier_video(run):
    Path("a.mp4").write_bytes(b"earlier")
    child = process(*f"turntable demo -o a.mp4 {SMALL} --frames 100000 --quiet".split())
    while child.poll() is None and not list(Path().glob(".*.part")):
        time.sleep(0.05)
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=120)[1].strip() == "error: interrupted"
    assert child.returncode == 130
    assert [path.read_bytes() for path in Path().iterdir()] == [b"earlier"]


def test_a_lost_device_is_one_line(run):
    code = """if True:
        import sys
        from wgpu.backends.wgpu_native import GPUQueue, lib
        from splatrender.cli import program
        from splatrender.render.device.adapters import open_gpu
        call = GPUQueue.write_buffer
        def after_loss(*arguments):
            lib.wgpuDeviceDestroy(open_gpu().device._internal)
            call(*arguments)
        GPUQueue.write_buffer = after_loss
        sys.exit(program())"""
    child = process(*f"render demo -o a.png {SMALL} --quiet".split(), code=code)
    [error] = child.communicate(timeout=120)[1].splitlines()
    assert child.returncode == 1 and "device was lost" in error
    assert not Path("a.png").exists()
