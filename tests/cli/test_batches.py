"""Many scenes in one command, and stopping."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import scene_files
from writing import contents, listing

from splatrender.cameras import plans
from splatrender.cli import main, many_scenes
from splatrender.output import files


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good = {f"scans/{name}.ply": scene_files.ply(scene_files.gaussians(50, seed=ord(name))) for name in "ac"}
    scene_files.save(Path(), good | {"scans/b.ply": b"ply\nbroken"})
    return ["scans/a.ply", "scans/b.ply", "scans/c.ply"]


@pytest.mark.parametrize("quoted", [False, True])
def test_a_bad_scene_is_reported_and_the_rest_are_drawn(scans, capfd, quoted):
    options = ["--size", "32x32", "--quiet"]
    assert main(["render", *(["scans/*"] if quoted else scans), "-o", "stills/{scene}.png", *options]) == 1
    said = capfd.readouterr().err.splitlines()
    assert next(line for line in said if line.startswith("error: ")).startswith(f"error: {Path(scans[1])}: ")
    assert said[-1] == "1 of 3 scenes failed"
    assert main(["render", scans[2], "-o", "alone.png", *options]) == 0
    stills = contents(Path("stills"))
    assert (
        sorted(stills) == ["a.png", "c.png"]
        and stills["a.png"] != stills["c.png"] == Path("alone.png").read_bytes()
    )


def test_turntables_with_a_folder_and_passes_for_each(scans, capfd):
    line = "turntable scans/a.ply scans/c.ply --size 32x32 --frames 2 -o {scene}/%d.png --depth"
    assert main([*line.split(), "z%d.npy"]) == 2 and "put {scene} in its name" in capfd.readouterr().err
    assert main([*line.split(), "{scene}/%d.npy"]) == 0
    assert sorted(contents(Path("c"))) == ["0.npy", "0.png", "1.npy", "1.png"]
    assert listing(Path()) == ["a", "c", "scans"] and capfd.readouterr().err.count("Rendering on") == 1


def test_a_batch_that_runs_again_does_not_look_up_every_input_for_each_scene(scans, monkeypatch):
    for number in range(12):
        Path(f"{number}.ply").write_bytes(Path(scans[0]).read_bytes())
    line = ["render", *map(str, Path().glob("*.ply")), "-o", "{scene}.png", "--size", "8x8", "--quiet"]
    assert main(line) == 0
    looked_up, inode = [], files._inode
    monkeypatch.setattr(files, "_inode", lambda path: looked_up.append(path.name) or inode(path))
    assert main(line) == 0
    assert 0 < looked_up.count("0.ply") < 12


def test_shots_planned_in_other_processes_are_the_same(scans, monkeypatch, capfd):
    def turntables(folder):
        Path("scans/d.ply").write_bytes(Path(scans[0]).read_bytes())
        line = ["turntable", "scans/*", "-o", folder + "/{scene}%d.png", "--size", "32x32", "--frames", "2"]
        assert main(line) == 1
        return contents(Path(folder)), [
            line for line in capfd.readouterr().err.splitlines() if line.startswith(("camera", "error"))
        ]

    here = turntables("here")
    monkeypatch.setattr(many_scenes, "CORES", 4)
    monkeypatch.setattr(plans, "Planner", None)  # so that no scene can be planned in this process
    assert turntables("elsewhere") == here and len(here[0]) == 6


def test_scenes_of_one_name_get_outputs_of_their_own():
    scenes = ["x/a.ply", "x/a.sog", "x/b.ply", "y/B.ply", "x/100%done.ply"]
    assert many_scenes._labels(scenes) == ["a_ply", "a_sog", "x_b", "y_B", "100_one"]


def run_program(code, *arguments, **environment):
    code = f"import os, signal, sys, time\nfrom splatrender.cli import program\n{code}\nsys.exit(program())"
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, env=os.environ | environment)


def test_a_lone_scene_is_framed_alike_by_a_worker(scans):
    def still(cores, *lines):
        code = "\n".join([f"from splatrender import parallel; parallel.CORES = {cores}", *lines])
        done = run_program(code, "render", scans[0], "-o", f"{cores}.png", "--size", "32x32")
        assert done.returncode == 0, done.stderr
        return Path(f"{cores}.png").read_bytes(), done.stderr

    # Once the command has begun, nothing can be planned in its own process.
    no_planner = """
from splatrender.cli.request import Request
scene = Request.scene
def scene_without_planner(request):
    from splatrender.cameras import plans
    plans.Planner = None
    return scene(request)
Request.scene = scene_without_planner"""
    assert still(4, no_planner) == still(2)


@pytest.mark.parametrize("module", ["click", "splatrender.formats"])
@pytest.mark.parametrize(
    "landing",
    [
        "try: press()\n        finally: press()",
        "try: press()\n        except BaseException: pass",
        "try: press()\n        except BaseException: raise ImportError from None",
        "type('Finalised', (), {'__del__': lambda self: press()})()",
    ],
    ids=["twice", "swallowed", "disguised", "in a finaliser"],
)
def test_ctrl_c_during_an_import(module, landing):
    code = f"""
press = lambda: signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
def hook(event, details):
    if event == "import" and details[0] == "{module}":
        {landing}
        for _ in range(3000): time.sleep(0.01)
sys.addaudithook(hook)"""
    result = run_program(code, "info", "demo")
    assert (result.returncode, result.stdout, result.stderr.strip()) == (130, "", "error: interrupted")


def test_a_name_outside_the_code_page_goes_into_a_pipe(scans):
    Path(scans[0]).rename("場所.ply")
    result = run_program("", "info", "場所.ply", PYTHONIOENCODING="cp1252")
    assert result.returncode == 0 and "\\u5834\\u6240.ply" in result.stdout
