// Which of a round's 32 splats reach each patch of a tile. Each lane finds a bit for each patch that one
// splat reaches, and the lanes transpose those bits.

// Rows of patches that share one run of columns. More runs pay only where patches are large.
const STRIP_ROWS = select(8u / PATCH_ROWS, 1u, PATCH_ROWS == 4u);

var<workgroup> patches_of_splat: array<u32, 32>;
var<workgroup> bytes_of_splats: array<u32, 32>;

// A bit for each splat that reaches the lane's patch. The first lane's has the top bit, which a GPU finds
// soonest. Whole bytes are transposed first, and then the bits within them.
fn splats_reaching(lane: u32, patches: u32) -> u32 {
    let splat = 31u - lane;
    patches_of_splat[splat % 8u * 4u + splat / 8u] = patches;
    workgroupBarrier();
    var bytes = 0u;
    for (var byte = 0u; byte < 4u; byte++) {
        bytes |= ((patches_of_splat[lane % 8u * 4u + byte] >> (lane & 24u)) & 255u) << (8u * byte);
    }
    bytes_of_splats[lane] = bytes;
    workgroupBarrier();
    var splats = 0u;
    for (var bit = 0u; bit < 8u; bit++) {
        splats |= ((bytes_of_splats[(lane & 24u) + bit] >> (lane % 8u)) & 0x01010101u) << bit;
    }
    return splats;
}

// A line has `count` patches, each `size` pixels long. Returns `bits_each` bits for each patch that has the
// centre of a pixel between `low` and `high`.
fn patches_between(low: f32, high: f32, size: u32, count: u32, bits_each: u32) -> u32 {
    let pixels = min(vec2u(vec2(ceil(low), high + 1.0)), vec2(size * count));  // first, and past the last
    let ends = bits_each * ((pixels + vec2(0u, size - 1u)) / size);
    return select(0u, bits_between(ends.x, ends.y - 1u), pixels.x < pixels.y);
}

// The ellipse's right edge on the row `y` below its centre.
fn right_edge(record: Record, y: f32) -> f32 {
    let down = record.shape.z * y;
    let across = sqrt(max(radius(record) * radius(record) - down * down, 0.0));
    return (across - record.shape.y * y) / record.shape.x;
}

// A panorama stretches a footprint across, by `z`, and bends it, by at most `xy` pixels.
fn warp_of(record: Record) -> vec3f {
    if LENS != EQUIRECTANGULAR {
        return vec3(0.0, 0.0, 1.0);
    }
    let half = flat_reach(record) / camera.focal;
    let sine = sin(latitude_of(record));
    let cosine = max(cos(latitude_of(record)), 1e-6);
    let from_axis = cosine - half.y * sine;  // the least distance from the line through the poles
    let longitude = half.x / from_axis;
    let across = longitude * (half.y * sine / cosine + longitude * longitude / 3.0);
    let down = longitude * half.x * (sine + half.y) / 2.0 + half.y * half.y * half.y / 3.0;
    let wraps = half.x / cosine + across + f32(TILE_SIZE.x) / camera.focal.x > PI;  // to a tile's other side
    let is_mild = from_axis > 0.0 && half.y < 2.0 && !wraps;
    return vec3(select(vec2(1e9), camera.focal * vec2(across, down) + 0.05, is_mild), 1.0 / cosine);
}

// `origin` is the centre of the tile's first pixel.
fn patches_reached(record: Record, origin: vec2f) -> u32 {
    var centre = record.centre - origin;
    if LENS == EQUIRECTANGULAR {
        centre.x = nearest_turn(centre.x, f32(TILE_SIZE.x / 2u));
    }
    let warp = warp_of(record);
    let height = flat_reach(record).y;
    let widest = -height * record.shape.y * inverseSqrt(dot(record.shape.yz, record.shape.yz));
    var reached = 0u;
    for (var row = 0u; row < PATCHES.y; row += STRIP_ROWS) {
        let top = f32(row * PATCH_ROWS) - (centre.y + warp.y);
        let bottom = f32((row + STRIP_ROWS) * PATCH_ROWS - 1u) - (centre.y - warp.y);
        let left = centre.x - warp.x - warp.z * right_edge(record, clamp(widest, -bottom, -top));
        let right = centre.x + warp.x + warp.z * right_edge(record, clamp(widest, top, bottom));
        let strip = 0x11111111u & bits_between(4u * row, 4u * (row + STRIP_ROWS) - 1u);
        reached |= strip * patches_between(left, right, PATCH_SIZE.x, PATCHES.x, 1u);
    }
    let rows = centre.y + vec2(-1.0, 1.0) * (height + warp.y);
    return reached & patches_between(rows.x, rows.y, PATCH_SIZE.y, PATCHES.y, PATCHES.x);
}
