// Put the later segments of each long list behind its first.

#include segments

const ROWS_AT_ONCE = 256u / TILE_SIDE;

@compute @workgroup_size(TILE_SIDE, ROWS_AT_ONCE)
fn merge(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    let view = view_of(group.z);
    let tile = group.xy * TILE_SIDE;
    let cell = dot(tile >> vec2(batch.log2_cell_side), vec2(1u, batch.cells.x));
    let second = list_start(view, cell) + SEGMENT;
    let end = list_start(view, cell + 1u);
    if second >= end || is_too_much(view) {
        return;
    }
    for (var layer = 0u; layer < LAYERS; layer++) {
        for (var row = lane.y; row < TILE_SIDE; row += ROWS_AT_ONCE) {
            let pixel = tile + vec2(lane.x, row);
            var state = canvas[canvas_index(view, layer, pixel)];
            for (var start = second; start < end; start += SEGMENT) {
                state = vec4(state.rgb, 0.0) + state.a * spares[spare_index(view, start, layer, pixel)];
            }
            canvas[canvas_index(view, layer, pixel)] = state;
        }
    }
}
