"""What cannot work is refused in one line, before a frame is drawn or a file is touched."""

import os
import random
from dataclasses import replace
from pathlib import Path

import pytest
from writing import approach, blobs, contents, decode, drafts, posix_only, write

from splatrender.errors import SplatError, UsageError
from splatrender.output import Output, check_writable, names, write_file


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(*arguments, kind=UsageError, **options):
    before = sorted(Path().rglob("*"))
    with pytest.raises(kind) as raised:
        write(*arguments, draw=lambda *_: pytest.fail("a frame was drawn"), **options)
    assert "\n" not in str(raised.value)
    assert sorted(Path().rglob("*")) == before
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("a.mp4", {"transparent": True}, ".mov (ProRes), .webm (VP9)"),
        ("a.webm", {"transparent": True, "codec": "av1"}, ".webm (VP9)"),
        ("a.mp4", {"transparent": True, "codec": "vp9"}, ".webm (VP9)"),
        ("a.gif", {"transparent": True}, ".webp"),
        ("a.jpg", {"transparent": True}, ".png"),
        ("a.png", {"codec": "h265"}, "use .mp4"),
        ("a.mp4", {"codec": "prores"}, "use .mov"),
        ("a.mp4", {"codec": "mpeg"}, "h264, h265"),
        ("a.png", {"crf": 20}, "use .mp4"),
        ("a.mov", {"preset": "fast"}, "use .mp4"),
        ("a.mp4", {"crf": 52}, "0 (best) to 51"),
        ("a.mp4", {"preset": "quick"}, "veryfast"),
        ("a.jpg", {"bit_depth": 16}, ".png takes 8 or 16"),
        ("a.mp4", {"bit_depth": 16}, ".mov (ProRes)"),
        ("a.tiff", {}, ".png, .jpg"),
        ("a", {}, ".png, .jpg"),
        ("a.npy", {}, ".png, .jpg"),
        ("a.png", {"depth": Path("d.txt")}, ".npy"),
        ("%04d.mp4", {}, "drop the pattern"),
        ("%04d/a.png", {}, "frames/%04d.png"),
        ("a.png", {"depth": Path("new/../A.PNG")}, "two outputs"),
        ("a.png", {"depth": Path("d.npy"), "normals": Path("d.npy")}, "two outputs"),
        ("a.png", {"depth_mode": "median"}, "needs `depth`"),
        ("a.mp4", {"depth": Path("d.exr"), "bit_depth": 32}, ".exr 16 or 32"),
        ("%d.png", {"start_frame": -1}, "from 0"),
        ("####/a.png", {}, "frames/%04d.png"),
        ("a.png", {"others": (Path("a.png"),)}, "two outputs"),
    ],
)
def test_options_are_refused_before_there_is_a_scene(name, options, advice):
    with pytest.raises(UsageError) as raised:
        Output(Path(name), **options)
    assert advice in str(raised.value)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "shots", "options", "advice"),
    [
        ("a.png", 2, {}, "a_%04d.png or a.mp4"),
        ("a.mp4", 2, {"depth": Path("d.npy")}, "d_%04d.npy"),
        ("a.mp4", approach(1, (101, 50)), {}, "`size` 102x50"),
        ("a.mp4", approach(1, (32, 32)), {"codec": "av1"}, "64x64 to"),
        ("a.mp4", approach(1, (20000, 100)), {}, "or .png"),
        ("a.webp", approach(1, (16384, 1)), {}, "16383x16383"),
        ("a.jpg", approach(1, (1, 65501)), {}, "65500x65500"),
        ("a.gif", approach(1) + approach(1, (8, 8)), {}, "give `size`"),
        ("a.gif", 2, {"fps": 60}, "0.01 to 50"),
        ("a.mp4", 2, {"fps": float("nan")}, "another `fps`"),
        ("a.mp4", 2, {"resume": True}, "frames/%04d.png"),
        ("f/%d.png", 2, {"resume": True, "depth": Path("d.mp4")}, "frames/%04d.png"),
        ("f/%d.png", 5, {"frame_range": (5, 9)}, "0:5"),
        ("f/%d.png", 5, {"frame_range": (2, 2)}, "leaves out B"),
        ("f/%d.png", 5, {"frame_range": (-1, 2)}, "0:5"),
        ("f/%d.png", 5, {"frame_range": (0, 2), "start_frame": 1001}, "1001:1006"),
        ("f/%d.png", 12, {"depth": Path("f/%02d.png")}, "10.png is named for two outputs"),
    ],
)
def test_jobs_are_refused_before_rendering(name, shots, options, advice):
    assert advice in refusal(name, shots, **options)


def test_what_an_output_asks_of_the_renderer():
    def wants(name, **options):
        output = Output(Path(name), **options)
        return output.pixel_format, output.one_size, output.even

    assert wants("a.mp4") == ("yuv420", True, True)
    assert wants("a.webm", transparent=True) == ("uint8", True, True)
    assert wants("a.mov") == ("uint16", True, True)
    assert wants("a.gif") == ("uint8", True, False)
    assert wants("%d.exr") == ("float32", False, False)
    assert wants("{name}.png", bit_depth=16, depth=Path("d.mp4")) == ("uint16", True, True)


