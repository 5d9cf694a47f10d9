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
