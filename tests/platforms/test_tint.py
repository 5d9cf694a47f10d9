"""Tint, Chrome's WGSL compiler, is stricter than wgpu's, most of all about barriers in divergent code."""

import json
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest
from shader_variants import variants

HERE = Path(__file__).parent
DAWN = HERE.parents[1] / "build" / "dawn" / "node_modules" / "webgpu"
DIVERGENT = """
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) lane: u32) {
    if lane > 0 { workgroupBarrier(); }
}"""


@pytest.mark.skipif(not DAWN.is_dir(), reason="Tint is not installed; run .ci/install-tint")
def test_every_shader_variant_is_valid():
    names = {shader.code: f"{shader.file} {shader.kernel} {dict(shader.constants)}" for shader in variants()}
    names[(files("splatrender.shaders") / "score.wgsl").read_text("utf-8")] = "score"
    names[DIVERGENT] = "divergent"
    given = json.dumps([{"name": name, "code": code} for code, name in names.items()])
    tint = subprocess.run(["node", HERE / "tint.mjs", DAWN], input=given, capture_output=True, text=True)
    assert tint.returncode == 0, tint.stderr
    failures = json.loads(tint.stdout)
    assert "uniform control flow" in failures.pop("divergent")
    assert not failures, "\n".join(f"{name}\n{message}" for name, message in failures.items())
