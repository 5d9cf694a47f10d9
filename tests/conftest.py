from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public test files (../shared) are not beside this checkout")
    return SHARED


@pytest.fixture(params=["tiles", "quads"])
def rasterizer(request):
    return request.param
