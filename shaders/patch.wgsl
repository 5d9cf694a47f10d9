// The pixels of one lane, in squares of two by two with a vector component each, blended front to back.
//
// Squares and layers are spelled out, not looped over: lavapipe does not always unroll such loops, and
// would count their turns against its limit.

#include splat

const SQUARES = PATCH_SIDE * PATCH_SIDE / 4u;  // 1 or 4
const OPAQUE = 1e-4;  // the trainers stop at this transmittance too

var<private> sums: array<array<mat3x4f, LAYERS>, SQUARES>;
var<private> transmittances: array<vec4f, SQUARES>;

// Where one of four stands in a square.
fn place_in_square(index: u32) -> vec2u {
    return vec2(index % 2u, index / 2u);
}

fn pixel_of(square: u32, component: u32) -> vec2u {
    return 2u * place_in_square(square) + place_in_square(component);
}

fn add_to_layer(square: u32, layer: u32, weights: vec4f, splat: Record) {
    if layer < LAYERS {
        let channels = unpack_channels(splat.layers[layer], layer);
        let sum = sums[square][layer];
        sums[square][layer] = mat3x4(
            fma(weights, channels.rrrr, sum[0]),
            fma(weights, channels.gggg, sum[1]),
            fma(weights, channels.bbbb, sum[2]),
        );
    }
}

fn blend_square(square: u32, splat: Record, first_pixel: vec2f, view: u32) {
    let weights = transmittances[square] * vec4(
        alpha_at(splat, first_pixel + vec2f(pixel_of(square, 0u)), view),
        alpha_at(splat, first_pixel + vec2f(pixel_of(square, 1u)), view),
        alpha_at(splat, first_pixel + vec2f(pixel_of(square, 2u)), view),
        alpha_at(splat, first_pixel + vec2f(pixel_of(square, 3u)), view),
    );
    transmittances[square] -= weights;
    add_to_layer(square, 0u, weights, splat);
    add_to_layer(square, 1u, weights, splat);
    add_to_layer(square, 2u, weights, splat);
    add_to_layer(square, 3u, weights, splat);
}

fn blend(splat: Record, first_pixel: vec2f, view: u32) {
    blend_square(0u, splat, first_pixel, view);
    if SQUARES > 1u {
        blend_square(1u, splat, first_pixel, view);
        blend_square(2u, splat, first_pixel, view);
        blend_square(3u, splat, first_pixel, view);
    }
}

fn is_opaque() -> bool {
    let upper = max(transmittances[0], transmittances[1u % SQUARES]);
    let lower = max(transmittances[2u % SQUARES], transmittances[3u % SQUARES]);
    let clearest = max(upper, lower);
    return max(max(clearest.x, clearest.y), max(clearest.z, clearest.w)) < OPAQUE;
}

// A square's four pixels as the canvas holds them, and back.
fn states_of(square: u32, layer: u32) -> mat4x4f {
    let sum = sums[square][layer];
    return transpose(mat4x4(sum[0], sum[1], sum[2], transmittances[square]));
}

fn set_states(square: u32, layer: u32, states: mat4x4f) {
    let rows = transpose(states);
    sums[square][layer] = mat3x4(rows[0], rows[1], rows[2]);
    transmittances[square] = rows[3];
}
