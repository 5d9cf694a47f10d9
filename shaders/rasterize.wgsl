// Blend front to back. A workgroup of 32 lanes owns a tile, and each lane a patch of its pixels. A GPU runs
// that many lanes together, so they wait for nobody at a barrier.
//
// In each round the lanes take one splat each from the tile's queue, and find the patches that it reaches.
// Then each lane blends only the splats that reach its own patch.
//
// A loop that all lanes leave together ends with its test, or Mesa 22 would run its body once more.

#include coverage
#include finish
#include patch
#include queue
#include segments

const LANES = ROUND;
const UNTOUCHED = vec4(0.0, 0.0, 0.0, 1.0);

var<workgroup> open_lanes: atomic<u32>;  // a bit for each patch that still lets light through
var<workgroup> longest_backlog: atomic<u32>;  // it has the round's number above it, and so needs no clearing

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

// Fetches the queue's first `count` splats into the window. Returns those that reach the lane's patch.
fn fetch_round(count: u32, base: u32, tile: vec2u, lane: u32, view: u32) -> u32 {
    var reached = 0u;
    if lane < count {
        let slot = view * batch.slots + extractBits(queue[lane], 0u, SLOT_BITS);
        reached = patches_reached(fetch(base + 31u - lane, slot), batch.corner + vec2f(tile) + 0.5);
    }
    return splats_reaching(lane, reached);
}

// Blends the lane's `backlog` from the round before, and then the splats `found` in the round that lies at
// `base` in the window. Returns what is left of those.
//
// With CATCHES_UP, all lanes stop after the `turns` that the longest backlog takes. So a lane that one round
// keeps busy catches up in the next, and the others wait less.
fn blend_round(backlog: u32, found: u32, base: u32, turns: u32) -> u32 {
    var bits = select(backlog, found, backlog == 0u);
    var later = select(found, 0u, backlog == 0u);
    var first = select(base ^ ROUND, base, backlog == 0u);
    for (var left = turns; (bits != 0u) & (left != 0u) & !is_opaque(); left -= u32(CATCHES_UP)) {
        let bit = firstLeadingBit(bits);
        bits ^= 1u << bit;
        blend(first + bit);
        if CATCHES_UP && bits == 0u {
            bits = later;
            later = 0u;
            first = base;
        }
    }
    return select(0u, bits, CATCHES_UP);
}

// `was_open` has the patches that let light through. Returns those that still do.
fn blend_segment(segment: Segment, tile: vec2u, was_open: u32, lane: u32, view: u32) -> u32 {
    let list = view * batch.entries + vec2(segment.begin, segment.end);
    var first = list.x / 4u * 4u;
    load_step(first, list.y, lane);
    var still_open = was_open;
    var length = 0u;
    var backlog = 0u;
    var round = 0u;
    loop {
        if first < list.y && length < ROUND {
            loop {
                length = enqueue_step(first, list, quarters_of(tile, tile + TILE_SIZE - 1u), length, lane);
                first += STEP_ENTRIES;
                if first >= list.y || length >= ROUND {
                    break;
                }
            }
        }
        let is_last = first >= list.y && length <= ROUND;
        let is_open = extractBits(still_open, lane, 1u) != 0u;
        let base = round * ROUND % WINDOW;
        backlog = select(0u, backlog, is_open);
        if backlog != 0u {
            atomicMax(&longest_backlog, round * WINDOW + countOneBits(backlog));
        }
        let found = fetch_round(min(length, ROUND), base, tile, lane, view);
        let longest = max(atomicLoad(&longest_backlog), round * WINDOW) % WINDOW;
        let turns = select(WINDOW, longest, CATCHES_UP && !is_last);
        backlog = blend_round(backlog, select(0u, found, is_open), base, turns);
        if is_open && is_opaque() {
            atomicAnd(&open_lanes, ~(1u << lane));
        }
        advance_queue();
        length -= ROUND;
        round++;
        still_open = workgroupUniformLoad(&open_lanes);
        if is_last || still_open == 0u {
            break;
        }
    }
    return still_open;
}

@compute @workgroup_size(LANES)
fn rasterize(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = view_of(group.z);
    // Jobs stay together in runs, as neighbouring cells read the same records.
    let job = job_of(group.y / JOB_RUN, groups.y / JOB_RUN) * JOB_RUN + group.y % JOB_RUN;
    let segment = segment_of(job, view);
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
    clear_queue(lane);
    if lane == 0u {
        atomicStore(&longest_backlog, 0u);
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
    if is_opaque() || any(corner >= batch.region) {
        atomicAnd(&open_lanes, ~(1u << lane));
    }
    var still_open = workgroupUniformLoad(&open_lanes);
    if segment.begin < segment.end {
        still_open = blend_segment(segment, tile, still_open, lane, view);
    }

    // A tile that nothing more can change writes its pixels itself, which saves a trip through the canvas.
    store_patch(view, corner, segment, is_last || (FINISHES && still_open == 0u && !segment.is_later));
    if lane == 0u && !segment.is_later {
        open[word] = still_open;
    }
}
