// From the canvas to finished pixels: the background, the average of a frame's samples, and the encoding.

#include decoder

@group(0) @binding(2) var<uniform> finish: Finish;
@group(0) @binding(3) var<storage> canvas: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> light_sums: array<vec4f>;  // linear and premultiplied
@group(0) @binding(5) var<storage, read_write> depth_sums: array<vec2f>;
@group(0) @binding(6) var<storage, read_write> output: array<u32>;

const CHANNELS = 3u + u32(TRANSPARENT);
const LUMA = vec3(0.2126, 0.7152, 0.0722);  // BT.709

fn linear_from_srgb(c: vec3f) -> vec3f {
    return select(pow((c + 0.055) / 1.055, vec3(2.4)), c / 12.92, c <= vec3(0.04045));
}

fn srgb_from_linear(c: vec3f) -> vec3f {
    return select(1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, c * 12.92, c <= vec3(0.0031308));
}

// One view's colour as it is displayed, with straight alpha.
fn sampled_colour(view: u32, pixel: vec2u) -> vec4f {
    let state = canvas[canvas_index(view, 0u, pixel)];
    let alpha = select(1.0, 1.0 - state.a, TRANSPARENT);
    var colour = state.rgb / max(alpha, 1e-10);
    if DECODER != NO_DECODER {
        let steady = canvas[canvas_index(view, 1u, pixel)].rgb;
        let timed = canvas[canvas_index(view, 2u, pixel)].rgb;
        colour = decoded(state.rgb, steady, timed, batch.corner + vec2f(pixel) + 0.5, view);
    }
    return vec4(saturate(colour + state.a * finish.background), alpha);
}

// One view's weighted sum of depths, and the sum of the weights.
fn sampled_depth(view: u32, pixel: vec2u) -> vec2f {
    let state = canvas[canvas_index(view, batch.layers - 1u, pixel)];
    return vec2(state.x, 1.0 - state.a);
}

// Adds the batch's views to the frame's sums, one by one, so that the size of a batch changes nothing.
@compute @workgroup_size(32, 8)
fn accumulate(@builtin(global_invocation_id) id: vec3u) {
    let index = canvas_index(0u, 0u, id.xy);
    var light = vec4(0.0);
    var depth = vec2(0.0);
    if finish.samples > 0u {
        light = light_sums[index];
        if DEPTH {
            depth = depth_sums[index];
        }
    }
    for (var view = 0u; view < batch.views; view++) {
        let colour = sampled_colour(view, id.xy);
        light += colour.a * vec4(linear_from_srgb(colour.rgb), 1.0);
        if DEPTH {
            depth += sampled_depth(view, id.xy);
        }
    }
    light_sums[index] = light;
    if DEPTH {
        depth_sums[index] = depth;
    }
}

fn colour_at(frame: u32, pixel: vec2u) -> vec4f {
    if !AVERAGED {
        return sampled_colour(frame, pixel);
    }
    let light = light_sums[canvas_index(0u, 0u, pixel)];
    return saturate(vec4(srgb_from_linear(light.rgb / max(light.a, 1e-10)), light.a / f32(finish.samples)));
}

// A pixel's place in an output of one element a pixel. Outputs are padded as the canvas is.
fn output_index(frame: u32, pixel: vec2u) -> u32 {
    return (frame * batch.canvas.y + pixel.y) * batch.canvas.x + pixel.x;
}

fn write_four(place: u32, values: vec4f) {
    if SAMPLE_BYTES == 1u {
        output[place] = pack4x8unorm(values);
    } else if SAMPLE_BYTES == 2u {
        output[2u * place] = pack2x16unorm(values.xy);
        output[2u * place + 1u] = pack2x16unorm(values.zw);
    } else {
        for (var index = 0u; index < 4u; index++) {
            output[4u * place + index] = bitcast<u32>(values[index]);
        }
    }
}

// Each lane writes four pixels, which are whole words with or without alpha.
@compute @workgroup_size(8, 32)
fn write_rgb(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2(id.x * 4u, id.y);
    let a = colour_at(id.z, pixel);
    let b = colour_at(id.z, pixel + vec2(1u, 0u));
    let c = colour_at(id.z, pixel + vec2(2u, 0u));
    let d = colour_at(id.z, pixel + vec2(3u, 0u));
    let place = output_index(id.z, pixel) / 4u * CHANNELS;
    write_four(place, select(vec4(a.rgb, b.r), a, TRANSPARENT));
    write_four(place + 1u, select(vec4(b.gb, c.rg), b, TRANSPARENT));
    write_four(place + 2u, select(vec4(c.b, d.rgb), c, TRANSPARENT));
    if TRANSPARENT {
        write_four(place + 3u, d);
    }
}

// Four pixels of a row, as columns.
fn run_at(frame: u32, pixel: vec2u) -> mat4x3f {
    return mat4x3(
        colour_at(frame, pixel).rgb,
        colour_at(frame, pixel + vec2(1u, 0u)).rgb,
        colour_at(frame, pixel + vec2(2u, 0u)).rgb,
        colour_at(frame, pixel + vec2(3u, 0u)).rgb,
    );
}

// Writes the luma of a block 4 wide and 2 high, and returns the mean colours of its two squares.
fn write_luma(frame: u32, pixel: vec2u, plane: u32) -> mat2x3f {
    let upper = run_at(frame, pixel);
    let lower = run_at(frame, pixel + vec2(0u, 1u));
    let place = plane + output_index(0u, pixel) / 4u;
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

@compute @workgroup_size(32, 8)
fn write_depth(@builtin(global_invocation_id) id: vec3u) {
    var sums = sampled_depth(id.z, id.xy);
    if AVERAGED {
        sums = depth_sums[canvas_index(0u, 0u, id.xy)];
    }
    output[output_index(id.z, id.xy)] = bitcast<u32>(sums.x / max(sums.y, 1e-10));
}
