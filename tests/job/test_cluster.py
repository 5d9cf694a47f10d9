"""Jobs on a real Dask cluster, started here on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scene_files
from writing import approach, blobs, contents, listing

from splatrender import job
from splatrender.cli import main
from splatrender.errors import SplatError
from splatrender.job import cluster
from splatrender.output import Output
from splatrender.settings import Settings

distributed = pytest.importorskip("distributed")

SHOTS = approach(24, (64, 48))


def logged_load(log):
    with log.open("a") as file:
        print(os.getpid(), file=file)
    return blobs()


def run(path, address=None, load=blobs, *, scene=None, depth=None, **options):
    the_job = job.Job(scene or blobs(), SHOTS, Settings(), Output(path, depth=depth), load=load)
    return job.run(the_job, cluster=address, **options)


@contextmanager
def started(*arguments):
    """A `dask` command, as the manual gives it."""
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, Path(__file__).parents[:2]))}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(address):
    return started("worker", address, "--nthreads", "1", "--memory-limit", "0", "--no-nanny")


@contextmanager
def unused_address():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def scheduler():
    with unused_address() as address:
        pass
    with (
        started("scheduler", "--port", address.rpartition(":")[2]) as process,
        distributed.Client(address, timeout=60, set_as_default=False) as client,
    ):
        client.process = process
        yield client


def test_output_equals_the_local_one_with_a_worker_killed_midway(tmp_path, scheduler, capfd):
    address, log, notes = scheduler.scheduler.address, tmp_path / "loads", []
    with worker(address), worker(address):
        run(tmp_path / "local/%d.png", depth=tmp_path / "local/depth%d.png")
        run(tmp_path / "local/a.mp4")
        scheduler.wait_for_workers(2, timeout=60)

        run(tmp_path / "spread/a.mp4", address, partial(logged_load, log), on_note=notes.append)
        loaders = log.read_text().split()
        assert len(loaders) == len(set(loaders)) == 2
        assert len(notes) == 1 and notes[0].startswith("Rendering on ")

        def kill_one(done, total):
            if done == 4:
                os.kill(int(loaders[0]), getattr(signal, "SIGKILL", signal.SIGTERM))

        run(tmp_path / "spread/%d.png", address, depth=tmp_path / "spread/depth%d.png", on_progress=kill_one)
        assert len(scheduler.nthreads()) == 1
        assert contents(tmp_path / "spread") == contents(tmp_path / "local")

        with pytest.raises(SplatError, match=r"^worker tcp://127.0.0.1:\d+: no adapter matches 'abacus'"):
            run(tmp_path / "a.mp4", address, device="abacus")
        elsewhere = partial(replace, blobs(seed=1), sources=(log,))
        with pytest.raises(SplatError, match="loads is another scene here"):
            run(tmp_path / "a.mp4", address, elsewhere, scene=replace(blobs(), sources=(Path(__file__),)))
        with pytest.raises(SplatError, match=r"the cluster failed \(No module named 'absent'\)"):
            run(tmp_path / "a.mp4", address, partial(__import__, "absent"))
    assert listing(tmp_path) == ["loads", "local", "spread"]
    assert capfd.readouterr().err == ""


def test_workers_draw_the_snapshot_of_a_stage_that_the_command_chose(tmp_path, scheduler, monkeypatch):
    def snapshot(iteration):
        model = scene_files.ply(scene_files.gaussians(50, seed=iteration))
        scene_files.save(tmp_path, {f"run/point_cloud/iteration_{iteration}/point_cloud.ply": model})

    def run_while_training(*arguments, run=job.run, **options):
        snapshot(30_000)
        return run(*arguments, **options)

    snapshot(7000)
    scenes = [
        {"file": "run"},
        {"file": "run", "position": [1, 0, 0], "keys": [{"at": 0, "scale": 1}, {"at": 1, "scale": 2}]},
    ]
    (tmp_path / "stage.json").write_text(json.dumps({"splatrender": "stage", "version": 1, "scenes": scenes}))
    np.save(tmp_path / "wall.npy", np.full((48, 64), 6.0))
    line = "animate stage.json --eye 0,0,-6 --target 0,0,0 --up -y --size 64x48 --frames 3"
    line += " --holdout wall.npy -o {0}/%d.png --mattes {0}/%d.npy"
    with worker(scheduler.scheduler.address):
        monkeypatch.chdir(tmp_path)
        assert main(line.format("local").split()) == 0
        monkeypatch.setattr(job, "run", run_while_training)
        assert main([*line.format("spread").split(), "--cluster", scheduler.scheduler.address]) == 0
    assert contents(tmp_path / "spread") == contents(tmp_path / "local")
    assert np.load(tmp_path / "spread/2.npy").max(axis=(0, 1)).min() > 0.1


def test_no_workers_then_the_last_worker_lost_then_the_scheduler(tmp_path, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0)
    monkeypatch.setattr(cluster, "LOST_WORKERS_SECONDS", 0)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    address, notes = scheduler.scheduler.address, []
    with pytest.raises(SplatError, match=f"no workers; start one with `dask worker {address}`"):
        run(tmp_path / "a.mp4", address, on_note=notes.append)
    assert "no workers; waiting" in notes[0]

    def fails_on_losing(process, message):
        scheduler.wait_for_workers(1, timeout=60)
        with pytest.raises(SplatError, match=message):
            run(tmp_path / "a.mp4", address, on_progress=lambda done, _: done == 2 and process.kill())

    with worker(address) as process:
        fails_on_losing(process, "no workers")
    with worker(address):
        fails_on_losing(scheduler.process, "the scheduler went away")
    assert not listing(tmp_path)


@pytest.mark.parametrize("address", ["{}", "nonsense://127.0.0.1", "127.0.0.1:port"])
def test_no_scheduler(tmp_path, monkeypatch, address):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with (
        unused_address() as unused,
        pytest.raises(SplatError, match=r"no Dask scheduler answers.*`dask scheduler`"),
    ):
        run(tmp_path / "frames/%d.png", address.format(unused))
    assert not listing(tmp_path)


def test_no_dask(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        unused_address() as address,
        pytest.raises(SplatError, match=r"pip install distributed"),
    ):
        run(tmp_path / "a.mp4", address)
