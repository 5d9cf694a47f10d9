// What the two counting sorts share. Each workgroup takes a block of the items and has a row in a table,
// where it counts its items for each bucket.

const ROW_STEP = 32u;  // rows are padded to whole cache lines

fn round_up(count: u32, step: u32) -> u32 {
    return (count + step - 1u) / step * step;
}

fn table_index(group: vec3u, groups: vec3u, bucket: u32, buckets: u32) -> u32 {
    return (group.y * groups.x + group.x) * round_up(buckets, ROW_STEP) + bucket;
}

// The first and past-the-last of `count` items in one of `shares` shares, each a multiple of `step` long.
fn share_of(count: u32, share: u32, shares: u32, step: u32) -> vec2u {
    return min(vec2(share, share + 1u) * (round_up(count, shares * step) / shares), vec2(count));
}

// `bits` says which of the 32 lanes of `word` have an item for some bucket.
// Returns how many of those come before `lane`, and how many there are.
fn rank_in(bits: u32, word: u32, lane: u32) -> vec2u {
    let earlier = select(0u, (1u << (lane % 32u)) - 1u, word == lane / 32u);
    return vec2(countOneBits(select(bits & earlier, bits, word < lane / 32u)), countOneBits(bits));
}

const MEMBERS = min(LANES, 16u);  // of a group of lanes, which one lane adds up
const GROUPS = LANES / MEMBERS;

var<workgroup> lane_sums: array<u32, LANES>;
var<workgroup> group_sums: array<u32, GROUPS>;

// A total too large for any buffer must not wrap round to one that seems to fit.
fn saturating_add(a: u32, b: u32) -> u32 {
    return min(a + b, 0x7fffffffu);
}

// The sum of the earlier lanes' values. All the LANES of a workgroup call it together.
fn sum_before(lane: u32, value: u32) -> u32 {
    let own = lane % MEMBERS * GROUPS + lane / MEMBERS;
    lane_sums[own] = value;
    workgroupBarrier();
    if lane < GROUPS {
        // All are loaded before any is stored, or each load would wait for the store before it.
        var members: array<u32, MEMBERS>;
        for (var member = 0u; member < MEMBERS; member++) {
            members[member] = lane_sums[member * GROUPS + lane];
        }
        var sum = 0u;
        for (var member = 0u; member < MEMBERS; member++) {
            lane_sums[member * GROUPS + lane] = sum;
            sum = saturating_add(sum, members[member]);
        }
        group_sums[lane] = sum;
    }
    workgroupBarrier();
    var before = lane_sums[own];
    for (var group = 0u; group + 1u < GROUPS; group++) {
        before = saturating_add(before, select(0u, group_sums[group], group < lane / MEMBERS));
    }
    return before;
}
