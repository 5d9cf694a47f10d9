// Blend front to back. A workgroup owns a tile, and each lane a square patch of its pixels.
//
// The lanes fetch a splat each from the cell's list and mark the patches that it reaches. Then each lane
// blends only the splats that reach its own patch, so a small splat costs a few lanes, not a tile.

#include splat
#include coverage

@group(0) @binding(2) var<uniform> stretch: Stretch;
@group(0) @binding(3) var<uniform> room: Room;
@group(0) @binding(4) var<storage> starts: array<u32>;
@group(0) @binding(5) var<storage> lists: array<u32>;
@group(0) @binding(6) var<storage> records: array<Record>;
@group(0) @binding(7) var<storage, read_write> canvas: array<vec4f>;
@group(0) @binding(8) var<storage> total_area: u32;

const LINES = TILE_SIDE / PATCH_SIDE;
const LANES = LINES * LINES;
const PIXELS = PATCH_SIDE * PATCH_SIDE;
// Each horizontal strip of the tile has its own run of columns, which follows a slanted ellipse closely.
const STRIP_HEIGHT = TILE_SIDE / STRIPS;
const ROWS = STRIPS;
const FAMILIES = STRIPS + 1u;
const OPAQUE = 1e-4;  // the trainers stop at this transmittance too

var<workgroup> fetched: array<Record, LANES>;
var<workgroup> wanted_until: u32;  // some patch still lets light through at this place in the list
var<private> sums: array<array<vec3f, LAYERS>, PIXELS>;
var<private> transmittances: array<f32, PIXELS>;

// Lanes that run together get neighbouring patches, 8 wide and 4 high, and so much the same splats.
fn patch_of(lane: u32) -> vec2u {
    let block = lane / 32u;
    return vec2(lane % 8u + block % (LINES / 8u) * 8u, lane / 8u % 4u + block / (LINES / 8u) * 4u);
}

fn within_patch(pixel: u32) -> vec2u {
    return vec2(pixel % PATCH_SIDE, pixel / PATCH_SIDE);
}

// Marks the lines of patches with a pixel centre from `low` to `high`, measured from the tile's first.
fn cover_between(lane: u32, family: u32, low: f32, high: f32) -> bool {
    let first = max(ceil(low), 0.0);
    let last = min(floor(high), f32(TILE_SIDE - 1u));
    if first <= last {
        cover(lane, family, u32(first) / PATCH_SIDE, u32(last) / PATCH_SIDE);
    }
    return first <= last;
}

// The ellipse's right edge on the row `y` below its centre.
fn right_edge(splat: Record, y: f32) -> f32 {
    let down = splat.shape.z * y;
    return (sqrt(max(radius(splat) * radius(splat) - down * down, 0.0)) - splat.shape.y * y) / splat.shape.x;
}

fn mark_patches(lane: u32, splat: Record, origin: vec2f, view: u32) {
    var centre = splat.centre - origin;
    let half = reach(splat, view);
    if LENS == EQUIRECTANGULAR {
        let turn = 2.0 * PI * views[view].focal.x;
        centre.x -= turn * round((centre.x - f32(TILE_SIDE / 2u)) / turn);
    }
    if !cover_between(lane, ROWS, centre.y - half.y, centre.y + half.y) {
        return;
    }
    let widest = -half.y * splat.shape.y * inverseSqrt(dot(splat.shape.yz, splat.shape.yz));
    for (var strip = 0u; strip < STRIPS; strip++) {
        let top = f32(strip * STRIP_HEIGHT) - centre.y;
        let bottom = top + f32(STRIP_HEIGHT - 1u);
        if LENS == EQUIRECTANGULAR {
            // Half a turn away, a tile can be reached from both sides.
            let wide = select(half.x, 1e9, half.x + f32(TILE_SIDE) > PI * views[view].focal.x);
            cover_between(lane, strip, centre.x - wide, centre.x + wide);
        } else if top <= half.y && bottom >= -half.y {
            let left = right_edge(splat, clamp(widest, -bottom, -top));
            let right = right_edge(splat, clamp(widest, top, bottom));
            cover_between(lane, strip, centre.x - left, centre.x + right);
        }
    }
}

fn is_opaque() -> bool {
    var clearest = 0.0;
    for (var pixel = 0u; pixel < PIXELS; pixel++) {
        clearest = max(clearest, transmittances[pixel]);
    }
    return clearest < OPAQUE;
}

fn blend(splat: Record, first_pixel: vec2f, view: u32) {
    var layers = splat.layers;
    for (var pixel = 0u; pixel < PIXELS; pixel++) {
        let alpha = alpha_at(splat, first_pixel + vec2f(within_patch(pixel)), view);
        let weight = alpha * transmittances[pixel];
        transmittances[pixel] -= weight;
        for (var layer = 0u; layer < LAYERS; layer++) {
            sums[pixel][layer] = fma(vec3(weight), unpack_channels(layers[layer], layer), sums[pixel][layer]);
        }
    }
}

@compute @workgroup_size(LANES)
fn tiles(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let view = group.z;
    let tile = group.xy * TILE_SIDE;
    let cell = tile >> vec2(batch.log2_cell_side);
    let cells = batch.cells.x * batch.cells.y;
    let entry = view * (cells + 1u) + cell.y * batch.cells.x + cell.x;
    let begin = starts[entry] + stretch.first;
    let end = min(starts[entry + 1u], begin + stretch.count);
    let refused = starts[view * (cells + 1u) + cells] > room.entries || total_area > room.area;
    if refused || (stretch.resumes != 0u && begin >= end) {
        return;
    }

    let spot = patch_of(lane);
    let corner = tile + spot * PATCH_SIDE;
    for (var pixel = 0u; pixel < PIXELS; pixel++) {
        for (var layer = 0u; layer < LAYERS; layer++) {
            var state = vec4(0.0, 0.0, 0.0, 1.0);
            if stretch.resumes != 0u {
                state = canvas[canvas_index(view, layer, corner + within_patch(pixel))];
            }
            sums[pixel][layer] = state.rgb;
            transmittances[pixel] = state.a;
        }
    }
    clear_coverage(lane);

    let origin = batch.corner + vec2f(tile) + 0.5;
    let first_pixel = batch.corner + vec2f(corner) + 0.5;
    let strip = spot.y * PATCH_SIDE / STRIP_HEIGHT;
    var done = is_opaque() || any(corner >= batch.region);
    wanted_until = begin;
    for (var first = begin; first < end && workgroupUniformLoad(&wanted_until) == first; first += LANES) {
        if first + lane < end {
            let splat = records[view * batch.splats + lists[view * room.entries + first + lane]];
            fetched[lane] = splat;
            mark_patches(lane, splat, origin, view);
        }
        sweep_coverage(lane);

        for (var word = 0u; word < WORDS && !done; word++) {
            var bits = covering(word, ROWS, spot.y) & covering(word, strip, spot.x);
            while bits != 0u && !done {
                blend(fetched[word * 32u + firstTrailingBit(bits)], first_pixel, view);
                bits &= bits - 1u;
                done = is_opaque();
            }
        }
        if !done {
            wanted_until = first + LANES;
        }
    }

    for (var pixel = 0u; pixel < PIXELS; pixel++) {
        for (var layer = 0u; layer < LAYERS; layer++) {
            let state = vec4(sums[pixel][layer], transmittances[pixel]);
            canvas[canvas_index(view, layer, corner + within_patch(pixel))] = state;
        }
    }
}
