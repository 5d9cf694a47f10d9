// Reading what project.wgsl wrote, and what a splat then does to pixels.

#include kernel
#include layers

@group(0) @binding(20) var<storage> records: array<vec4u>;
@group(0) @binding(21) var<storage> values: array<vec4f>;
@group(0) @binding(22) var<storage> holdouts: array<vec4f>;  // each pixel's depth, from which nothing shows

fn load_record(slot: u32) -> Record {
    let at = slot * RECORD_VECTORS;
    var detail: mat3x4f;
    if RAYS {
        detail = mat3x4(
            bitcast<vec4f>(records[at + 2u]),
            bitcast<vec4f>(records[at + 3u]),
            bitcast<vec4f>(records[at + 4u]),
        );
    }
    return unpacked(records[at], records[at + 1u], detail);
}

// The values of a layer that is not stored.
fn own_values(record: Record, layer: u32) -> vec3f {
    return select(vec3(record.depth, 0.0, 0.0), colour_of(record), source_of(layer) == COLOUR);
}

// The run that starts at `pixel` of the region.
fn run_at(pixel: vec2u) -> Run {
    let first = batch.corner + vec2f(pixel) + 0.5;
    var rays: mat4x3f;
    if RAYS {
        rays = mat4x3(
            ray_through(first),
            ray_through(first + vec2(1.0, 0.0)),
            ray_through(first + vec2(2.0, 0.0)),
            ray_through(first + vec2(3.0, 0.0)),
        );
    }
    return Run(first, transpose(rays));
}

// The samples of one frame share its holdout.
fn holdouts_at(pixel: vec2u, view: u32) -> vec4f {
    if !HOLDOUT {
        return vec4(0.0);
    }
    return holdouts[pixel_index(select(view, 0u, AVERAGED), pixel) / 4u];
}

fn held_out(alphas: vec4f, record: Record, limits: vec4f) -> vec4f {
    return select(alphas, vec4(0.0), vec4(HOLDOUT) & (vec4(record.depth) > limits));
}
