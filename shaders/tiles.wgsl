// Blend front to back. A workgroup owns a tile, and each lane a square patch of its pixels.
//
// The lanes fetch a splat each from the cell's list and mark the patches that it reaches. Then each lane
// blends only the splats that reach its own patch, so a small splat costs a few lanes, not a tile.

#include coverage
#include patch
#include segments

@group(0) @binding(7) var<uniform> resumes: u32;  // whether the canvas holds nearer splats already
@group(0) @binding(8) var<storage> lists: array<u32>;
@group(0) @binding(9) var<storage> records: array<Record>;

const LINES = TILE_SIDE / PATCH_SIDE;
const LANES = LINES * LINES;
// Each horizontal strip of the tile has its own run of columns, which follows a slanted ellipse closely.
const STRIP_HEIGHT = TILE_SIDE / STRIPS;
const ROWS = STRIPS;
const FAMILIES = STRIPS + 1u;
const UNTOUCHED = vec4(0.0, 0.0, 0.0, 1.0);

var<workgroup> fetched: array<Record, LANES>;
var<workgroup> wanted_until: u32;  // some patch still lets light through at this place in the list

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
    if is_later {
        for (var step = MAX_CELLS_ACROSS * MAX_CELLS_ACROSS / 2u; step > 0u; step /= 2u) {
            cell += select(0u, step, cell + step < cells && list_start(view, cell + step) < mark);
        }
    }
    let start = list_start(view, cell);
    let begin = select(start, mark + start % SEGMENT, is_later);
    return Segment(cell, begin, min(begin + SEGMENT, list_start(view, cell + 1u)), is_later);
}

// Lanes that run together get neighbouring patches, 8 wide and 4 high, and so much the same splats.
fn patch_of(lane: u32) -> vec2u {
    let block = lane / 32u;
    return vec2(lane % 8u + block % (LINES / 8u) * 8u, lane / 8u % 4u + block / (LINES / 8u) * 4u);
}

// Marks the lines of patches with a pixel centre from `low` to `high`, measured from the tile's first.
fn cover_between(lane: u32, family: u32, low: f32, high: f32) -> bool {
    let first = max(ceil(low), 0.0);
    let last = min(floor(high), f32(TILE_SIDE - 1u));
    if first <= last {
        cover(lane, family, u32(first) / PATCH_SIDE, u32(last) / PATCH_SIDE);
    }
    return first <= last;
}

// The ellipse's right edge on the row `y` below its centre.
fn right_edge(splat: Record, y: f32) -> f32 {
    let down = splat.shape.z * y;
    return (sqrt(max(radius(splat) * radius(splat) - down * down, 0.0)) - splat.shape.y * y) / splat.shape.x;
}

fn mark_patches(lane: u32, splat: Record, origin: vec2f, view: u32) {
    var centre = splat.centre - origin;
    let half = reach(splat, view);
    if LENS == EQUIRECTANGULAR {
        centre.x = nearest_turn(centre.x, f32(TILE_SIDE / 2u), view);
    }
    if !cover_between(lane, ROWS, centre.y - half.y, centre.y + half.y) {
        return;
    }
    let widest = -half.y * splat.shape.y * inverseSqrt(dot(splat.shape.yz, splat.shape.yz));
    for (var strip = 0u; strip < STRIPS; strip++) {
        let top = f32(strip * STRIP_HEIGHT) - centre.y;
        let bottom = top + f32(STRIP_HEIGHT - 1u);
        if LENS == EQUIRECTANGULAR {
            // Half a turn away, a tile can be reached from both sides.
            let wide = select(half.x, 1e9, half.x + f32(TILE_SIDE) > PI * views[view].focal.x);
            cover_between(lane, strip, centre.x - wide, centre.x + wide);
        } else if top <= half.y && bottom >= -half.y {
            let left = right_edge(splat, clamp(widest, -bottom, -top));
            let right = right_edge(splat, clamp(widest, top, bottom));
            cover_between(lane, strip, centre.x - left, centre.x + right);
        }
    }
}

fn load_patch(view: u32, corner: vec2u, from_canvas: bool) {
    for (var square = 0u; square < SQUARES; square++) {
        for (var layer = 0u; layer < LAYERS; layer++) {
            var states = mat4x4(UNTOUCHED, UNTOUCHED, UNTOUCHED, UNTOUCHED);
            if from_canvas {
                for (var index = 0u; index < 4u; index++) {
                    states[index] = canvas[canvas_index(view, layer, corner + pixel_of(square, index))];
                }
            }
            set_states(square, layer, states);
        }
    }
}

fn store_patch(view: u32, corner: vec2u, segment: Segment) {
    for (var square = 0u; square < SQUARES; square++) {
        for (var layer = 0u; layer < LAYERS; layer++) {
            let states = states_of(square, layer);
            for (var index = 0u; index < 4u; index++) {
                let pixel = corner + pixel_of(square, index);
                if segment.is_later {
                    spares[spare_index(view, segment.begin, layer, pixel)] = states[index];
                } else {
                    canvas[canvas_index(view, layer, pixel)] = states[index];
                }
            }
        }
    }
}

@compute @workgroup_size(LANES)
fn tiles(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = group.z;
    let segment = segment_of(group.y * JOB_STRIDE % groups.y, view);
    let cell = vec2(segment.cell % batch.cells.x, segment.cell / batch.cells.x);
    let tile = (cell << vec2(batch.log2_cell_side)) + place_in_square(group.x) * TILE_SIDE;
    let adds_nothing = segment.begin >= segment.end && (segment.is_later || resumes != 0u);
    if adds_nothing || any(tile >= batch.canvas) || is_too_much(view) {
        return;
    }

    let spot = patch_of(lane);
    let corner = tile + spot * PATCH_SIDE;
    load_patch(view, corner, resumes != 0u && !segment.is_later);
    clear_coverage(lane);

    let origin = batch.corner + vec2f(tile) + 0.5;
    let first_pixel = batch.corner + vec2f(corner) + 0.5;
    let strip = spot.y * PATCH_SIDE / STRIP_HEIGHT;
    var done = is_opaque() || any(corner >= batch.region);
    wanted_until = segment.begin;
    for (var first = segment.begin; first < segment.end; first += LANES) {
        if workgroupUniformLoad(&wanted_until) != first {
            break;
        }
        if first + lane < segment.end {
            let splat = records[view * batch.splats + lists[view * room.entries + first + lane]];
            fetched[lane] = splat;
            mark_patches(lane, splat, origin, view);
        }
        workgroupBarrier();
        sweep_coverage(lane);
        workgroupBarrier();

        for (var word = 0u; word < WORDS && !done; word++) {
            var bits = covering(word, ROWS, spot.y) & covering(word, strip, spot.x);
            while bits != 0u && !done {
                blend(fetched[word * 32u + firstTrailingBit(bits)], first_pixel, view);
                bits &= bits - 1u;
                done = is_opaque();
            }
        }
        if !done {
            wanted_until = first + LANES;
        }
    }
    store_patch(view, corner, segment);
}
