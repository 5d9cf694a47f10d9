// Which of a workgroup's splats cover each line (a row or a column of patches), as one bit for each splat.
//
// A splat covers a run of lines in each of FAMILIES sets of LINES lines. It flips its bit where the run
// starts and after it ends, and a sweep fills in the lines between, so a large splat costs no more than a
// small one. The splats that cover a spot are then its row's bits AND its column's, in their given order.

const WORDS = LANES / 32u;
const CHAINS = WORDS * FAMILIES;

// The spare line takes the end of a run that reaches the last line, and keeps chains in different banks.
var<workgroup> flips: array<array<atomic<u32>, LINES + 1u>, CHAINS>;
var<workgroup> coverage: array<array<u32, LINES + 1u>, CHAINS>;

fn clear_coverage(lane: u32) {
    for (var index = lane; index < CHAINS * LINES; index += LANES) {
        atomicStore(&flips[index / LINES][index % LINES], 0u);
    }
}

fn cover(lane: u32, family: u32, first: u32, last: u32) {
    let chain = lane / 32u * FAMILIES + family;
    atomicXor(&flips[chain][first], 1u << (lane % 32u));
    atomicXor(&flips[chain][last + 1u], 1u << (lane % 32u));
}

// Comes after `cover` and before `covering`, with a barrier on each side.
fn sweep_coverage(lane: u32) {
    if lane < CHAINS {
        var bits = 0u;
        for (var line = 0u; line < LINES; line++) {
            bits ^= atomicLoad(&flips[lane][line]);
            atomicStore(&flips[lane][line], 0u);
            coverage[lane][line] = bits;
        }
    }
}

// Bit i is set if the splat of lane 32 * word + i covers the line.
fn covering(word: u32, family: u32, line: u32) -> u32 {
    return coverage[word * FAMILIES + family][line];
}
