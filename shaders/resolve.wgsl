// From the canvas to finished frames: the average of a frame's samples, and each channel's reduction.

#include finish
#include layers

@group(0) @binding(2) var<storage> canvas: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> light_sums: array<vec4f>;  // linear and premultiplied
@group(0) @binding(5) var<storage, read_write> layer_sums: array<vec4f>;  // three values and the coverage
@group(0) @binding(6) var<uniform> channel: Span;  // its first layer, and how many values it has
@group(0) @binding(7) var<uniform> columns: array<vec4u, MAX_LAYERS>;

const LUMA = vec3(0.2126, 0.7152, 0.0722);  // BT.709

fn sampled_colour(view: u32, pixel: vec2u) -> vec4f {
    let state = canvas[canvas_index(view, 0u, pixel)];
    if DECODER == NO_DECODER {
        return displayed(state.rgb, state.a);
    }
    look_from(view);
    let steady = canvas[canvas_index(view, 1u, pixel)].rgb;
    let timed = canvas[canvas_index(view, 2u, pixel)].rgb;
    return displayed(decoded(state.rgb, steady, timed, batch.corner + vec2f(pixel) + 0.5), state.a);
}

fn sampled_layer(view: u32, layer: u32, pixel: vec2u) -> vec4f {
    let state = canvas[canvas_index(view, layer, pixel)];
    return vec4(state.xyz, 1.0 - state.a);
}

// Adds the batch's views to the frame's sums, one by one, so that the size of a batch changes nothing.
@compute @workgroup_size(32, 8)
fn accumulate(@builtin(global_invocation_id) id: vec3u) {
    let continues = views[0].sample > 0u;
    if source_of(0u) == COLOUR {
        let at = pixel_index(0u, id.xy);
        var light = select(vec4(0.0), light_sums[at], continues);
        for (var view = 0u; view < batch.views; view++) {
            let colour = sampled_colour(view_of(view), id.xy);
            light += colour.a * vec4(linear_from_srgb(colour.rgb), 1.0);
        }
        light_sums[at] = light;
    }
    for (var layer = 0u; HAS_CHANNELS && layer < LAYERS; layer++) {
        let at = canvas_index(0u, layer, id.xy);
        var sum = select(vec4(0.0), layer_sums[at], continues);
        for (var view = 0u; view < batch.views; view++) {
            // A mean of median depths would lie in mid-air at an edge, so the middle sample's stands alone.
            if source_of(layer) != MEDIAN_DEPTH || views[view].sample == batch.samples / 2u {
                sum += sampled_layer(view, layer, id.xy);
            }
        }
        layer_sums[at] = sum;
    }
}

fn colour_at(frame: u32, pixel: vec2u) -> vec4f {
    if !AVERAGED {
        return sampled_colour(view_of(frame), pixel);
    }
    let light = light_sums[pixel_index(0u, pixel)];
    return saturate(vec4(srgb_from_linear(light.rgb / max(light.a, 1e-10)), light.a / f32(batch.samples)));
}

fn layer_at(frame: u32, layer: u32, pixel: vec2u) -> vec4f {
    if !AVERAGED {
        return sampled_layer(frame, layer, pixel);
    }
    let count = select(f32(batch.samples), 1.0, source_of(layer) == MEDIAN_DEPTH);
    return layer_sums[canvas_index(0u, layer, pixel)] / count;
}

@compute @workgroup_size(8, 32)
fn write_rgb(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2(4u * id.x, id.y);
    write_run(
        id.z,
        pixel,
        colour_at(id.z, pixel),
        colour_at(id.z, pixel + vec2(1u, 0u)),
        colour_at(id.z, pixel + vec2(2u, 0u)),
        colour_at(id.z, pixel + vec2(3u, 0u)),
    );
}

// Four pixels of a row, as columns.
fn colours_at(frame: u32, pixel: vec2u) -> mat4x3f {
    return mat4x3(
        colour_at(frame, pixel).rgb,
        colour_at(frame, pixel + vec2(1u, 0u)).rgb,
        colour_at(frame, pixel + vec2(2u, 0u)).rgb,
        colour_at(frame, pixel + vec2(3u, 0u)).rgb,
    );
}

// Writes the luma of a block 4 wide and 2 high, and returns the mean colours of its two squares.
fn write_luma(frame: u32, pixel: vec2u, plane: u32) -> mat2x3f {
    let upper = colours_at(frame, pixel);
    let lower = colours_at(frame, pixel + vec2(0u, 1u));
    let place = plane + pixel_index(0u, pixel) / 4u;
    output[place] = pack4x8unorm((16.0 + 219.0 * (LUMA * upper)) / 255.0);
    output[place + batch.canvas.x / 4u] = pack4x8unorm((16.0 + 219.0 * (LUMA * lower)) / 255.0);
    let both = upper + lower;
    return mat2x3(both[0] + both[1], both[2] + both[3]) * 0.25;
}

// Each lane writes 8 by 2 pixels of limited-range BT.709, which is one word of each chroma plane.
@compute @workgroup_size(4, 16)
fn write_yuv420(@builtin(global_invocation_id) id: vec3u) {
    let pixel = id.xy * vec2(8u, 2u);
    let luma_words = batch.canvas.x * batch.canvas.y / 4u;
    let plane = id.z * (luma_words + luma_words / 2u);
    let left = write_luma(id.z, pixel, plane);
    let right = write_luma(id.z, pixel + vec2(4u, 0u), plane);
    let squares = mat4x3(left[0], left[1], right[0], right[1]);
    let blue = (vec3(0.0, 0.0, 1.0) - LUMA) / (1.0 - LUMA.b) * squares;
    let red = (vec3(1.0, 0.0, 0.0) - LUMA) / (1.0 - LUMA.r) * squares;
    let place = plane + luma_words + id.y * batch.canvas.x / 8u + id.x;
    output[place] = pack4x8unorm((128.0 + 112.0 * blue) / 255.0);
    output[place + luma_words / 4u] = pack4x8unorm((128.0 + 112.0 * red) / 255.0);
}

// The greatest weight among the channel's labels, and whose it is.
fn heaviest(frame: u32, pixel: vec2u) -> vec2u {
    var weight = 0.0;
    var label = 0u;
    for (var index = 0u; index < channel.count; index++) {
        let layer = channel.first + index / 3u;
        let other = layer_at(frame, layer, pixel)[index % 3u];
        label = select(label, columns[layer][index % 3u], other > weight);
        weight = max(weight, other);
    }
    return vec2(bitcast<u32>(weight), label);
}

// Value `index` of a channel, as the bits that the frame takes.
fn reduced(frame: u32, pixel: vec2u, index: u32) -> u32 {
    if REDUCTION == HEAVIEST {
        return heaviest(frame, pixel)[index];
    }
    let sums = layer_at(frame, channel.first + index / 3u, pixel);
    switch REDUCTION {
        case MEAN: { return bitcast<u32>(sums[index % 3u] / max(sums.a, 1e-10)); }
        case DIRECTION: { return bitcast<u32>(sums[index] / max(length(sums.xyz), 1e-10)); }
        case COVERAGE: { return bitcast<u32>(sums.a); }
        default: { return bitcast<u32>(sums[index % 3u]); }
    }
}

@compute @workgroup_size(32, 8)
fn write_channel(@builtin(global_invocation_id) id: vec3u) {
    let count = select(channel.count, 2u, REDUCTION == HEAVIEST);
    for (var index = 0u; index < count; index++) {
        output[pixel_index(id.z, id.xy) * count + index] = reduced(id.z, id.xy, index);
    }
}
