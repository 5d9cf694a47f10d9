// The middle of a counting sort, for the cull, the depth sort and the binning alike. Each block of items has
// counted how many it has for each bucket; this turns the counts into the places where it writes them.

#include counting

@group(0) @binding(2) var<uniform> shape: Table;
@group(0) @binding(3) var<storage, read_write> table: array<vec4u>;  // [view][block][bucket]
@group(0) @binding(4) var<storage, read_write> starts: array<u32>;  // [view][bucket], then the view's total
@group(0) @binding(5) var<storage, read_write> totals: array<atomic<u32>>;  // the words of each view's slab

const LANES = 256u;
const SIDE_BY_SIDE = ROW_STEP / 4u;
const SHARES = LANES / SIDE_BY_SIDE;

var<workgroup> column_sums: array<vec4u, LANES>;

fn four_counts(top: u32, row_length: u32, first: u32, end: u32) -> array<vec4u, 4> {
    var counts: array<vec4u, 4>;
    for (var index = 0u; index < 4u; index++) {
        let row = table[top + min(first + index, end - 1u) * row_length];
        counts[index] = select(vec4(0u), row, first + index < end);
    }
    return counts;
}

// Replaces each count by the sum of the earlier blocks', and leaves each bucket's size in `starts`.
@compute @workgroup_size(LANES)
fn scan_blocks(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = group.y;
    let row_length = groups.x * SIDE_BY_SIDE;
    let column = group.x * SIDE_BY_SIDE + lane % SIDE_BY_SIDE;
    let top = view * shape.blocks * row_length + column;
    let mine = share_of(shape.blocks, lane / SIDE_BY_SIDE, SHARES, 1u);

    // Four blocks go together, so that their loads overlap.
    var sum = vec4(0u);
    for (var block = mine.x; block < mine.y; block += 4u) {
        let counts = four_counts(top, row_length, block, mine.y);
        sum += counts[0] + counts[1] + counts[2] + counts[3];
    }
    column_sums[lane] = sum;
    workgroupBarrier();

    var before = vec4(0u);
    for (var other = lane % SIDE_BY_SIDE; other < lane; other += SIDE_BY_SIDE) {
        before += column_sums[other];
    }
    for (var block = mine.x; block < mine.y; block += 4u) {
        let counts = four_counts(top, row_length, block, mine.y);
        for (var index = 0u; index < 4u; index++) {
            if block + index < mine.y {
                table[top + (block + index) * row_length] = before;
            }
            before += counts[index];
        }
    }
    for (var index = 0u; index < 4u; index++) {
        if lane / SIDE_BY_SIDE == SHARES - 1u && 4u * column + index < shape.buckets {
            starts[view * (shape.buckets + 1u) + 4u * column + index] = before[index];
        }
    }
}

// Replaces each bucket's size by the sum of the earlier buckets'.
@compute @workgroup_size(LANES)
fn scan_buckets(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let view = group.x;
    let row = view * (shape.buckets + 1u);
    let mine = share_of(shape.buckets, lane, LANES, 1u);

    var sum = 0u;
    var largest = 0u;
    for (var bucket = mine.x; bucket < mine.y; bucket++) {
        sum = saturating_add(sum, starts[row + bucket]);
        largest = max(largest, starts[row + bucket]);
    }
    var before = sum_before(lane, sum);
    for (var bucket = mine.x; bucket < mine.y; bucket++) {
        let size = starts[row + bucket];
        starts[row + bucket] = before;
        before = saturating_add(before, size);
    }
    if lane == LANES - 1u {
        starts[row + shape.buckets] = before;
    }
    if lane == LANES - 1u && shape.total_word < SLAB_WORDS {
        atomicStore(&totals[view * SLAB_WORDS + shape.total_word], before);
    }
    if shape.largest_word < SLAB_WORDS && largest > 0u {
        atomicMax(&totals[view * SLAB_WORDS + shape.largest_word], largest);
    }
}
