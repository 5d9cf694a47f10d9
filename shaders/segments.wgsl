// Long lists are blended in segments, side by side, and put together afterwards. This keeps the device busy
// when a whole scene lands on a few tiles, and bounds the length of every loop.
//
// A list's first segment goes to the canvas and each later one to a spare cell. Later segments start at
// least SEGMENT entries apart, so where one starts in the view's lists also says which spare cell is its own.

@group(0) @binding(2) var<storage> slabs: array<Slab>;
@group(0) @binding(3) var<storage> starts: array<u32>;
@group(0) @binding(4) var<storage> total_area: u32;
@group(0) @binding(5) var<storage, read_write> canvas: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> spares: array<vec4f>;

fn spare_count() -> u32 {
    return batch.entries / SEGMENT;
}

fn list_start(view: u32, cell: u32) -> u32 {
    return starts[view * (batch.cells.x * batch.cells.y + 1u) + cell];
}

// The host sees the same counts, and draws the view again in steps.
fn is_too_much(view: u32) -> bool {
    return slabs[view].entries > batch.entries || total_area > batch.area;
}

fn spare_index(view: u32, start: u32, layer: u32, pixel: vec2u) -> u32 {
    let side = 1u << batch.log2_cell_side;
    let spare = view * spare_count() + start / SEGMENT - 1u;
    return ((spare * LAYERS + layer) * side + pixel.y % side) * side + pixel.x % side;
}
