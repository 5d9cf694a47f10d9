// The lanes of a tile go through their cell's list, four entries each at a step, and queue the splats whose
// boxes touch the tile. The queue holds one round; a lane keeps the entries that fall into later ones.

@group(0) @binding(8) var<storage> lists: array<vec4u>;

const STEP_ENTRIES = 4u * ROUND;
const NEVER = 0x80000000u;  // the place of an entry that is not wanted

var<workgroup> queue: array<u32, ROUND>;
// These are atomic also because Apple's compiler has dropped loads of plain workgroup variables.
var<workgroup> wanted_bits: array<atomic<u32>, 4>;  // a bit for each entry of a step
var<workgroup> queue_length: atomic<u32>;  // with the entries that lanes keep

var<private> own_bits: u32;  // what the lane last put into `wanted_bits`
var<private> upcoming: vec4u;  // the lane's entries in the next step, loaded early to hide the wait
var<private> kept: vec4u;  // those in the last step
var<private> kept_places: vec4u;  // and their places in the queue

fn clear_queue(lane: u32) {
    atomicStore(&wanted_bits[lane % 4u], 0u);
}

// A step starts at a multiple of four entries in `lists`, so the first may start before its list does.
fn load_step(first: u32, end: u32, lane: u32) {
    upcoming = lists[min(first / 4u + lane, (end - 1u) / 4u)];
}

// The bits of an entry that stand for the quarters of the cell that hold these pixels: across, and down.
fn quarters_of(first_pixel: vec2u, last_pixel: vec2u) -> vec2u {
    let first = extractBits(first_pixel, batch.log2_cell_side - 2u, 2u);
    let last = extractBits(last_pixel, batch.log2_cell_side - 2u, 2u);
    const_assert BOX_STEPS == 4u;
    return vec2(bits_between(first.x, last.x), bits_between(first.y, last.y) << BOX_STEPS) << vec2(SLOT_BITS);
}

// How many entries the earlier lanes want.
fn wanted_before(wanted: vec4u, lane: u32) -> u32 {
    let shift = lane % 8u * 4u;
    let bits = dot(wanted, vec4(1u, 2u, 4u, 8u)) << shift;
    atomicXor(&wanted_bits[lane / 8u], bits ^ own_bits);
    own_bits = bits;
    workgroupBarrier();
    var count = countOneBits(atomicLoad(&wanted_bits[lane / 8u]) & ((1u << shift) - 1u));
    for (var word = 0u; word < 3u; word++) {
        count += select(0u, countOneBits(atomicLoad(&wanted_bits[word])), word < lane / 8u);
    }
    return count;
}

fn enqueue_kept() {
    for (var index = 0u; index < 4u; index++) {
        if kept_places[index] < ROUND {
            queue[kept_places[index]] = kept[index];
        }
    }
}

// Adds one step of the `list`, given by its begin and end, to a queue of this length. Returns the new length.
fn enqueue_step(first: u32, list: vec2u, quarters: vec2u, length: u32, lane: u32) -> u32 {
    kept = upcoming;
    load_step(first + STEP_ENTRIES, list.y, lane);
    let in_list = first + 4u * lane - list.x + vec4(0u, 1u, 2u, 3u) < vec4(list.y - list.x);
    let touches = ((kept & quarters.xxxx) != vec4(0u)) & ((kept & quarters.yyyy) != vec4(0u));
    let ones = vec4u(in_list & touches);
    let own_before = vec4(0u, ones.x, ones.x + ones.y, ones.x + ones.y + ones.z);
    let places = length + wanted_before(ones, lane) + own_before;
    if lane == ROUND - 1u {
        atomicStore(&queue_length, places.w + ones.w);
    }
    kept_places = select(vec4(NEVER), places, in_list & touches);
    enqueue_kept();
    return workgroupUniformLoad(&queue_length);
}

// Replaces the round that has been taken by the next.
fn advance_queue() {
    kept_places -= ROUND;
    enqueue_kept();
}
