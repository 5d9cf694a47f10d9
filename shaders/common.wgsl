// What every stage shares.
// The structs without a definition here come from gpu/layouts.py, and the constants from each stage's module.

@group(0) @binding(0) var<uniform> batch: Batch;
@group(0) @binding(1) var<uniform> views: array<View, MAX_VIEWS>;

const PI = 3.14159265358979;
const MAX_ALPHA = 0.99;  // the trainers' cap, which keeps some light passing every splat
const LOG2_MIN_ALPHA = -7.99435343685886;  // of 1/255, below which the trainers skip a splat
const CULLED = 0x7f800000u;  // the bits of an infinite depth
const BOX_STEPS = 4u;  // a box is measured in quarters of a cell, so that 64 cells fit a byte

// The canvas holds, for each pixel of each layer, three blended channels and the transmittance.
// That is a pixel's whole state, so blending can stop and resume.
fn canvas_index(view: u32, layer: u32, pixel: vec2u) -> u32 {
    return ((view * batch.layers + layer) * batch.canvas.y + pixel.y) * batch.canvas.x + pixel.x;
}
