// Put the later segments of each long list behind its first. The job of a list's second segment does it.

#include finish
#include segments

const SQUARE_SIDE = 16u;  // of a workgroup's pixels; each lane takes a run of four

fn merged(view: u32, layer: u32, pixel: vec2u, second: Segment) -> vec4f {
    var state = canvas[canvas_index(view, layer, pixel)];
    for (var start = second.begin; start < list_start(view, second.cell + 1u); start += SEGMENT) {
        state = vec4(state.rgb, 0.0) + state.a * spares[spare_index(view, start, layer, pixel)];
    }
    canvas[canvas_index(view, layer, pixel)] = state;
    return state;
}

@compute @workgroup_size(SQUARE_SIDE / 4u, SQUARE_SIDE)
fn merge(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    let view = view_of(group.z);
    let segment = segment_of(group.y, view);
    let is_second = segment.begin == list_start(view, segment.cell) + SEGMENT;
    if !is_second || segment.begin >= segment.end || is_too_much(view) {
        return;
    }
    let pixel = piece_of_cell(segment.cell, group.x, vec2(SQUARE_SIDE)) + lane.xy * vec2(4u, 1u);
    if any(pixel >= batch.canvas) || open[tile_index(view, pixel / TILE_SIZE)] == 0u {
        return;
    }
    for (var layer = 0u; layer < LAYERS; layer++) {
        let states = mat4x4(
            merged(view, layer, pixel, segment),
            merged(view, layer, pixel + vec2(1u, 0u), segment),
            merged(view, layer, pixel + vec2(2u, 0u), segment),
            merged(view, layer, pixel + vec2(3u, 0u), segment),
        );
        if FINISHES && step.is_last != 0u {
            write_states(view, pixel, states);
        }
    }
}
