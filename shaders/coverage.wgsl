// Which of a round's 32 splats cover each patch of a tile, as one bit for each splat.
//
// A splat covers a run of rows and, in each strip of 8 pixels, a run of columns. It flips its bit on the
// line where a run starts and on the one after its end. The splats that cover a line are then the XOR of the
// lines up to it, and those that cover a patch are its row's AND its column's.

const STRIP_HEIGHT = 8u;
const STRIPS = TILE_SIZE.y / STRIP_HEIGHT;
const FIRST_ROW = STRIPS * PATCHES.x;  // the rows' lines come after each strip's columns

var<workgroup> flips: array<atomic<u32>, FIRST_ROW + PATCHES.y>;
// Flips are never cleared. Each lane remembers what the earlier rounds left on its column and its row.
var<private> earlier_flips: vec2u;

fn clear_coverage(lane: u32) {
    if lane < FIRST_ROW + PATCHES.y {
        atomicStore(&flips[lane], 0u);
    }
}

// `run` is the first and the last of the `count` lines that start at `base`. The nearest splat has the top
// bit, which a GPU finds soonest.
fn cover(lane: u32, base: u32, count: u32, run: vec2u) {
    atomicXor(&flips[base + run.x], 0x80000000u >> lane);
    if run.y + 1u < count {
        atomicXor(&flips[base + run.y + 1u], 0x80000000u >> lane);
    }
}

fn flips_until(base: u32, count: u32, last: u32) -> u32 {
    var bits = 0u;
    for (var line = 0u; line < count; line++) {
        bits ^= select(0u, atomicLoad(&flips[base + line]), line <= last);
    }
    return bits;
}

// Each lane calls this once in every round, between two barriers.
fn covering(spot: vec2u) -> u32 {
    let strip = spot.y * PATCH_ROWS / STRIP_HEIGHT;
    let column = flips_until(strip * PATCHES.x, PATCHES.x, spot.x);
    let now = vec2(column, flips_until(FIRST_ROW, PATCHES.y, spot.y));
    let lines = now ^ earlier_flips;
    earlier_flips = now;
    return lines.x & lines.y;
}

// The first and last pixel with a centre from `low` to `high`, of `count`.
fn pixels_between(low: f32, high: f32, count: u32) -> vec2f {
    return vec2(max(ceil(low), 0.0), min(floor(high), f32(count - 1u)));
}

// The ellipse's right edge on the row `y` below its centre.
fn right_edge(record: Record, y: f32) -> f32 {
    let down = record.shape.z * y;
    let across = sqrt(max(radius(record) * radius(record) - down * down, 0.0));
    return (across - record.shape.y * y) / record.shape.x;
}

// `origin` is the centre of the tile's first pixel.
fn mark_patches(lane: u32, record: Record, origin: vec2f) {
    var centre = record.centre - origin;
    let half = reach(record);
    let rows = pixels_between(centre.y - half.y, centre.y + half.y, TILE_SIZE.y);
    if rows.x > rows.y {
        return;
    }
    cover(lane, FIRST_ROW, PATCHES.y, vec2u(rows) / PATCH_ROWS);

    var sides = half.xx;
    if LENS == EQUIRECTANGULAR {  // where, half a turn away, a tile can be reached from both sides
        centre.x = nearest_turn(centre.x, f32(TILE_SIZE.x / 2u));
        sides = select(sides, vec2(1e9), half.x + f32(TILE_SIZE.x) > PI * camera.focal.x);
    }
    let widest = -half.y * record.shape.y * inverseSqrt(dot(record.shape.yz, record.shape.yz));
    for (var strip = 0u; strip < STRIPS; strip++) {
        let top = f32(strip * STRIP_HEIGHT) - centre.y;
        let bottom = top + f32(STRIP_HEIGHT - 1u);
        if LENS != EQUIRECTANGULAR {
            sides.x = right_edge(record, clamp(widest, -bottom, -top));
            sides.y = right_edge(record, clamp(widest, top, bottom));
        }
        let columns = pixels_between(centre.x - sides.x, centre.x + sides.y, TILE_SIZE.x);
        if columns.x <= columns.y {
            cover(lane, strip * PATCHES.x, PATCHES.x, vec2u(columns) / 4u);
        }
    }
}
