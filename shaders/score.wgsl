// Compares two 8-bit pictures: the squared error, and the SSIM of Wang et al. as Inria's trainer computes it,
// with an 11x11 Gaussian window of sigma 1.5, each channel on its own, and zeros beyond the edges.

struct Band {
    width: u32,
    rows: u32,  // in the buffers, which also hold the rows that the window reaches above and below
    first_row: u32,  // the rows from this one up to `end_row` are scored
    end_row: u32,
    stride: vec2u,  // bytes a pixel, in each picture
}

@group(0) @binding(0) var<storage> band: Band;
@group(0) @binding(1) var<storage> first: array<u32>;
@group(0) @binding(2) var<storage> second: array<u32>;
@group(0) @binding(3) var<storage, read_write> sums: array<vec2i>;  // for each tile: squared error, and SSIM

const TILE = 16u;
const REACH = 5u;
const SIDE = TILE + 2u * REACH;
const SSIM_ONE = 1048576.0;  // SSIM is summed in fixed point, so that the order of the sum does not matter
const C1 = 0.01 * 0.01;
const C2 = 0.03 * 0.03;
// The window's weights at 0 to 5 pixels from its middle.
const W0 = 0.266011724862;
const W1 = 0.213005537711;
const W2 = 0.109360689510;
const W3 = 0.036000772128;
const W4 = 0.007598758135;
const W5 = 0.001028380084;

var<workgroup> pixels: array<vec2u, SIDE * SIDE>;
var<workgroup> blurred: array<vec4f, SIDE * TILE>;  // the moments, blurred along rows only
var<workgroup> squared_error: atomic<i32>;
var<workgroup> similarity: atomic<i32>;

// The bytes from `offset` on, out of the two words that they may straddle.
fn unaligned(low: u32, high: u32, offset: u32) -> u32 {
    let shift = 8u * (offset % 4u);
    return (low >> shift) | ((high << 8u) << (24u - shift));
}

fn load(at: vec2i) -> vec2u {
    if any(at < vec2i(0)) || any(at >= vec2i(vec2u(band.width, band.rows))) {
        return vec2u(0u);
    }
    let offset = (u32(at.y) * band.width + u32(at.x)) * band.stride;
    let low = offset / 4u;
    let high = (offset + 2u) / 4u;
    return vec2u(
        unaligned(first[low.x], first[high.x], offset.x),
        unaligned(second[low.y], second[high.y], offset.y),
    );
}

fn levels(index: u32, channel: u32) -> vec2u {
    return (pixels[index] >> vec2u(8u * channel)) & vec2u(255u);
}

// SSIM needs only the sum of the two variances, so four moments are enough: x, y, x^2 + y^2 and xy.
// They are taken about mid-grey, which loses less to rounding.
fn moments(index: u32, channel: u32) -> vec4f {
    let value = vec2f(levels(index, channel)) / 255.0 - 0.5;
    return vec4f(value, dot(value, value), value.x * value.y);
}

fn blur_row(at: u32, c: u32) -> vec4f {
    return W0 * moments(at, c) + W1 * (moments(at - 1u, c) + moments(at + 1u, c))
        + W2 * (moments(at - 2u, c) + moments(at + 2u, c)) + W3 * (moments(at - 3u, c) + moments(at + 3u, c))
        + W4 * (moments(at - 4u, c) + moments(at + 4u, c)) + W5 * (moments(at - 5u, c) + moments(at + 5u, c));
}

fn blur_column(at: u32) -> vec4f {
    return W0 * blurred[at] + W1 * (blurred[at - TILE] + blurred[at + TILE])
        + W2 * (blurred[at - 2u * TILE] + blurred[at + 2u * TILE])
        + W3 * (blurred[at - 3u * TILE] + blurred[at + 3u * TILE])
        + W4 * (blurred[at - 4u * TILE] + blurred[at + 4u * TILE])
        + W5 * (blurred[at - 5u * TILE] + blurred[at + 5u * TILE]);
}

fn ssim(window: vec4f) -> f32 {
    let mean = window.xy + 0.5;
    let variances = window.z - dot(window.xy, window.xy);
    let covariance = window.w - window.x * window.y;
    let numerator = (2.0 * mean.x * mean.y + C1) * (2.0 * covariance + C2);
    return numerator / ((dot(mean, mean) + C1) * (variances + C2));
}

@compute @workgroup_size(TILE, TILE)
fn score(
    @builtin(workgroup_id) tile: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let corner = tile.xy * TILE + vec2u(0u, band.first_row);
    if lane == 0u {
        atomicStore(&squared_error, 0);
        atomicStore(&similarity, 0);
    }
    for (var index = lane; index < SIDE * SIDE; index += TILE * TILE) {
        pixels[index] = load(vec2i(corner + vec2u(index % SIDE, index / SIDE)) - i32(REACH));
    }

    var error = 0;
    var alike = 0.0;
    for (var channel = 0u; channel < 3u; channel++) {
        workgroupBarrier();
        for (var row = local.y; row < SIDE; row += TILE) {
            blurred[row * TILE + local.x] = blur_row(row * SIDE + local.x + REACH, channel);
        }
        workgroupBarrier();
        alike += ssim(blur_column((local.y + REACH) * TILE + local.x));
        let own = vec2i(levels((local.y + REACH) * SIDE + local.x + REACH, channel));
        error += (own.x - own.y) * (own.x - own.y);
    }

    if all(corner + local.xy < vec2u(band.width, band.end_row)) {
        atomicAdd(&squared_error, error);
        atomicAdd(&similarity, i32(round(alike * SSIM_ONE)));
    }
    workgroupBarrier();
    if lane == 0u {
        let tiles_across = (band.width + TILE - 1u) / TILE;
        sums[tile.y * tiles_across + tile.x] = vec2i(atomicLoad(&squared_error), atomicLoad(&similarity));
    }
}
