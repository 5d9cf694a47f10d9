// Whether nearer slabs have left any light in a box of pixels. rasterize.wgsl leaves a word for each tile,
// with a bit for each patch in which some pixel is not yet opaque.

@group(0) @binding(24) var<storage> open: array<u32>;

const MOST_TILES = 24u;  // a box that spans more is taken to show

// `box` has the first and last pixel, each way.
fn is_hidden(box: vec4u, view: u32) -> bool {
    let patches = box / PATCH_SIZE.xyxy;
    let tiles = patches / PATCHES.xyxy;
    if (tiles.z + 1u - tiles.x) * (tiles.w + 1u - tiles.y) > MOST_TILES {
        return false;
    }
    var light = 0u;
    for (var y = tiles.y; y <= tiles.w && light == 0u; y++) {
        for (var x = tiles.x; x <= tiles.z; x++) {
            let corner = PATCHES * vec2(x, y);
            let first = max(patches.xy, corner) - corner;
            let last = min(patches.zw - corner, PATCHES - 1u);
            let rows = bits_between(4u * first.y, 4u * last.y) & 0x11111111u;
            light |= (rows * bits_between(first.x, last.x)) & open[tile_index(view, vec2(x, y))];
        }
    }
    return light == 0u;
}
