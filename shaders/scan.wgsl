// The middle of a counting sort, for the depth sort and the binning alike. Each block of items has counted
// how many it has for each bucket; this turns the counts into the place where each block writes to each.

@group(0) @binding(2) var<uniform> shape: Table;
@group(0) @binding(3) var<storage, read_write> table: array<u32>;  // [view][block][bucket]
@group(0) @binding(4) var<storage, read_write> starts: array<u32>;  // [view][bucket], then the view's total
@group(0) @binding(5) var<storage, read_write> totals: array<Total>;  // [view]

const LANES = 256u;
const SIDE_BY_SIDE = 8u;  // buckets in one workgroup: 32 bytes of each row of the table
const SHARES = LANES / SIDE_BY_SIDE;

var<workgroup> sums: array<u32, LANES>;
var<workgroup> maxima: array<u32, LANES>;

// The first and past-the-last of `count` items that fall to one of `shares` lanes.
fn share_of(count: u32, share: u32, shares: u32) -> vec2u {
    return min(vec2(share, share + 1u) * ((count + shares - 1u) / shares), vec2(count));
}

// A total too large for any buffer must not wrap round to one that seems to fit.
fn saturating_add(a: u32, b: u32) -> u32 {
    return min(a + b, 0x7fffffffu);
}

// Replaces each count by the sum of the earlier blocks', and leaves each bucket's size in `starts`.
@compute @workgroup_size(LANES)
fn scan_blocks(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let view = group.y;
    let bucket = group.x * SIDE_BY_SIDE + lane % SIDE_BY_SIDE;
    let column = view * shape.blocks * shape.buckets + bucket;
    let mine = share_of(select(0u, shape.blocks, bucket < shape.buckets), lane / SIDE_BY_SIDE, SHARES);

    var sum = 0u;
    for (var block = mine.x; block < mine.y; block++) {
        sum += table[column + block * shape.buckets];
    }
    sums[lane] = sum;
    workgroupBarrier();

    var before = 0u;
    for (var other = lane % SIDE_BY_SIDE; other < lane; other += SIDE_BY_SIDE) {
        before += sums[other];
    }
    for (var block = mine.x; block < mine.y; block++) {
        let count = table[column + block * shape.buckets];
        table[column + block * shape.buckets] = before;
        before += count;
    }
    if lane / SIDE_BY_SIDE == SHARES - 1u && bucket < shape.buckets {
        starts[view * (shape.buckets + 1u) + bucket] = before;
    }
}

// Replaces each bucket's size by the sum of the earlier buckets'.
@compute @workgroup_size(LANES)
fn scan_buckets(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let view = group.x;
    let row = view * (shape.buckets + 1u);
    let mine = share_of(shape.buckets, lane, LANES);

    var sum = 0u;
    var largest = 0u;
    for (var bucket = mine.x; bucket < mine.y; bucket++) {
        sum = saturating_add(sum, starts[row + bucket]);
        largest = max(largest, starts[row + bucket]);
    }
    sums[lane] = sum;
    maxima[lane] = largest;
    workgroupBarrier();

    var before = 0u;
    for (var other = 0u; other < lane; other++) {
        before = saturating_add(before, sums[other]);
        largest = max(largest, maxima[other]);
    }
    for (var bucket = mine.x; bucket < mine.y; bucket++) {
        let size = starts[row + bucket];
        starts[row + bucket] = before;
        before = saturating_add(before, size);
    }
    if lane == LANES - 1u {
        starts[row + shape.buckets] = before;
        totals[view] = Total(before, largest);
    }
}
