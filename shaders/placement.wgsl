// Where the splats of one part of a scene are in camera space. cull.wgsl and project.wgsl must agree on a
// depth to the last bit, so each multiplication and addition that leads to it is spelled out.

#include lenses

@group(0) @binding(20) var<uniform> part: Part;
@group(0) @binding(21) var<uniform> placements: array<Placement, MAX_VIEWS>;
@group(0) @binding(22) var<storage> spheres: array<vec4f>;  // each splat's mean, and how far it reaches
@group(0) @binding(23) var<storage> motions: array<Motion>;

// A workgroup takes a block of rows. A word of `survivors` stands for eight, and each lane has some words.
const WORD_ROWS = 8u;
const BLOCK_WORDS = BLOCK_ROWS / WORD_ROWS;
const LANES = BLOCK_LANES;
const LANE_WORDS = BLOCK_WORDS / LANES;

var<private> placement: Placement;

fn place_in(view: u32) {
    look_from(view);
    placement = placements[view];
}

// `word` counts from the part's first.
fn survivors_index(view: u32, word: u32) -> u32 {
    return (view * batch.blocks + part.first_block) * BLOCK_WORDS + word;
}

fn block_index(view: u32, block: u32) -> u32 {
    return view * (batch.blocks + 1u) + part.first_block + block;
}

fn elapsed(row: u32) -> f32 {
    return placement.time - motions[row].peak_time;
}

// The factor on a splat's opacity at the view's time.
fn fade(row: u32) -> f32 {
    if !DYNAMIC {
        return placement.opacity;
    }
    let age = elapsed(row) * motions[row].fade_rate;
    return placement.opacity * exp(-age * age);
}

fn position_of(mean: vec3f, row: u32) -> vec3f {
    var offset = mean - placement.eye;
    if DYNAMIC {
        let motion = motions[row];
        let dt = vec3(elapsed(row));
        offset = fma(dt, fma(dt, fma(dt, motion.jerk, motion.acceleration), motion.velocity), offset);
    }
    let axes = placement.camera_from_scene;
    return fma(axes[0], offset.xxx, fma(axes[1], offset.yyy, fma(axes[2], offset.zzz, placement.shift)));
}

// The bits of the depth that orders a splat. Positive floats order as their bits do.
fn key_of(position: vec3f) -> u32 {
    let tilt = camera.order_tilt;
    return bitcast<u32>(max(fma(tilt.x, position.x, fma(tilt.y, position.y, depth_of(position))), 1e-30));
}
