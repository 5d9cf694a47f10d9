// From a pixel's blended state to its displayed colour, and to the bytes of a frame.

#include decoder

@group(0) @binding(11) var<storage, read_write> output: array<u32>;

const COMPONENTS = 3u + u32(TRANSPARENT);

fn linear_from_srgb(c: vec3f) -> vec3f {
    return select(pow((c + 0.055) / 1.055, vec3(2.4)), c / 12.92, c <= vec3(0.04045));
}

fn srgb_from_linear(c: vec3f) -> vec3f {
    return select(1.055 * pow(max(c, vec3(1e-10)), vec3(1.0 / 2.4)) - 0.055, c * 12.92, c <= vec3(0.0031308));
}

// The colour as it is displayed, with straight alpha. A decoder's colour is not premultiplied.
fn displayed(blended: vec3f, transmittance: f32) -> vec4f {
    let alpha = select(1.0, 1.0 - transmittance, TRANSPARENT);
    let colour = select(blended, blended / max(alpha, 1e-10), TRANSPARENT && DECODER == NO_DECODER);
    if LINEAR {
        let light = fma(vec3(transmittance), linear_from_srgb(batch.background), colour);
        return vec4(srgb_from_linear(saturate(light)), alpha);
    }
    return vec4(saturate(fma(vec3(transmittance), batch.background, colour)), alpha);
}

fn write_four(place: u32, components: vec4f) {
    if COMPONENT_BYTES == 1u {
        output[place] = pack4x8unorm(components);
    } else if COMPONENT_BYTES == 2u {
        output[2u * place] = pack2x16unorm(components.xy);
        output[2u * place + 1u] = pack2x16unorm(components.zw);
    } else {
        for (var index = 0u; index < 4u; index++) {
            output[4u * place + index] = bitcast<u32>(components[index]);
        }
    }
}

// A run of four pixels is whole words, with or without alpha.
fn write_run(frame: u32, pixel: vec2u, a: vec4f, b: vec4f, c: vec4f, d: vec4f) {
    let place = pixel_index(frame, pixel) / 4u * COMPONENTS;
    write_four(place, select(vec4(a.rgb, b.r), a, TRANSPARENT));
    write_four(place + 1u, select(vec4(b.gb, c.rg), b, TRANSPARENT));
    write_four(place + 2u, select(vec4(c.b, d.rgb), c, TRANSPARENT));
    if TRANSPARENT {
        write_four(place + 3u, d);
    }
}

fn write_states(view: u32, pixel: vec2u, states: mat4x4f) {
    write_run(
        view,
        pixel,
        displayed(states[0].rgb, states[0].a),
        displayed(states[1].rgb, states[1].a),
        displayed(states[2].rgb, states[2].a),
        displayed(states[3].rgb, states[3].a),
    );
}
