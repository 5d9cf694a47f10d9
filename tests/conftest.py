from pathlib import Path

import pytest

from splatrender.render.device import adapters, tuning

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public test files (../shared) are not beside this checkout")
    return SHARED


@pytest.fixture
def other_shapes(monkeypatch):
    """Makes a CPU run the shaders' shapes and the batches of a GPU, and a GPU those of a CPU."""
    gpu = adapters.open_gpu()
    other = tuning.INTEGRATED if gpu.software else tuning.SOFTWARE
    fields = ("max_views", "patch_rows", "job_stride", "block_lanes", "bins_by_lane", "host_sort")
    tuned = gpu.tuned(**{name: getattr(other, name) for name in fields})
    monkeypatch.setattr(adapters, "_opened", lambda index: tuned)


@pytest.fixture(params=["own-shapes", "other-shapes"])
def both_shapes(request):
    if request.param == "other-shapes":
        request.getfixturevalue("other_shapes")


@pytest.fixture(params=["tiles", "tiles-other-shapes", "quads"])
def rasterizer(request):
    if request.param == "tiles-other-shapes":
        request.getfixturevalue("other_shapes")
    return request.param.split("-")[0]
