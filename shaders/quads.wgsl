// Draw one quad for each splat, back to front, with premultiplied "over" blending in hardware.
// The target's alpha starts at 1 and is only ever multiplied by 1 - alpha: it is the transmittance.

#include splat

@group(0) @binding(2) var<uniform> span: Span;
@group(0) @binding(3) var<uniform> layer: u32;
@group(0) @binding(4) var<storage> order: array<u32>;
@group(0) @binding(5) var<storage> records: array<Record>;
@group(0) @binding(6) var drawn: texture_2d<f32>;
@group(0) @binding(7) var<storage, read_write> canvas: array<vec4f>;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) shape_and_opacity: vec4f,
    @location(1) @interpolate(flat) centre: vec2f,
    @location(2) @interpolate(flat) channels: vec3f,
}

// The corner on `side` (-1 or 1 each way) of a quad that holds the splat, from the region's corner.
fn corner_of(splat: Record, side: vec2f) -> vec2f {
    let region = vec2f(batch.region);
    let box = bounds(splat, 0u) - batch.corner.xyxy;
    if LENS == EQUIRECTANGULAR || any(box.zw - box.xy > 4.0 * max(region, vec2(1024.0))) {
        return clamp(select(box.xy, box.zw, side > vec2(0.0)) + side / 8.0, vec2(0.0), region);
    }
    // The parallelogram that hugs the ellipse, with a margin for the rasterizer's fixed-point grid.
    let y = side.y * (radius(splat) / splat.shape.z + 1.0 / 64.0);
    let margin = (splat.shape.x + abs(splat.shape.y)) / 64.0;
    let x = (side.x * (radius(splat) + margin) - splat.shape.y * y) / splat.shape.x;
    return splat.centre - batch.corner + vec2(x, y);
}

@vertex
fn place_corner(@builtin(vertex_index) vertex: u32) -> Corner {
    var splat = records[order[span.first + span.count - 1u - vertex / 6u]];
    let corner = vertex % 3u + vertex / 3u % 2u;
    let pixel = corner_of(splat, vec2f(vec2(corner % 2u, corner / 2u)) * 2.0 - 1.0);
    let clip = (pixel / vec2f(batch.canvas) * 2.0 - 1.0) * vec2(1.0, -1.0);
    let channels = unpack_channels(splat.layers[layer], layer);
    return Corner(vec4(clip, 0.0, 1.0), vec4(splat.shape, splat.log2_opacity), splat.centre, channels);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    var splat: Record;
    splat.shape = corner.shape_and_opacity.xyz;
    splat.log2_opacity = corner.shape_and_opacity.w;
    splat.centre = corner.centre;
    return alpha_at(splat, batch.corner + corner.position.xy, 0u) * vec4(corner.channels, 1.0);
}

@compute @workgroup_size(32, 8)
fn copy_to_canvas(@builtin(global_invocation_id) id: vec3u) {
    canvas[canvas_index(0u, layer, id.xy)] = textureLoad(drawn, id.xy, 0);
}
