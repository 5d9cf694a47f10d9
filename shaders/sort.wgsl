// One pass of a stable least-significant-digit radix sort of the visible splats by depth: `count_digits`,
// then scan.wgsl, then `scatter`. No workgroup waits for another, which some GPUs would not survive.

#include counting

@group(0) @binding(2) var<uniform> digit: Digit;
@group(0) @binding(3) var<storage> depths: array<u32>;
@group(0) @binding(4) var<storage> visible: array<u32>;
@group(0) @binding(5) var<storage> source: array<vec2u>;  // key and row
@group(0) @binding(6) var<storage, read_write> destination: array<vec2u>;
@group(0) @binding(7) var<storage, read_write> order: array<u32>;
@group(0) @binding(8) var<storage, read_write> table: array<u32>;
@group(0) @binding(9) var<storage> starts: array<u32>;
@group(0) @binding(10) var<storage, read_write> unsorted: atomic<u32>;  // set if a key has further digits

const LANES = 256u;
const WORDS = LANES / 32u;
const DIGITS = 1u << DIGIT_BITS;
const NO_KEY = 0xffffffffu;

var<workgroup> counts: array<atomic<u32>, DIGITS>;
var<workgroup> cursors: array<u32, DIGITS>;
var<workgroup> holders: array<array<atomic<u32>, DIGITS>, WORDS>;  // a bit for each lane that holds the digit

// The first pass reads every splat; the others only the visible ones that it kept.
fn item_count(view: u32) -> u32 {
    return select(visible[view], batch.splats, digit.shift == 0u);
}

// Positive floats order as their bits do. Counting from the near plane loses nothing, and leaves the top
// bits zero unless the scene is very deep.
fn item(view: u32, index: u32, count: u32) -> vec2u {
    if index >= count {
        return vec2(NO_KEY, 0u);
    }
    if digit.shift > 0u {
        return source[view * batch.splats + index];
    }
    let depth = depths[view * batch.splats + index];
    return vec2(select(depth - bitcast<u32>(views[view].near), NO_KEY, depth == CULLED), index);
}

fn digit_of(key: u32) -> u32 {
    return (key >> digit.shift) % DIGITS;
}

@compute @workgroup_size(LANES)
fn count_digits(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = group.y;
    for (var d = lane; d < DIGITS; d += LANES) {
        atomicStore(&counts[d], 0u);
    }
    workgroupBarrier();

    let count = item_count(view);
    var key_bits = 0u;
    for (var step = 0u; step < SORT_BLOCK; step += LANES) {
        let key = item(view, group.x * SORT_BLOCK + step + lane, count).x;
        if key != NO_KEY {
            atomicAdd(&counts[digit_of(key)], 1u);
            key_bits |= key;
        }
    }
    if digit.is_last != 0u && (key_bits >> digit.shift) >= DIGITS {
        atomicStore(&unsorted, 1u);
    }
    workgroupBarrier();

    for (var d = lane; d < DIGITS; d += LANES) {
        table[table_index(group, groups, d, DIGITS)] = atomicLoad(&counts[d]);
    }
}

// How many lanes hold this digit: before this lane, and in all.
fn rank_among_holders(d: u32, lane: u32) -> vec2u {
    var rank = vec2(0u);
    for (var word = 0u; word < WORDS; word++) {
        rank += rank_in(atomicLoad(&holders[word][d]), word, lane);
    }
    return rank;
}

@compute @workgroup_size(LANES)
fn scatter(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = group.y;
    for (var d = lane; d < DIGITS; d += LANES) {
        cursors[d] = starts[view * (DIGITS + 1u) + d] + table[table_index(group, groups, d, DIGITS)];
        for (var word = 0u; word < WORDS; word++) {
            atomicStore(&holders[word][d], 0u);
        }
    }

    let count = item_count(view);
    let end = min((group.x + 1u) * SORT_BLOCK, count);
    var next = item(view, group.x * SORT_BLOCK + lane, end);
    for (var first = group.x * SORT_BLOCK; first < end; first += LANES) {
        let pair = next;
        next = item(view, first + LANES + lane, end);
        let held = pair.x != NO_KEY;
        let d = digit_of(pair.x);
        workgroupBarrier();
        if held {
            atomicOr(&holders[lane / 32u][d], 1u << (lane % 32u));
        }
        workgroupBarrier();
        let rank = rank_among_holders(d, lane);
        let place = cursors[d] + rank.x;
        workgroupBarrier();
        if held {
            atomicStore(&holders[lane / 32u][d], 0u);
            if rank.x == 0u {
                cursors[d] = place + rank.y;
            }
            if digit.is_last != 0u {
                order[view * batch.splats + place] = pair.y;
            } else {
                destination[view * batch.splats + place] = pair;
            }
        }
    }
}
