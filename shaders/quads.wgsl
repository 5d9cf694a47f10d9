// Draw one quad for each splat, back to front, with premultiplied "over" blending in hardware.
// The target's alpha starts at 1 and is only ever multiplied by 1 - alpha: it is the transmittance.

#include records

@group(0) @binding(2) var<storage> slabs: array<Slab>;
@group(0) @binding(3) var<uniform> layer: u32;
@group(0) @binding(4) var<storage> order: array<u32>;
@group(0) @binding(6) var drawn: texture_2d<f32>;
@group(0) @binding(7) var<storage, read_write> canvas: array<vec4f>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) shape_and_opacity: vec4f,
    @location(1) @interpolate(flat) centre_and_depth: vec3f,
    @location(2) @interpolate(flat) added: vec3f,
    @location(3) @interpolate(flat) slot: u32,
}

// The corner on `side` (-1 or 1 each way) of a quad that holds the splat, from the region's corner.
fn corner_of(record: Record, side: vec2f) -> vec2f {
    let region = vec2f(batch.region);
    let box = bounds(record) - batch.corner.xyxy;
    if LENS == EQUIRECTANGULAR || any(box.zw - box.xy > 4.0 * max(region, vec2(1024.0))) {
        return clamp(select(box.xy, box.zw, side > vec2(0.0)) + side / 8.0, vec2(0.0), region);
    }
    // The parallelogram that hugs the ellipse, with a margin for the rasterizer's fixed-point grid.
    let y = side.y * (radius(record) / record.shape.z + 1.0 / 64.0);
    let margin = (record.shape.x + abs(record.shape.y)) / 64.0;
    let x = (side.x * (radius(record) + margin) - record.shape.y * y) / record.shape.x;
    return record.centre - batch.corner + vec2(x, y);
}

@vertex
fn place_corner(@builtin(vertex_index) vertex: u32) -> Corner {
    look_from(0u);
    let slot = order[slabs[0].visible - 1u - vertex / 6u];
    let record = load_record(slot);
    let corner = vertex % 3u + vertex / 3u % 2u;
    let pixel = corner_of(record, vec2f(vec2(corner % 2u, corner / 2u)) * 2.0 - 1.0);
    let clip = (pixel / vec2f(batch.canvas) * 2.0 - 1.0) * vec2(1.0, -1.0);
    var added = own_values(record, layer);
    if is_stored(layer) {
        added = values[slot * STORED_LAYERS + stored_index(layer)].xyz;
    }
    let shape = vec4(record.shape, record.log2_opacity);
    return Corner(vec4(clip, 0.0, 1.0), shape, vec3(record.centre, record.depth), added, slot);
}

// The fragment is the first pixel of a run, and the compiler drops the other three.
@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    look_from(0u);
    var record: Record;
    if RAYS {
        record = load_record(corner.slot);
    }
    record.shape = corner.shape_and_opacity.xyz;
    record.log2_opacity = corner.shape_and_opacity.w;
    record.centre = corner.centre_and_depth.xy;
    record.depth = corner.centre_and_depth.z;
    let pixel = vec2u(corner.position.xy);
    let limit = holdouts_at(pixel, 0u)[pixel.x % 4u];
    return held_out(kernel_alphas(record, run_at(pixel)), record, vec4(limit)).x * vec4(corner.added, 1.0);
}

@compute @workgroup_size(32, 8)
fn copy_to_canvas(@builtin(global_invocation_id) id: vec3u) {
    canvas[canvas_index(0u, layer, id.xy)] = textureLoad(drawn, id.xy, 0);
}
