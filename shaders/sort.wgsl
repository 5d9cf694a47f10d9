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
const HALVES = 32u + DIGITS / 32u;
const LANE_ITEMS = SORT_BLOCK / LANES;

var<workgroup> counts: array<atomic<u32>, DIGITS>;
// For each word of lanes, a bit for each lane that holds a low half of a digit, and then a high half.
// Rounds use the two sets in turn.
var<workgroup> holders: array<atomic<u32>, 2u * WORDS * HALVES>;
// While ranking, how many of each digit each word has met. After that, the block in its sorted order.
var<workgroup> scratch: array<u32, max(WORDS * DIGITS, SORT_BLOCK)>;
var<workgroup> shifts: array<u32, DIGITS + 1u>;  // from a place in the sorted block to that in the whole

var<private> pairs: array<vec2u, LANE_ITEMS>;
var<private> places: array<u32, LANE_ITEMS>;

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
    return vec2(select(key - ~slabs[view].inverted_nearest, CULLED, key == CULLED), index);
}

// The passes share the bits evenly, since a narrower digit scatters in longer runs.
fn digit_bits(view: u32) -> u32 {
    let bits = 32u - countLeadingZeros(slabs[view].furthest - ~slabs[view].inverted_nearest);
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

// Finds how many items with the same digit come before the lane's, within its word's stretch of the block.
fn rank(step: u32, bits: u32, lane: u32) {
    let d = digit_of(pairs[step].x, bits);
    let is_held = pairs[step].x != CULLED;
    let low = (step % 2u * WORDS + lane / 32u) * HALVES + d % 32u;
    let high = (step % 2u * WORDS + lane / 32u) * HALVES + 32u + d / 32u;
    let bit = 1u << (lane % 32u);
    if is_held {
        atomicOr(&holders[low], bit);
        atomicOr(&holders[high], bit);
    }
    workgroupBarrier();
    let peers = atomicLoad(&holders[low]) & atomicLoad(&holders[high]);
    places[step] = scratch[lane / 32u * DIGITS + d] + countOneBits(peers & (bit - 1u));
    workgroupBarrier();
    atomicStore(&holders[low], 0u);
    atomicStore(&holders[high], 0u);
    if is_held && peers >> (lane % 32u) == 1u {  // the last of them
        scratch[lane / 32u * DIGITS + d] = places[step] + 1u;
    }
}

// Spelled out, as drivers do not unroll a loop with barriers, and would keep the items in slow memory.
fn rank_four(first: u32, bits: u32, lane: u32) {
    rank(first, bits, lane);
    rank(first + 1u, bits, lane);
    rank(first + 2u, bits, lane);
    rank(first + 3u, bits, lane);
}

// Turns each word's count of each digit into where those items start in the sorted block.
fn find_starts(lane: u32, in_whole: vec2u) {
    const_assert DIGITS == 2u * LANES;
    var before: array<vec2u, WORDS>;
    var sizes = vec2(0u);
    for (var word = 0u; word < WORDS; word++) {
        before[word] = sizes;
        sizes += vec2(scratch[word * DIGITS + 2u * lane], scratch[word * DIGITS + 2u * lane + 1u]);
    }
    let in_block = sum_before(lane, sizes.x + sizes.y) + vec2(0u, sizes.x);
    for (var word = 0u; word < WORDS; word++) {
        scratch[word * DIGITS + 2u * lane] = in_block.x + before[word].x;
        scratch[word * DIGITS + 2u * lane + 1u] = in_block.y + before[word].y;
    }
    shifts[2u * lane] = in_whole.x - in_block.x;
    shifts[2u * lane + 1u] = in_whole.y - in_block.y;
    if lane == LANES - 1u {
        shifts[DIGITS] = in_block.y + sizes.y;  // how many items are kept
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
    for (var step = 0u; step < LANE_ITEMS; step++) {
        let within = (lane / 32u * LANE_ITEMS + step) * 32u + lane % 32u;
        pairs[step] = item(view, group.x * SORT_BLOCK + within, count);
    }
    let start = view * (DIGITS + 1u) + 2u * lane;
    let earlier = table_index(group, groups, 2u * lane, DIGITS);
    let in_whole = vec2(starts[start] + table[earlier], starts[start + 1u] + table[earlier + 1u]);
    for (var index = 0u; index < WORDS * DIGITS; index += LANES) {
        scratch[index + lane] = 0u;
    }
    for (var index = lane; index < 2u * WORDS * HALVES; index += LANES) {
        atomicStore(&holders[index], 0u);
    }
    workgroupBarrier();

    const_assert LANE_ITEMS == 16u;
    rank_four(0u, bits, lane);
    rank_four(4u, bits, lane);
    rank_four(8u, bits, lane);
    rank_four(12u, bits, lane);
    workgroupBarrier();
    find_starts(lane, in_whole);
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        let place = places[step] + scratch[lane / 32u * DIGITS + digit_of(pairs[step].x, bits)];
        places[step] = select(place, CULLED, pairs[step].x == CULLED);
    }

    // The keys go through workgroup memory, and then the slots.
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        if places[step] != CULLED {
            scratch[places[step]] = pairs[step].x;
        }
    }
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        pairs[step].x = scratch[step * LANES + lane];
    }
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        if places[step] != CULLED {
            scratch[places[step]] = pairs[step].y;
        }
    }
    workgroupBarrier();
    for (var step = 0u; step < LANE_ITEMS; step++) {
        let place = step * LANES + lane;
        let pair = vec2(pairs[step].x, scratch[place]);
        let goal = view * batch.slots + place + shifts[digit_of(pair.x, bits)];
        if place < shifts[DIGITS] && digit.number + 1u < digit.passes {
            destination[goal] = pair;
        } else if place < shifts[DIGITS] {
            order[goal] = pair.y;
        }
    }
}
