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
@group(0) @binding(7) var<uniform> step: Step;
@group(0) @binding(9) var<storage, read_write> open: array<u32>;  // see occlusion.wgsl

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
    let within = pixel & vec2(side - 1u);
    return ((spare * LAYERS + layer) * side + within.y) * side + within.x;
}

struct Segment {
    cell: u32,
    begin: u32,
    end: u32,
    is_later: bool,
}

// There is a job for each spare cell, and then for each cell. The later segments come first, since they are
// sure to be long.
fn segment_of(job: u32, view: u32) -> Segment {
    let cells = batch.cells.x * batch.cells.y;
    let is_later = job < spare_count();
    let mark = (job + 1u) * SEGMENT;
    var cell = select(job - spare_count(), 0u, is_later);
    if is_later && mark < slabs[view].entries {
        for (var stride = MAX_CELLS_ACROSS * MAX_CELLS_ACROSS / 2u; stride > 0u; stride /= 2u) {
            cell += select(0u, stride, cell + stride < cells && list_start(view, cell + stride) < mark);
        }
    }
    let start = list_start(view, cell);
    let begin = select(start, mark + start % SEGMENT, is_later);
    return Segment(cell, begin, min(begin + SEGMENT, list_start(view, cell + 1u)), is_later);
}

// The first pixel of one of a cell's pieces of this size, which are counted along its rows.
fn piece_of_cell(cell: u32, piece: u32, size: vec2u) -> vec2u {
    let row = u32((f32(cell) + 0.5) / f32(batch.cells.x));  // far quicker than an integer division
    let corner = vec2(cell - row * batch.cells.x, row) << vec2(batch.log2_cell_side);
    let along = piece * size.x;
    let down = (along >> batch.log2_cell_side) * size.y;
    return corner + vec2(extractBits(along, 0u, batch.log2_cell_side), down);
}
