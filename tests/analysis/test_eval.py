import json
from dataclasses import replace

import numpy as np
import pytest
from filming import colmap_text, inria, photograph, ring, write
from PIL import Image

import splatrender
from splatrender.analysis.eval_views import View, read_photo
from splatrender.analysis.scores import Scorer
from splatrender.cli import main
from splatrender.render.device.adapters import open_gpu

CAMERAS = [replace(camera, name=f"v{i}.jpg") for i, camera in enumerate(ring([0, 40, 80], size=(96, 64)))]


def reference_scores(first, second):
    """Straight from the definitions, in float64."""
    x, y = first[:, :, :3] / 255, second[:, :, :3] / 255
    window = np.exp(-((np.arange(11) - 5) ** 2) / (2 * 1.5**2))
    window = np.outer(window, window) / window.sum() ** 2

    def mean(values):
        padded = np.pad(values, ((5, 5), (5, 5), (0, 0)))
        return (np.lib.stride_tricks.sliding_window_view(padded, (11, 11), (0, 1)) * window).sum(axis=(3, 4))

    mx, my = mean(x), mean(y)
    vx, vy, covariance = mean(x * x) - mx**2, mean(y * y) - my**2, mean(x * y) - mx * my
    ssim = (2 * mx * my + 1e-4) * (2 * covariance + 9e-4) / ((mx**2 + my**2 + 1e-4) * (vx + vy + 9e-4))
    return -10 * np.log10(((x - y) ** 2).mean()), ssim.mean()


