// Whether nearer slabs have left any light in a box of pixels. rasterize.wgsl leaves a word for each tile,
// with a bit for each of its 4x4 squares in which some pixel is not yet opaque.

@group(0) @binding(24) var<storage> open: array<u32>;

const SQUARE_SIDE = TILE_SIDE / 4u;
const MOST_TILES = 3u;  // a box that spans more is taken to show

// The bits of a tile's squares from `first` to `last`.
fn squares_between(first: vec2u, last: vec2u) -> u32 {
    return ((2u << last.x) - (1u << first.x)) * (((16u << (4u * last.y)) - (1u << (4u * first.y))) & 0x1111u);
}

// `box` has the first and last pixel, each way.
fn is_hidden(box: vec4u, view: u32) -> bool {
    let squares = box / SQUARE_SIDE;
    let tiles = squares / 4u;
    if any(tiles.zw - tiles.xy >= vec2(MOST_TILES)) {
        return false;
    }
    var light = 0u;
    for (var y = tiles.y; y <= tiles.w && light == 0u; y++) {
        for (var x = tiles.x; x <= tiles.z; x++) {
            let corner = 4u * vec2(x, y);
            let covered = squares_between(max(squares.xy, corner) - corner, min(squares.zw - corner, vec2(3u)));
            light |= covered & open[tile_index(view, vec2(x, y))];
        }
    }
    return light == 0u;
}

// The first and last pixel whose centres are within `bounds` of the image, if a pixel there can still show.
struct Box {
    pixels: vec4u,
    shows: bool,
}

fn box_within(bounds: vec4f, occluded: bool, view: u32) -> Box {
    let edges = bounds - batch.corner.xyxy - 0.5;
    let first = max(ceil(edges.xy), vec2(0.0));
    let last = min(floor(edges.zw), vec2f(batch.region - 1u));
    let pixels = vec4u(vec4(first, last));
    return Box(pixels, all(first <= last) && !(occluded && is_hidden(pixels, view)));
}
