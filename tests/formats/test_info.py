import json

import numpy as np
import pytest
from scene_files import gaussians, numbered, ply, save

from splatrender.cli import main


def test_percentiles_kernel_and_up(tmp_path, capsys):
    steps = np.arange(101, dtype="f4")
    columns = gaussians(101) | dict.fromkeys(numbered("scale", 3), np.log(steps + 1) - 9)
    columns |= {"scale_1": np.log((steps + 1) / 1000), "opacity_linear": steps / 100}
    path = str(save(tmp_path, {"a.ply": ply(columns, comments=["Vertical axis: z"])}))
    assert main(["info", path, "--json", "--kernel", "3dgut"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["opacity_percentiles"] == {"1": 0.01, "10": 0.1, "50": 0.5, "90": 0.9, "99": 0.99}
    assert list(facts["size_percentiles"].values()) == pytest.approx([0.002, 0.011, 0.051, 0.091, 0.1])
    assert (facts["kernel"], facts["up"], facts["up_from"]) == ("3dgut", [0, 0, 1], "file")
    assert main(["info", path]) == 0 and "opacity    1%: 0.01  10%: 0.1 " in capsys.readouterr().out