def test_folders_and_unwritable_places():
    Path("folder.png").mkdir()
    Path("f/1.png").mkdir(parents=True)
    Path("file").touch()
    assert "is a folder" in refusal("folder.png")
    assert "is a folder" in refusal("f")
    assert "1.png is a folder" in refusal("f/%d.png", 2)
    assert f"cannot write {Path('file/new/a.png')}" in refusal("file/new/a.png", kind=SplatError)
    if os.name == "posix":
        assert "cannot write" in refusal("x" * 300 + ".png", kind=SplatError)
        os.mkfifo("pipe.png")
        assert "not a plain file" in refusal("pipe.png", kind=SplatError)


@posix_only
def test_an_input_is_never_replaced():
    Path("1.webp").write_bytes(b"a scene's texture")
    Path("link.png").symlink_to("1.webp")
    scene = replace(blobs(), sources=(Path("1.webp").absolute(),))
    assert "is an input" in refusal("1.webp", scene=scene)
    assert "is an input" in refusal("link.png", scene=scene)
    assert "is an input" in refusal("%d.webp", 3, scene=scene)
    assert "is an input" in refusal("a.png", others=(Path("1.webp"),), inputs=(Path("link.png"),))
    write("photographs/left/a.png", inputs=(Path("photographs"),))
    assert "is an input" in refusal("photographs/left/a.png", inputs=(Path("photographs"),))
    with pytest.raises(UsageError, match="is an input"):
        check_writable(Path("link.png"), scene.sources)


@posix_only
def test_a_stream_is_not_resolved_to_its_file():
    with Path("log.txt").open("a") as log:
        Path("link.png").symlink_to(stream := Path(f"/dev/fd/{log.fileno()}"))
        assert "open stream" in refusal("link.png")
        assert "open stream" in refusal("a.png", others=(stream,))
        with pytest.raises(UsageError, match="open stream"):
            write_file(stream, b"cameras")
    assert Path("log.txt").read_bytes() == b""


def test_videos_that_cannot_replace_earlier_ones_are_kept(monkeypatch):
    def replace(draft, final, rename=Path.replace):
        if final.name == "d.mp4":
            raise PermissionError("as on Windows, while a player has it open")
        rename(draft, final)

    Path("d.mp4").write_bytes(b"playing")
    Path("d (2).mp4").write_bytes(b"kept before")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(SplatError, match=r"cannot replace d.mp4.*the new file is .*d \(3\).mp4$"):
        write("a.mp4", 3, depth=Path("d.mp4"))
    assert [Path(name).read_bytes() for name in ("d.mp4", "d (2).mp4")] == [b"playing", b"kept before"]
    assert len(decode("a.mp4")) == len(decode("d (3).mp4")) == 3 and not drafts(Path())


@posix_only
def test_small_files_are_written_through_links_and_keep_their_mode():
    write_file(Path("new/a.json"), b"first")
    Path("plain").touch()
    assert Path("new/a.json").stat().st_mode == Path("plain").stat().st_mode
    Path("new/a.json").chmod(0o600)
    Path("link.json").symlink_to("new/a.json")
    write_file(Path("link.json"), b"second")
    assert [path.name for path in Path("new").iterdir()] == ["a.json"]
    assert (Path("new/a.json").read_bytes(), Path("new/a.json").stat().st_mode & 0o777) == (b"second", 0o600)


@pytest.mark.parametrize(
    ("pattern", "views", "expected"),
    [
        ("%04d.png", ["a", "b"], ["0000.png", "0001.png"]),
        ("shot.####.exr", ["a"], ["shot.0000.exr"]),
        ("#.png", ["a"], ["0.png"]),
        ("take#2 c#.#.png", ["a"], ["take#2 c#.0.png"]),
        ("50%_%d {x}.png", ["a"], ["50%_0 {x}.png"]),
        ("{name}.png", ["images/IMG 1.JPG", "./test/r_0", "v1.5"], ["IMG 1.png", "r_0.png", "v1.5.png"]),
        ("{name}.png", ["left/1.jpg", "right\\1.jpg"], ["left_1.png", "right_1.png"]),
        ("{name}.png", ["a", "A.jpg", "a_1", ""], ["a.png", "A_1.png", "a_1_2.png", "0003.png"]),
        ("%d_{name}.png", ["%d{name}", "NUL"], ["0_%d{name}.png", "1__NUL.png"]),
    ],
)
def test_file_names(pattern, views, expected):
    assert names.file_names(pattern, views) == expected


def test_a_pasted_space_is_not_a_pattern():
    write("my%20demo.png")
    assert list(contents(Path())) == ["my%20demo.png"]


def test_any_view_names_give_one_file_each_inside_the_folder():
    rng = random.Random(0)
    pieces = [
        "..",
        ".",
        "/",
        "\\",
        "a",
        "A",
        "é",
        "e\u0301",
        " ",
        "\0",
        "\n",
        "C:",
        "_1",
        ".jpg",
        "字" * 99,
        "\ud800",
    ]
    views = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(300)]
    write("deep/frames/{name}.png", approach(len(views), (2, 2), views))
    written = list(Path().rglob("[!.]*.png"))
    assert len({names.folded(path.name) for path in written}) == len(views)
    assert {path.parent for path in written} == {Path("deep/frames")}
