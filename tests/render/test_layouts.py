"""Python and WGSL agree on where every field of every shared struct is."""

import numpy as np
import pytest

from splatrender.render.device.adapters import open_gpu
from splatrender.render.layouts import STRUCTS


def read_by_shader(declarations, element, data, expressions):
    """Each expression of `given`, the second element of `data`, as the shader sees it."""
    lines = "".join(f"seen[{index}] = f32({text});" for index, text in enumerate(expressions))
    code = f"""{declarations}
        @group(0) @binding(0) var<storage> elements: array<{element}>;
        @group(0) @binding(1) var<storage, read_write> seen: array<f32>;
        @compute @workgroup_size(1) fn main() {{ let given = elements[1]; {lines} }}"""
    device = open_gpu().device
    buffers = [
        device.create_buffer_with_data(data=data, usage="STORAGE"),
        device.create_buffer(size=4 * len(expressions), usage="STORAGE|COPY_SRC"),
    ]
    pipeline = device.create_compute_pipeline(
        layout="auto", compute={"module": device.create_shader_module(code=code)}
    )
    entries = [{"binding": slot, "resource": {"buffer": buffer}} for slot, buffer in enumerate(buffers)]
    encoder = device.create_command_encoder()
    recorder = encoder.begin_compute_pass()
    recorder.set_pipeline(pipeline)
    recorder.set_bind_group(
        0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    )
    recorder.dispatch_workgroups(1)
    recorder.end()
    device.queue.submit([encoder.finish()])
    return np.frombuffer(device.queue.read_buffer(buffers[1]), np.float32).tolist()


@pytest.mark.parametrize("name", sorted(STRUCTS.keys() - {"AtomicSlab"}))
def test_distinct_values_arrive_in_their_own_fields(name):
    struct = STRUCTS[name]
    rows, expressions = struct.array(2), []
    for field in struct.dtype.names:
        shape = struct.dtype[field].shape
        for index in np.ndindex((3, 3) if len(shape) == 2 else shape):
            expressions.append(f"given.{field}" + "".join(f"[{at}]" for at in index))
            rows[field][(1, *index)] = len(expressions)
    seen = read_by_shader(struct.wgsl, name, rows.tobytes(), expressions)
    assert seen == list(range(1, len(expressions) + 1))
