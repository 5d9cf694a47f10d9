// Which of a round's splats cover each line (a row or a column of patches), as one bit for each splat.
//
// A splat covers a run of rows and, in each strip of the tile, a run of columns. It flips its bit where a
// run starts and after it ends, and a sweep fills in the lines between, so a large splat costs no more than
// a small one. The splats that cover a patch are then its row's bits AND its column's, in their given order.

const WORDS = ROUND / 32u;
// The lines are each strip's columns, and then the rows. A spare line takes the end of a run at the edge.
const FIRST_ROW = STRIPS * (COLUMNS + 1u);
const LINES = (FIRST_ROW + ROWS + 1u) | 1u;  // odd, which keeps the words in different banks

var<workgroup> flips: array<atomic<u32>, WORDS * LINES>;
var<workgroup> coverage: array<u32, WORDS * LINES>;

fn column_line(strip: u32, column: u32) -> u32 {
    return strip * (COLUMNS + 1u) + column;
}

fn clear_coverage(lane: u32) {
    for (var index = lane; index < WORDS * LINES; index += LANES) {
        atomicStore(&flips[index], 0u);
    }
}

// The nearest splat of a word has its top bit, which a GPU finds soonest.
fn cover(lane: u32, first: u32, last: u32) {
    atomicXor(&flips[lane / 32u * LINES + first], 0x80000000u >> (lane % 32u));
    atomicXor(&flips[lane / 32u * LINES + last + 1u], 0x80000000u >> (lane % 32u));
}

fn sweep(first: u32, count: u32) {
    var bits = 0u;
    for (var line = 0u; line < count; line++) {
        bits ^= atomicLoad(&flips[first + line]);
        atomicStore(&flips[first + line], 0u);
        coverage[first + line] = bits;
    }
}

// Comes after `cover` and before `covering`, with a barrier on each side.
fn sweep_coverage(lane: u32) {
    if lane < WORDS * STRIPS {
        sweep(lane % WORDS * LINES + column_line(lane / WORDS, 0u), COLUMNS);
    } else if lane >= LANES - WORDS {
        sweep(lane % WORDS * LINES + FIRST_ROW, ROWS);
    }
}

fn covering(word: u32, lines: vec2u) -> u32 {
    return coverage[word * LINES + lines.x] & coverage[word * LINES + lines.y];
}