@pytest.mark.parametrize(("height", "width"), [(1, 1), (16, 32), (53, 37)])
@pytest.mark.parametrize("band_pixels", [1, 1 << 20])
def test_scores_match_their_definitions(height, width, band_pixels):
    random = np.random.default_rng(height)
    first = random.integers(0, 256, (height, width, 4), np.uint8)
    first[: height // 2] //= 50  # dark and nearly flat, where rounding matters most
    second = (first[:, :, :3] + random.normal(0, 9, (height, width, 3))).clip(0, 255).astype(np.uint8)
    with Scorer(open_gpu(), band_pixels) as scorer:
        assert scorer.score(first, second) == pytest.approx(reference_scores(first, second), abs=2e-5)
        assert scorer.score(second, second) == pytest.approx((100, 1), abs=1e-5)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run eval in a temporary folder, and give its JSON, or its table, and its stderr."""
    monkeypatch.chdir(tmp_path)

    def evaluated(line, status=0):
        assert main(["eval", *line.split()]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in line else out, err

    return evaluated


@pytest.fixture(scope="module")
def draw():
    with splatrender.Renderer(splatrender.load("demo")) as renderer:

        def saved(path, camera, time=0.0):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(renderer.render(replace(camera, near=0.2), time).rgb).save(path)

        yield saved


def test_reduced_photographs_are_found_in_any_case_and_format(run, draw, tmp_path):
    colmap_text(tmp_path / "sparse/0", CAMERAS)
    for camera in CAMERAS:
        draw(tmp_path / "images_2" / camera.name.replace(".jpg", ".png").upper(), camera.resized((48, 32)))
    report, _ = run("demo --cameras sparse/0 --every 2 --json -o sheets")
    assert [view["name"] for view in report["views"]] == ["v0.jpg", "v2.jpg"]
    assert report["psnr"] > 60 and report["ssim"] > 0.9999
    sheet = np.asarray(Image.open("sheets/v2.png"))
    assert (sheet[:, :48] == np.asarray(Image.open("images_2/V2.PNG"))).all() and sheet.shape == (32, 144, 3)
    assert "holds the photographs" in run("demo --cameras sparse/0 -o images_2", 2)[1]


def test_a_missing_photograph_is_named_and_a_wrong_one_refused(run, tmp_path):
    colmap_text(tmp_path, CAMERAS)
    assert "give their folder as --images" in run("demo --cameras .", 1)[1]
    for name in ("v0.jpg", "v2.jpg"):
        photograph(tmp_path / "photos" / name, (96, 64))
    report, err = run("demo --cameras . --images photos --json", 1)
    assert (len(report["views"]), report["missing"]) == (2, ["v1.jpg"])
    assert "no photograph of v1.jpg" in err
    photograph(tmp_path / "photos/v1.jpg", (64, 96))
    assert "v1.jpg is 64x96, but its camera is 96x64" in run("demo --cameras . --images photos", 1)[1]
    write(tmp_path / "photos/v1.jpg", (tmp_path / "photos/v0.jpg").read_bytes()[:-20])
    assert "v1.jpg: it is damaged" in run("demo --cameras . --images photos", 1)[1]


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        ("a.png", "RGB", {}),
        ("a.png", "P", {}),
        ("a.bmp", "RGB", {}),
        ("a.tif", "RGB", {}),
        ("a.webp", "RGB", {}),
    ],
)
def test_photographs_are_read_as_pillow_reads_them(name, mode, options, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(tmp_path / name, **options)
    pixels = read_photo(View(name, splatrender.Shot(CAMERAS[0]), tmp_path / name), (0, 0, 0))
    with Image.open(tmp_path / name) as image:
        assert (pixels[:, :, :3] == np.asarray(image.convert("RGB"))).all()


def test_views_that_share_a_name_are_refused(run, tmp_path):
    write(tmp_path / "cameras.json", [entry | {"img_name": "r_0"} for entry in inria(CAMERAS)])
    photograph(tmp_path / "images/r_0.png", (96, 64))
    assert "3 views have the same name" in run("demo --cameras .", 1)[1]


def test_alpha_is_laid_over_the_background(run, tmp_path):
    away = splatrender.Camera.look_at((0, 0, -50), (0, 0, -99), size=(8, 6))
    colmap_text(tmp_path, [replace(away, name="a.png")])
    photograph(tmp_path / "images/a.png", colour=(0, 0, 0, 51))  # 204 over white
    assert run("demo --cameras . --background white --json")[0]["psnr"] == pytest.approx(20 * np.log10(5))


def test_each_view_is_scored_at_its_own_time(run, draw, tmp_path):
    entries = [entry | {"time": 0.3 * index} for index, entry in enumerate(inria(CAMERAS))]
    write(tmp_path / "views.json", entries)
    for entry, camera in zip(entries, CAMERAS, strict=True):
        draw(tmp_path / f"images/{entry['img_name']}.png", camera, entry["time"])
    assert run("demo --cameras views.json --json")[0]["psnr"] == 100
    assert run("demo --cameras views.json --time 0.9 --json")[0]["psnr"] < 60


def test_spacetime_gaussians_keeps_a_folder_of_photographs_for_each_frame(run, draw, tmp_path):
    colmap_text(tmp_path / "colmap_7/sparse/0", CAMERAS)
    end = splatrender.load("demo", duration=3).clip.end
    for frame in range(3):
        draw(tmp_path / f"colmap_{7 + frame}/images/v1.png", CAMERAS[1], end * frame / 3)
    report, _ = run("demo --duration 3 --cameras colmap_7 --view v1 --json")
    assert [view["name"] for view in report["views"]] == [f"colmap_{n}/v1.jpg" for n in (7, 8, 9)]
    assert report["psnr"] > 60


def test_a_cleaned_scene_is_weighed_against_the_whole(run):
    line = "demo --against demo --size 48x32 --every 12"
    assert run(line)[0].splitlines()[-1].split() == ["mean", "100.000", "1.0000"]
    assert 10 < run(f"{line} --min-opacity 0.6 --json")[0]["psnr"] < 60


def test_a_copy_takes_the_views_and_the_size_of_the_trained_model(run, shared, tmp_path):
    fox = shared / "data/fox"
    for name in ("run/point_cloud/iteration_7/point_cloud.ply", "copy.ply"):
        write(tmp_path / name, (fox / "3dgs/point_cloud.ply").read_bytes())
    write(tmp_path / "run/cfg_args", f"Namespace(source_path={str(fox)!r}, resolution=4)")
    table, err = run("copy.ply run --view 0")
    copy, model = (line.split() for line in table.splitlines()[1:])
    assert (copy[0], model[0], copy[1:], "at 90x160" in err) == ("copy.ply", "run", model[1:], True)


@pytest.mark.parametrize(
    ("model", "options", "decibels"),
    [
        ("3dgs", "transforms.json", 0.01),
        ("2dgs", "transforms.json", 0.05),
        ("3dgut", "transforms_distorted.json --kernel 3dgut", 0.05),
    ],
)
def test_the_trainers_own_scores_of_a_real_capture(model, options, decibels, run, shared):
    fox = shared / "data/fox"
    expected = dict(list(json.loads((fox / model / "metrics.json").read_text()).items())[::3])
    report, _ = run(f"{fox / model}/point_cloud.ply --cameras {fox}/{options} --every 24 --json")
    assert [view["name"] for view in report["views"]] == [f"{name}.jpg" for name in expected]
    for view, scores in zip(report["views"], expected.values(), strict=True):
        assert view["psnr"] == pytest.approx(scores["psnr"], abs=decibels)
        assert view["ssim"] == pytest.approx(scores["ssim_zero_padded"], abs=0.001)
