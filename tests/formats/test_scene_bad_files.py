"""Files that are wrong, broken or hostile get one line that says what to do."""

import gzip
import json
import os
import pickle
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scene_files as make
from scene_files import gaussians, ply, refusal, save, sog, sog_files, zipped

from splatrender import limits, load
from splatrender.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error")

SPECIMENS = make.specimens()
POINTS = {axis: np.zeros(3, "f4") for axis in "xyz"}
REFUSED = {
    "empty.ply": (b"", "is empty"),
    "none.ply": (ply(gaussians(0)), "holds no splats"),
    "nan.ply": (ply(gaussians(1) | {"x": np.float32([np.nan])}), "holds no splats"),
    "cut.ply": (ply(gaussians())[:-1], "cut off"),
    "header.ply": (ply(gaussians())[:50], "cut off"),
    "rows.ply": (ply(gaussians(), text=True).rsplit(b"\n", 2)[0], "4 of 5 rows"),
    "commas.ply": (ply(gaussians(), text=True).replace(b" 0.", b" 0,"), "could not convert"),
    "points.ply": (ply(POINTS), "point cloud"),
    "mesh.ply": (ply(POINTS, after={"face": {"n": np.ones(1, "u1")}}), "mesh"),
    "partial.ply": (ply(gaussians()).replace(b"rot_3", b"other"), "lacks the property 'rot_3'"),
    "bands.ply": (ply(gaussians(extra=["f_rest_0"])), "no SH degree"),
    "timed.ply": (ply(gaussians(extra=["t", "t_scale", "motion_0"])), "t, t_scale, motion_0"),
    "fork.ply": (ply(make.spacetime() | gaussians(degree=1)), "cannot play"),
    "seconds.ply": (ply(make.freetime(), comments=["time_units seconds"]), "time_units"),
    "billions.ply": (ply(gaussians()).replace(b"vertex 5", b"vertex 4000000000"), "over the limit"),
    "millions.ply": (ply(gaussians(), text=True).replace(b"vertex 5", b"vertex 190000000"), "cut off"),
    "lfs.ply": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
    "page.splat": (b"\n<!DOCTYPE html>".ljust(64), "web page"),
    "noise.spz": (b"noise", "does not begin as a .spz"),
    "notes.txt": (b"hello", "give one of .ply"),
    "cameras.json": (b'[{"id": 0}]', "`cameras`"),
    "cut.glb": (SPECIMENS["a.glb"][0]["a.glb"][:-1], "cut off"),
    "mesh.glb": (make.glb(*make.gltf()), "holds no Gaussian splats"),
    "draft.glb": (
        make.glb(*make.gltf({"POSITION": np.ones((1, 3), "f4"), "COLOR_0": np.ones((1, 4), "f4")})),
        "drafts",
    ),
    "loop.glb": (
        make.glb(make.gltf()[0] | {"nodes": [{"children": [0]}], "scenes": [{"nodes": [0]}]}, b""),
        "ancestor",
    ),
    "cut.ksplat": (make.ksplat(gaussians(), 1)[:-30], "cut off"),
    "a.ksplat": (bytes(64), "version 0.0"),
    "meta.lcc": (b'{"totalLevel": 3}', "splat-transform 3.13"),
    "chkpnt30000.pth": (pickle.dumps({}), "checkpoint"),
    "renamed.ply": (make.WEIGHTS_FILE.read_bytes(), "checkpoint"),
    "a.tsog": (zipped(sog_files(*sog())), "temporal"),
    "v9.sog": (zipped(sog_files(*sog(9))), "version 9"),
    "few.sog": (zipped(sog_files(*sog(count=13))), "fewer pixels"),
    "bzip.sog": (zipped(sog_files(*sog()), zipfile.ZIP_BZIP2), "unzip it"),
    "cut.sog": (zipped(sog_files(*sog()))[:-30], "cut off"),
    "photos.zip": (zipped({"a.jpg": b""}), "not one SOG"),
    "v5.spz": (make.spz(5), "version 5"),
    "cut3.spz": (make.spz(3)[:-9], "cut off"),
    "cut4.spz": (make.spz(4)[:-1], "cut off"),
    "cut.splat": (make.splat()[:-1], "cut off"),
    "cut.splatv": (make.splatv(2000)[: -64 * 1000], "cut off"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_say_where_what_and_what_next(tmp_path, name):
    data, words = REFUSED[name]
    where, _, message = refusal(save(tmp_path, {name: data})).partition(": ")
    assert where == str(tmp_path / name) and words in message and "; " in message


def test_what_is_no_file(tmp_path):
    assert "no such file" in refusal(tmp_path / "missing.ply")
    assert "no such file" in refusal(tmp_path / "*.ply")
    assert "no such file" in refusal("")
    assert "holds no scene" in refusal(tmp_path)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.ply")
        assert "not an ordinary file" in refusal(tmp_path / "pipe.ply")


def test_a_deformed_model_is_not_drawn_as_static(tmp_path):
    assert "4DGaussians" in refusal(
        save(tmp_path, {"point_cloud.ply": ply(gaussians()), "deformation.pth": b""})
    )


@pytest.mark.parametrize(
    "option",
    [
        {"spz_axes": "RLU"},
        {"low_pass": -1},
        {"low_pass": np.nan},
        {"decoder": "x"},
        {"duration": 0},
        {"lod": -1},
        {"kernel": "4d"},
    ],
    ids=str,
)
def test_wrong_options(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        load("demo", **option)


@pytest.mark.parametrize("name", ["../q.webp", "..\\q.webp", "ABSOLUTE", "link.webp"])
def test_meta_json_cannot_reach_outside_its_folder(tmp_path, name):
    meta, images = sog()
    outside = save(tmp_path, {"q.webp": images["q.webp"]})
    meta["quats"]["files"] = [name.replace("ABSOLUTE", str(outside))]
    path = save(tmp_path / "scene", sog_files(meta, images))
    if name == "link.webp":
        if os.name != "posix":
            pytest.skip("needs symbolic links")
        path.with_name(name).symlink_to(outside)
    assert "outside its own folder" in refusal(path)


def test_no_file_runs_code(tmp_path):
    marker = tmp_path / "ran"
    with zipfile.ZipFile(make.WEIGHTS_FILE) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["point_cloud/data.pkl"] = f"cos\nmkdir\n(V{marker}\ntR.".encode()
    config = f"Namespace(duration=8, model=open({str(marker)!r}, 'w'))".encode()
    path = save(
        tmp_path, {"a.ply": ply(make.spacetime(full=True)), "a.pt": zipped(members), "cfg_args": config}
    )
    assert load(path).clip.frames == 8 and not marker.exists()


def bombs():
    """Small files that would unpack to gigabytes, with the words that refuse them."""
    zeros = gzip.compress(bytes(1 << 24)) * 200
    header = ply(gaussians(0)).replace(b"vertex 0", b"vertex 50000000")
    yield "gzip.ply", gzip.compress(header) + zeros, "bomb"
    yield "gzip.spz", make.spz(3, 50_000_000, arrays=[b""]) + zeros, "bomb"
    yield "claim.spz", make.spz(4, 100_000_000, arrays=[b""] * 6), "bomb"
    yield "stream.spz", make.spz(4, arrays=[bytes(1 << 24)] * 6), "not of the size"
    yield "spz.glb", make.glb(*make.gltf(make.spz(3, 50_000_000, arrays=[b""]) + zeros)), "bomb"
    copies = make.gltf(make.gltf_attributes(gaussians(2000)), nodes=[{"mesh": 0}] * 10_000)
    yield "copies.glb", make.glb(*copies), "bomb"
    yield "sections.ksplat", b"\0\1\0\0" + b"\xff" * 4 + bytes(5000), "limit"
    meta, images = sog()
    huge = bytearray(make.webp(np.zeros((1, 1, 4), "u1")))
    for side in (8000, 16383):  # one colour takes no bits a pixel, so only the size in the header changes
        huge[21:25] = struct.pack("<I", side - 1 | side - 1 << 14 | 1 << 28)
        yield f"webp{side}.sog", zipped(sog_files(meta, images | {"q.webp": bytes(huge)})), "large"
    yield "count.sog", zipped(sog_files(meta | {"count": 190_000_000}, dict.fromkeys(images, huge))), "bomb"
    yield "member.sog", zipped(sog_files(meta, images | {"q.webp": bytes(1 << 24)})), "limit"


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    cases = [(save(tmp_path, {name: data}), words) for name, data, words in bombs()]
    program = """
import resource, sys, splatrender
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
for path in sys.argv[1:]:
    try:
        splatrender.load(path)
    except splatrender.SplatError as error:
        print(str(error).removeprefix(path))
"""
    command = [sys.executable, "-c", program, *(path for path, _ in cases)]
    lines = subprocess.check_output(command, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    for (path, words), line in zip(cases, lines.splitlines(), strict=True):
        assert words in line, path


def test_the_limit_on_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    assert "past the limit" in refusal(save(tmp_path, {"a.ply.gz": gzip.compress(ply(gaussians()))}))


@pytest.mark.parametrize("specimen", SPECIMENS)
def test_any_damage_gives_a_sound_scene_or_one_line(tmp_path, specimen):
    files, name = SPECIMENS[specimen]
    path, random = save(tmp_path, files), np.random.default_rng(1)
    assert len(load(path).instances(0)[0].scene) > 0
    for _ in range(60):
        data = bytearray(files[name])
        start, length = random.choice(np.flatnonzero(data)), int(random.choice([1, 1, 2, 4, 8, len(data)]))
        data[start : start + length] = [b"", b"\xff" * length, b"9" * length, random.bytes(length)][
            random.integers(4)
        ]
        save(tmp_path, {name: data})
        make.check_sound_or_refused(path)


ODD_VALUES = [
    None,
    True,
    -1,
    7,
    10**400,
    1e20,
    np.nan,
    "a\nb",
    [],
    [[1]],
    [1e300] * 3,
    [0] * 3,
    [None] * 256,
    {"max": []},
]


def places(value):
    """Each container in some JSON, with each key of it. Of a list, only the first entry counts."""
    for key in (
        value if isinstance(value, dict) else range(min(1, len(value))) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("specimen", ["meta1", "meta2", "meta3", "lod", "gltf", "stage"])
def test_any_json_value_gives_a_sound_scene_or_one_line(tmp_path, specimen):
    files, name = SPECIMENS[specimen]
    path, document = save(tmp_path, files), json.loads(files[name])
    if specimen.startswith("meta"):
        document |= {"comments": [], "opacity": {}, "model": "2dgs"}
    for container, key in list(places(document)):
        before = container[key]
        for container[key] in ODD_VALUES:
            path.write_text(json.dumps(document))
            make.check_sound_or_refused(path)
        container[key] = before
