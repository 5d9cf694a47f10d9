// One pass of a stable least-significant-digit radix sort of a slab's splats by depth: `count_digits`, then
// scan.wgsl, then `scatter`. No workgroup waits for another, which some GPUs would not survive.

#include counting

@group(0) @binding(2) var<storage> slabs: array<Slab>;
@group(0) @binding(3) var<uniform> digit: Digit;
@group(0) @binding(4) var<storage> keys: array<u32>;
@group(0) @binding(5) var<storage> source: array<vec2u>;  // key and slot
@group(0) @binding(6) var<storage, read_write> destination: array<vec2u>;
@group(0) @binding(7) var<storage, read_write> order: array<u32>;
@group(0) @binding(8) var<storage, read_write> table: array<u32>;
@group(0) @binding(9) var<storage> starts: array<u32>;

const LANES = 256u;
const WORDS = LANES / 32u;
const DIGITS = 1u << DIGIT_BITS;
const LANE_ITEMS = SORT_BLOCK / LANES;

var<workgroup> counts: array<atomic<u32>, DIGITS>;
var<workgroup> cursors: array<u32, DIGITS>;
var<workgroup> shifts: array<u32, DIGITS>;  // from an item's place in the sorted block to that in the whole
// While ranking, [word][digit] has a bit for each lane that holds the digit. Then it holds the sorted block.
var<workgroup> scratch: array<atomic<u32>, max(WORDS * DIGITS, SORT_BLOCK)>;

// The first pass reads every survivor; the others only the visible ones that it kept.
fn item_count(view: u32) -> u32 {
    let slab = slabs[view];
    return select(slab.visible, select(slab.survivors, 0u, slab.survivors > batch.slots), digit.number == 0u);
}

// Counting from the slab's nearest key loses nothing, and leaves the top bits zero.
fn item(view: u32, index: u32, count: u32) -> vec2u {
    if index >= count {
        return vec2(CULLED, 0u);
    }
    if digit.number > 0u {
        return source[view * batch.slots + index];
    }
    let key = keys[view * batch.slots + index];
    return vec2(select(key - slabs[view].nearest, CULLED, key == CULLED), index);
}

// The passes share the bits evenly, since a narrower digit scatters in longer runs.
fn digit_bits(view: u32) -> u32 {
    let bits = 32u - countLeadingZeros(slabs[view].furthest - slabs[view].nearest);
    return min((bits + digit.passes - 1u) / digit.passes, DIGIT_BITS);
}

fn digit_of(key: u32, bits: u32) -> u32 {
    return (key >> (digit.number * bits)) & ((1u << bits) - 1u);
}

@compute @workgroup_size(LANES)
fn count_digits(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = view_of(group.y);
    for (var d = lane; d < DIGITS; d += LANES) {
        atomicStore(&counts[d], 0u);
    }
    let count = item_count(view);
    let bits = digit_bits(view);
    var held: array<u32, LANE_ITEMS>;
    for (var step = 0u; step < LANE_ITEMS; step++) {
        held[step] = item(view, group.x * SORT_BLOCK + step * LANES + lane, count).x;
    }
    workgroupBarrier();

    for (var step = 0u; step < LANE_ITEMS; step++) {
        if held[step] != CULLED {
            atomicAdd(&counts[digit_of(held[step], bits)], 1u);
        }
    }
    workgroupBarrier();

    for (var d = lane; d < DIGITS; d += LANES) {
        table[table_index(group, groups, d, DIGITS)] = atomicLoad(&counts[d]);
    }
}

// How many of the block's items with this digit come before this lane's. All lanes call it together.
fn next_rank(d: u32, is_held: bool, lane: u32) -> u32 {
    workgroupBarrier();
    if is_held {
        atomicOr(&scratch[lane / 32u * DIGITS + d], 1u << (lane % 32u));
    }
    workgroupBarrier();
    var rank = vec2(0u);
    for (var word = 0u; word < WORDS; word++) {
        rank += rank_in(atomicLoad(&scratch[word * DIGITS + d]), word, lane);
    }
    let place = cursors[d] + rank.x;
    workgroupBarrier();
    if is_held {
        atomicStore(&scratch[lane / 32u * DIGITS + d], 0u);
        if rank.x == 0u {
            cursors[d] = place + rank.y;
        }
    }
    return place;
}

fn write_item(place: u32, pair: vec2u, view: u32) {
    if digit.number + 1u == digit.passes {
        order[view * batch.slots + place] = pair.y;
    } else {
        destination[view * batch.slots + place] = pair;
    }
}

// The block is sorted in workgroup memory first, so that neighbouring lanes write to neighbouring places.
@compute @workgroup_size(LANES)
fn scatter(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = view_of(group.y);
    let count = item_count(view);
    let bits = digit_bits(view);
    if group.x * SORT_BLOCK >= count {
        return;
    }
    var pairs: array<vec2u, LANE_ITEMS>;
    for (var step = 0u; step < LANE_ITEMS; step++) {
        pairs[step] = item(view, group.x * SORT_BLOCK + step * LANES + lane, count);
    }
    for (var d = lane; d < DIGITS; d += LANES) {
        cursors[d] = 0u;
        shifts[d] = starts[view * (DIGITS + 1u) + d] + table[table_index(group, groups, d, DIGITS)];
        for (var word = 0u; word < WORDS; word++) {
            atomicStore(&scratch[word * DIGITS + d], 0u);
        }
    }

    var places: array<u32, LANE_ITEMS>;
    for (var step = 0u; step < LANE_ITEMS; step++) {
        places[step] = next_rank(digit_of(pairs[step].x, bits), pairs[step].x != CULLED, lane);
    }
    workgroupBarrier();

    // Each lane turns two digits' counts into their starts in the block.
    const_assert DIGITS == 2u * LANES;
    let sizes = vec2(cursors[2u * lane], cursors[2u * lane + 1u]);
    let before = sum_before(lane, sizes.x + sizes.y);
    cursors[2u * lane] = before;
    cursors[2u * lane + 1u] = before + sizes.x;
    shifts[2u * lane] -= before;
    shifts[2u * lane + 1u] -= before + sizes.x;
    if lane == LANES - 1u {
        atomicStore(&counts[0], before + sizes.x + sizes.y);
    }
    workgroupBarrier();

    for (var step = 0u; step < LANE_ITEMS; step++) {
        places[step] = select(places[step] + cursors[digit_of(pairs[step].x, bits)], CULLED, pairs[step].x == CULLED);
        if places[step] != CULLED {
            atomicStore(&scratch[places[step]], pairs[step].x);
        }
    }
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        pairs[step].x = atomicLoad(&scratch[step * LANES + lane]);
    }
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        if places[step] != CULLED {
            atomicStore(&scratch[places[step]], pairs[step].y);
        }
    }
    workgroupBarrier();
    let kept = atomicLoad(&counts[0]);
    for (var step = 0u; step < LANE_ITEMS; step++) {
        let place = step * LANES + lane;
        if place < kept {
            let key = pairs[step].x;
            write_item(place + shifts[digit_of(key, bits)], vec2(key, atomicLoad(&scratch[place])), view);
        }
    }
}
