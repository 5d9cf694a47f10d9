// Blend front to back. A workgroup of 32 lanes owns a tile, and each lane a patch of its pixels. A GPU runs
// that many lanes together, so they wait for nobody at a barrier.
//
// The lanes go through their cell's list, and queue the splats whose boxes touch the tile. In each round
// they fetch one of those each, and mark the patches that it reaches. Then each lane blends only the splats
// that reach its own patch.

#include coverage
#include finish
#include patch
#include segments

@group(0) @binding(8) var<storage> lists: array<u32>;

const LANES = ROUND;
const QUEUE = 2u * ROUND;
const UNTOUCHED = vec4(0.0, 0.0, 0.0, 1.0);

var<workgroup> queue: array<u32, QUEUE>;
// These are atomic also because Apple's compiler has dropped loads of plain workgroup variables.
var<workgroup> touches: atomic<u32>;  // a lane flips its bit for each entry that it queues
var<workgroup> open_lanes: atomic<u32>;  // a bit for each patch that still lets light through

// The bits of an entry that stand for the quarters of the cell in which a tile lies: across, and down.
fn quarters_of(within_cell: vec2u) -> vec2u {
    let first = (within_cell * BOX_STEPS) >> vec2(batch.log2_cell_side);
    let last = ((within_cell + TILE_SIZE - 1u) * BOX_STEPS) >> vec2(batch.log2_cell_side);
    return vec2(bits_between(first.x, last.x), bits_between(first.y, last.y) << BOX_STEPS) << vec2(SLOT_BITS);
}

// The lane's entries in the four steps of the list from `first` on. Those past the end touch no tile.
fn entries_from(first: u32, segment: Segment, lane: u32, view: u32) -> vec4u {
    let places = first + lane + LANES * vec4(0u, 1u, 2u, 3u);
    let at = view * batch.entries + min(places, vec4(segment.end - 1u));
    let entries = vec4(lists[at.x], lists[at.y], lists[at.z], lists[at.w]);
    return select(vec4(0u), entries, places < vec4(segment.end));
}

// Rows are spelled out for the same reason as in patch.wgsl.
fn load_patch(view: u32, corner: vec2u, from_canvas: bool) {
    load_row(0u, view, corner, from_canvas);
    load_row(1u, view, corner, from_canvas);
    load_row(2u, view, corner, from_canvas);
    load_row(3u, view, corner, from_canvas);
}

