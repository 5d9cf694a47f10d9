// Blend front to back. A workgroup owns a tile, and each lane a patch of its pixels.
//
// In each round, lanes fetch a splat each from the cell's list and mark the patches that it reaches. Then
// each lane blends only the splats that reach its own patch, so a small splat costs a few lanes, not a tile.

#include coverage
#include finish
#include patch
#include segments

@group(0) @binding(7) var<uniform> ranges: array<Range, MAX_VIEWS>;
@group(0) @binding(8) var<storage> lists: array<u32>;
@group(0) @binding(9) var<storage, read_write> open: array<u32>;  // see occlusion.wgsl

const COLUMNS = TILE_SIDE / 4u;
const ROWS = TILE_SIDE / PATCH_ROWS;
const LANES = COLUMNS * ROWS;
const ROUND = min(LANES, select(256u, 128u, STORED_LAYERS > 0u));  // splats; what workgroup memory holds
// Each horizontal strip of the tile has its own run of columns, which follows a slanted ellipse closely.
const STRIP_HEIGHT = TILE_SIDE / STRIPS;
const UNTOUCHED = vec4(0.0, 0.0, 0.0, 1.0);

// These are atomic because Apple's compiler has dropped loads of plain workgroup variables.
var<workgroup> wanted_until: atomic<u32>;  // some patch still lets light through at this place in the list
var<workgroup> open_squares: atomic<u32>;

struct Segment {
    cell: u32,
    begin: u32,
    end: u32,
    is_later: bool,
}

// The later segments come first, one job for each spare cell, since they are sure to be long.
fn segment_of(job: u32, view: u32) -> Segment {
    let cells = batch.cells.x * batch.cells.y;
    let is_later = job < spare_count();
    let mark = (job + 1u) * SEGMENT;
    var cell = select(job - spare_count(), 0u, is_later);
    if is_later && mark < slabs[view].entries {
        for (var step = MAX_CELLS_ACROSS * MAX_CELLS_ACROSS / 2u; step > 0u; step /= 2u) {
            cell += select(0u, step, cell + step < cells && list_start(view, cell + step) < mark);
        }
    }
    let start = list_start(view, cell);
    let begin = select(start, mark + start % SEGMENT, is_later);
    return Segment(cell, begin, min(begin + SEGMENT, list_start(view, cell + 1u)), is_later);
}

// Lanes that run together get neighbouring patches, 4 wide and 8 high, and so much the same splats.
fn patch_of(lane: u32) -> vec2u {
    let block = lane / 32u;
    return vec2(lane % 4u + block % (COLUMNS / 4u) * 4u, lane / 4u % 8u + block / (COLUMNS / 4u) * 8u);
}

// The first and last pixel with a centre from `low` to `high`, measured from the tile's first.
fn pixels_between(low: f32, high: f32) -> vec2f {
    return vec2(max(ceil(low), 0.0), min(floor(high), f32(TILE_SIDE - 1u)));
}

// The ellipse's right edge on the row `y` below its centre, in units of its width there.
fn right_edge(record: Record, y: f32) -> f32 {
    let down = record.shape.z * y;
    return sqrt(max(radius(record) * radius(record) - down * down, 0.0)) - record.shape.y * y;
}

fn mark_patches(lane: u32, record: Record, origin: vec2f, view: u32) {
    var centre = record.centre - origin;
    var half = reach(record, view);
    if LENS == EQUIRECTANGULAR {
        // Half a turn away, a tile can be reached from both sides.
        centre.x = nearest_turn(centre.x, f32(TILE_SIDE / 2u), view);
        half.x = select(half.x, 1e9, half.x + f32(TILE_SIDE) > PI * views[view].focal.x);
    }
    let rows = pixels_between(centre.y - half.y, centre.y + half.y);
    if rows.x > rows.y || centre.x + half.x < 0.0 || centre.x - half.x > f32(TILE_SIDE) {
        return;
    }
    let lines = vec2u(rows);
    cover(lane, FIRST_ROW + lines.x / PATCH_ROWS, FIRST_ROW + lines.y / PATCH_ROWS);

    let widest = -half.y * record.shape.y * inverseSqrt(dot(record.shape.yz, record.shape.yz));
    let width = 1.0 / record.shape.x;
    for (var strip = lines.x / STRIP_HEIGHT; strip <= lines.y / STRIP_HEIGHT; strip++) {
        let top = f32(strip * STRIP_HEIGHT) - centre.y;
        let bottom = top + f32(STRIP_HEIGHT - 1u);
        if LENS != EQUIRECTANGULAR {
            half = width * vec2(right_edge(record, clamp(widest, -bottom, -top)), right_edge(record, clamp(widest, top, bottom)));
        }
        let columns = pixels_between(centre.x - half.x, centre.x + select(half.y, half.x, LENS == EQUIRECTANGULAR));
        if columns.x <= columns.y {
            cover(lane, column_line(strip, u32(columns.x) / 4u), column_line(strip, u32(columns.y) / 4u));
        }
    }
}

