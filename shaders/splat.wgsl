// A projected splat, and the one alpha function.

struct Record {
    // With d the offset from the centre in pixels, log2(alpha) falls by (x d.x + y d.y)^2 + (z d.y)^2.
    // This is a Cholesky factor of the inverse covariance. Unlike the inverse itself, it stays accurate
    // for needles thousands of pixels long.
    shape: vec3f,
    log2_opacity: f32,
    centre: vec2f,
    layers: array<vec2u, LAYERS>,  // each is three float16 channels, or one float32 depth
}

fn is_depth(layer: u32) -> bool {
    return DEPTH && layer == LAYERS - 1u;
}

fn pack_channels(channels: vec3f) -> vec2u {
    let finite = clamp(channels, vec3(-65504.0), vec3(65504.0));
    return vec2(pack2x16float(finite.xy), pack2x16float(vec2(finite.z, 0.0)));
}

fn unpack_channels(bits: vec2u, layer: u32) -> vec3f {
    if is_depth(layer) {
        return vec3(bitcast<f32>(bits.x), 0.0, 0.0);
    }
    return vec3(unpack2x16float(bits.x), unpack2x16float(bits.y).x);
}

// How far below a panorama's horizon a point is.
fn latitude_of(point: vec2f, view: u32) -> f32 {
    return (point.y - views[view].principal.y) / views[view].focal.y;
}

// A panorama's column `x`, moved by whole turns to be as near as it can to column `goal`.
fn nearest_turn(x: f32, goal: f32, view: u32) -> f32 {
    let turn = 2.0 * PI * views[view].focal.x;
    return x - turn * round((x - goal) / turn);
}

// A panorama's splats lie on planes that touch the sphere at their centres, so it has no edge and no
// poles. This is where a pixel's ray meets that plane, along east and south.
fn tangent_offset(centre: vec2f, pixel: vec2f, view: u32) -> vec2f {
    let turn = (pixel - centre) / views[view].focal;
    let latitude = latitude_of(centre, view);
    let ring = cos(latitude_of(pixel, view));
    let half_chord = sin(turn.x / 2.0);
    let sag = 2.0 * ring * half_chord * half_chord;
    let outward = cos(turn.y) - sag * cos(latitude);
    let along = vec2(ring * sin(turn.x), sin(turn.y) + sag * sin(latitude));
    return select(vec2(1e15), views[view].focal * along / outward, outward > 0.0);
}

fn alpha_at(splat: Record, pixel: vec2f, view: u32) -> f32 {
    var offset = pixel - splat.centre;
    if LENS == EQUIRECTANGULAR {
        offset = tangent_offset(splat.centre, pixel, view);
    }
    let across = fma(splat.shape.x, offset.x, splat.shape.y * offset.y);
    let down = splat.shape.z * offset.y;
    let log2_alpha = fma(-across, across, fma(-down, down, splat.log2_opacity));
    return select(0.0, min(exp2(log2_alpha), MAX_ALPHA), log2_alpha >= LOG2_MIN_ALPHA);
}

// How far alpha reaches, in the units of `shape`. The margin keeps rounding from cutting a splat.
fn radius(splat: Record) -> f32 {
    return sqrt(splat.log2_opacity - LOG2_MIN_ALPHA + 0.01);
}

// Half the size, in pixels, of a rectangle about the centre that holds all of a splat.
fn reach(splat: Record, view: u32) -> vec2f {
    let slant = splat.shape.y / splat.shape.z;
    let flat = radius(splat) * vec2(sqrt(1.0 + slant * slant) / splat.shape.x, 1.0 / splat.shape.z);
    if LENS != EQUIRECTANGULAR {
        return flat;
    }
    // The corners of the flat rectangle bound the longitude, and a cone around them the latitude.
    let tangent = flat / views[view].focal;
    let latitude = abs(latitude_of(splat.centre, view));
    let from_axis = cos(latitude) - tangent.y * sin(latitude);
    let longitude = select(PI, atan(tangent.x / from_axis), from_axis > 0.0);
    return views[view].focal * vec2(longitude, atan(length(tangent))) + 0.5;
}

// The rectangle (left, top, right, bottom) that holds a splat. One that wraps round takes the whole width.
fn bounds(splat: Record, view: u32) -> vec4f {
    let half = reach(splat, view);
    let box = vec4(splat.centre - half, splat.centre + half);
    let around = PI * views[view].focal.x;
    if LENS == EQUIRECTANGULAR && abs(splat.centre.x - batch.image.x / 2.0) + half.x > around {
        return vec4(0.0, box.y, batch.image.x, box.w);
    }
    return box;
}