fn load_row(row: u32, view: u32, corner: vec2u, from_canvas: bool) {
    if row >= PATCH_ROWS {
        return;
    }
    let pixel = corner + vec2(0u, row);
    runs[row] = run_at(pixel);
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

fn store_patch(view: u32, corner: vec2u, segment: Segment, finishes: bool) {
    store_row(0u, view, corner, segment, finishes);
    store_row(1u, view, corner, segment, finishes);
    store_row(2u, view, corner, segment, finishes);
    store_row(3u, view, corner, segment, finishes);
}

fn store_row(row: u32, view: u32, corner: vec2u, segment: Segment, finishes: bool) {
    if row >= PATCH_ROWS {
        return;
    }
    let pixel = corner + vec2(0u, row);
    if finishes {
        write_states(view, pixel, states_of(row, 0u));
        return;
    }
    for (var layer = 0u; layer < LAYERS; layer++) {
        let states = states_of(row, layer);
        if segment.is_later {
            let at = spare_index(view, segment.begin, layer, pixel);
            spares[at] = states[0];
            spares[at + 1u] = states[1];
            spares[at + 2u] = states[2];
            spares[at + 3u] = states[3];
        } else {
            let at = canvas_index(view, layer, pixel);
            canvas[at] = states[0];
            canvas[at + 1u] = states[1];
            canvas[at + 2u] = states[2];
            canvas[at + 3u] = states[3];
        }
    }
}

// Blends the first `count` splats from `head` in the queue, unless the lane's patch is `done`.
// Returns whether it is done then.
fn blend_round(head: u32, count: u32, tile: vec2u, done: bool, lane: u32, view: u32) -> bool {
    if lane < count {
        let slot = view * batch.slots + extractBits(queue[(head + lane) % QUEUE], 0u, SLOT_BITS);
        mark_patches(lane, fetch(31u - lane, slot), batch.corner + vec2f(tile) + 0.5);
    }
    workgroupBarrier();
    var bits = select(covering(vec2(lane % PATCHES.x, lane / PATCHES.x)), 0u, done);
    while bits != 0u {
        let bit = firstLeadingBit(bits);
        bits ^= 1u << bit;
        blend(bit);
        if is_opaque() {
            atomicAnd(&open_lanes, ~(1u << lane));
            return true;
        }
    }
    return done;
}

fn blend_segment(segment: Segment, tile: vec2u, is_done: bool, lane: u32, view: u32) {
    let quarters = quarters_of(extractBits(tile, 0u, batch.log2_cell_side));
    var done = is_done;
    var head = 0u;
    var tail = 0u;
    var flipped = 0u;
    var entries = vec4(0u);
    var upcoming = entries_from(segment.begin, segment, lane, view);  // loaded early, to hide the wait
    for (var first = segment.begin; first < segment.end || head < tail;) {
        for (; first < segment.end && tail - head < ROUND; first += LANES) {
            if (first - segment.begin) % (4u * LANES) == 0u {
                entries = upcoming;
                upcoming = entries_from(first + 4u * LANES, segment, lane, view);
            }
            let entry = entries.x;
            entries = entries.yzwx;
            let is_queued = all((vec2(entry) & quarters) != vec2(0u));
            atomicXor(&touches, select(0u, 1u << lane, is_queued));
            let queued = workgroupUniformLoad(&touches) ^ flipped;
            if is_queued {
                queue[(tail + countOneBits(queued & ((1u << lane) - 1u))) % QUEUE] = entry;
            }
            flipped ^= queued;
            tail += countOneBits(queued);
        }
        workgroupBarrier();
        let count = min(tail - head, ROUND);
        done = blend_round(head, count, tile, done, lane, view);
        head += count;
        if workgroupUniformLoad(&open_lanes) == 0u {
            break;
        }
    }
}

@compute @workgroup_size(LANES)
fn rasterize(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = view_of(group.z);
    let segment = segment_of(select(group.y * JOB_STRIDE % groups.y, group.y, JOB_STRIDE == 1u), view);
    let tile = piece_of_cell(segment.cell, group.x, TILE_SIZE);
    let resumes = step.resumes != 0u && !segment.is_later;
    let is_whole_list = !segment.is_later && segment.end == list_start(view, segment.cell + 1u);
    let is_last = FINISHES && step.is_last != 0u && is_whole_list;
    let adds_nothing = segment.begin >= segment.end && (segment.is_later || (resumes && !is_last));
    if adds_nothing || any(tile >= batch.canvas) || is_too_much(view) {
        return;
    }

    let corner = tile + vec2(lane % PATCHES.x, lane / PATCHES.x) * PATCH_SIZE;
    let word = tile_index(view, tile / TILE_SIZE);
    clear_coverage(lane);
    if lane == 0u {
        atomicStore(&touches, 0u);
        atomicStore(&open_lanes, 0xffffffffu);
        if resumes {
            atomicStore(&open_lanes, open[word]);
        }
    }
    if workgroupUniformLoad(&open_lanes) == 0u {
        return;
    }
    look_from(view);
    load_patch(view, corner, resumes);
    let done = is_opaque() || any(corner >= batch.region);
    if done {
        atomicAnd(&open_lanes, ~(1u << lane));
    }
    if segment.begin < segment.end {
        blend_segment(segment, tile, done, lane, view);
    }

    // A tile that nothing more can change writes its pixels itself, which saves a trip through the canvas.
    let still_open = workgroupUniformLoad(&open_lanes);
    store_patch(view, corner, segment, is_last || (FINISHES && still_open == 0u && !segment.is_later));
    if lane == 0u && !segment.is_later {
        open[word] = still_open;
    }
}