fn load_patch(view: u32, corner: vec2u, from_canvas: bool) {
    for (var row = 0u; row < PATCH_ROWS; row++) {
        let pixel = corner + vec2(0u, row);
        runs[row] = run_at(pixel, view);
        limits[row] = holdouts_at(pixel, view);
        for (var layer = 0u; layer < LAYERS; layer++) {
            var states = mat4x4(UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED);
            if from_canvas {
                let at = canvas_index(view, layer, pixel);
                states = mat4x4(canvas[at], canvas[at + 1u], canvas[at + 2u], canvas[at + 3u]);
            }
            set_states(row, layer, states);
        }
    }
}

fn store_patch(view: u32, corner: vec2u, segment: Segment) {
    for (var row = 0u; row < PATCH_ROWS; row++) {
        for (var layer = 0u; layer < LAYERS; layer++) {
            let states = states_of(row, layer);
            for (var index = 0u; index < 4u; index++) {
                let pixel = corner + vec2(index, row);
                if segment.is_later {
                    spares[spare_index(view, segment.begin, layer, pixel)] = states[index];
                } else {
                    canvas[canvas_index(view, layer, pixel)] = states[index];
                }
            }
        }
    }
}

fn finish_patch(view: u32, corner: vec2u) {
    for (var row = 0u; row < PATCH_ROWS; row++) {
        let states = states_of(row, 0u);
        write_run(
            view,
            corner + vec2(0u, row),
            displayed(states[0].rgb, states[0].a),
            displayed(states[1].rgb, states[1].a),
            displayed(states[2].rgb, states[2].a),
            displayed(states[3].rgb, states[3].a),
        );
    }
}

// Blends the round's splats that cover these lines, and returns whether the patch has turned opaque. A lane
// moves on to its next word by itself, so that it waits for the others only at the end of the round.
fn blend_round(lines: vec2u, view: u32) -> bool {
    var words = 0u;
    for (var word = 0u; word < WORDS; word++) {
        words |= select(0u, 0x80000000u >> word, covering(word, lines) != 0u);
    }
    var bits = 0u;
    var word = 0u;
    while (bits | words) != 0u {
        if bits == 0u {
            word = countLeadingZeros(words);
            words ^= 0x80000000u >> word;
            bits = covering(word, lines);
        }
        let bit = firstLeadingBit(bits);
        bits ^= 1u << bit;
        blend(word * 32u + 31u - bit, view);
        if is_opaque() {
            return true;
        }
    }
    return false;
}

@compute @workgroup_size(LANES)
fn rasterize(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = view_of(group.z);
    let segment = segment_of(group.y * JOB_STRIDE % groups.y, view);
    let cell = vec2(segment.cell % batch.cells.x, segment.cell / batch.cells.x);
    let tile = (cell << vec2(batch.log2_cell_side)) + vec2(group.x % 2u, group.x / 2u) * TILE_SIDE;
    let resumes = ranges[view].resumes != 0u && !segment.is_later;
    // The last slab's tile writes its pixels itself, which saves a trip through the canvas.
    let finishes = FINISHES && !segment.is_later && segment.end == list_start(view, segment.cell + 1u);
    let adds_nothing = segment.begin >= segment.end && (segment.is_later || resumes);
    if adds_nothing || any(tile >= batch.canvas) || is_too_much(view) {
        return;
    }

    let spot = patch_of(lane);
    let corner = tile + spot * vec2(4u, PATCH_ROWS);
    let lines = vec2(column_line(spot.y * PATCH_ROWS / STRIP_HEIGHT, spot.x), FIRST_ROW + spot.y);
    load_patch(view, corner, resumes);
    clear_coverage(lane);
    if lane == 0u {
        atomicStore(&wanted_until, segment.begin);
        atomicStore(&open_squares, 0u);
    }
    workgroupBarrier();

    let origin = batch.corner + vec2f(tile) + 0.5;
    var done = is_opaque() || any(corner >= batch.region);
    for (var first = segment.begin; first < segment.end; first += ROUND) {
        if workgroupUniformLoad(&wanted_until) != first {
            break;
        }
        if lane < ROUND && first + lane < segment.end {
            mark_patches(lane, fetch(lane, lists[view * batch.entries + first + lane]), origin, view);
        }
        workgroupBarrier();
        sweep_coverage(lane);
        workgroupBarrier();
        done = done || blend_round(lines, view);
        if !done {
            atomicStore(&wanted_until, first + ROUND);
        }
    }

    if finishes {
        finish_patch(view, corner);
    } else {
        store_patch(view, corner, segment);
        let square = (corner - tile) / (TILE_SIDE / 4u);
        if !done {
            atomicOr(&open_squares, 1u << (square.y * 4u + square.x));
        }
    }
    workgroupBarrier();
    if lane == 0u && !segment.is_later {
        open[tile_index(view, tile / TILE_SIDE)] = select(atomicLoad(&open_squares), FINISHED, finishes);
    }
}
