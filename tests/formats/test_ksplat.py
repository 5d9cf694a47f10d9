import numpy as np
import pytest
import scene_files as make
from numpy.testing import assert_allclose
from scene_files import gaussians, ply, save

from splatrender import load
from splatrender.formats import assemble


@pytest.mark.parametrize("degree", range(3))
@pytest.mark.parametrize("level", range(3))
def test_each_level_gives_the_plys_splats_within_its_precision(tmp_path, monkeypatch, level, degree):
    monkeypatch.setattr(assemble, "BLOCK_ROWS", 5)
    columns = gaussians(23, degree)
    expected = load(save(tmp_path, {"a.ply": ply(columns)}))
    scene = load(save(tmp_path, {"no extension": make.ksplat(columns, level, sections=2)}))
    tolerances = {"means": 4e-5, "scales": 1e-3, "rotations": 3e-4, "opacities": 0.002, "colours": 0.002}
    for name, tolerance in (tolerances | ({"sh": 0.007 if level == 2 else 0} if degree else {})).items():
        assert_allclose(getattr(scene, name), np.concatenate([getattr(expected, name)] * 2), atol=tolerance)
    assert scene.sh_degree == degree


def test_a_real_one_holds_the_splats_of_its_ply(shared):
    ply, ksplat = (load(shared / f"data/corpus/fazzino.{kind}") for kind in ("ply", "ksplat"))
    for index in range(0, len(ksplat), 4000):
        row = abs(ply.means - ksplat.means[index]).sum(axis=1).argmin()
        assert_allclose(ksplat.means[index], ply.means[row], atol=1e-4)
        assert_allclose(ksplat.scales[index], ply.scales[row], rtol=1e-3, atol=1e-7)
        assert_allclose(ksplat.colours[index], ply.colours[row].clip(0, 1), atol=1 / 255)
        assert abs(ksplat.rotations[index] @ ply.rotations[row]) > 0.999 * np.linalg.norm(ply.rotations[row])
