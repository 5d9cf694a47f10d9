// What every stage shares.
// Structs without a definition come from render/layouts.py, and constants from the stages' modules.

@group(0) @binding(0) var<uniform> batch: Batch;
@group(0) @binding(1) var<uniform> views: array<View, MAX_VIEWS>;

const PI = 3.14159265358979;
const LOG2_E = 1.44269504088896;
const MAX_ALPHA = 0.99;  // the trainers' cap, which keeps some light passing every splat
const LOG2_MIN_ALPHA = -7.99435343685886;  // of 1/255, below which the trainers skip a splat
const CULLED = 0xffffffffu;  // the sort key of a splat that is not drawn
const BOX_STEPS = 4u;  // a box is measured in quarters of a cell, so that 64 cells fit a byte
const SLOT_BITS = 24u;  // of a list's entry; the rest say which quarters of the cell the splat's box covers

// Where a batch is always one view, this is a constant, and a CPU loads the view once for all its lanes.
fn view_of(index: u32) -> u32 {
    return index % MAX_VIEWS;
}

// The view that a lane works on. It is copied once, as a CPU pays again for each load from a buffer.
var<private> camera: View;

fn look_from(view: u32) {
    camera = views[view];
}

// Metal compiles with fast math, under which a comparison need not fail on NaN. The bits still tell.
fn is_finite(value: f32) -> bool {
    return (bitcast<u32>(value) & 0x7fffffffu) < 0x7f800000u;
}

// The canvas holds, for each pixel of each layer, three blended values and the transmittance.
// That is a pixel's whole state, so blending can stop and resume.
fn canvas_index(view: u32, layer: u32, pixel: vec2u) -> u32 {
    return ((view * LAYERS + layer) * batch.canvas.y + pixel.y) * batch.canvas.x + pixel.x;
}

// A pixel's place in a buffer of one element a pixel. Those are padded as the canvas is.
fn pixel_index(frame: u32, pixel: vec2u) -> u32 {
    return (frame * batch.canvas.y + pixel.y) * batch.canvas.x + pixel.x;
}

// A tile is 4 by 8 patches, and a patch is PATCH_ROWS runs of four pixels.
const PATCHES = vec2(4u, 8u);
const PATCH_SIZE = vec2(4u, PATCH_ROWS);
const TILE_SIZE = PATCHES * PATCH_SIZE;

fn tile_index(view: u32, tile: vec2u) -> u32 {
    let tiles = batch.canvas / TILE_SIZE;
    return (view * tiles.y + tile.y) * tiles.x + tile.x;
}

// Which of its dispatch's jobs a workgroup does. Each core of a CPU takes one stretch of the workgroups, and a
// prime stride spreads the busy jobs over them.
fn job_of(group: u32, groups: u32) -> u32 {
    return select(group * JOB_STRIDE % groups, group, groups % JOB_STRIDE == 0u);
}

// The bits from `first` to `last`.
fn bits_between(first: u32, last: u32) -> u32 {
    return (2u << last) - (1u << first);
}
