// A projected splat, as every kernel leaves it, and the pixels that it can reach.

struct Record {
    // The footprint, an ellipse. With d the offset from the centre in pixels, the splat draws nothing
    // where (x d.x + y d.y)^2 + (z d.y)^2 exceeds its squared `radius`. This is a Cholesky factor of an
    // inverse covariance. Unlike the inverse itself, it stays accurate for needles thousands of pixels long.
    shape: vec3f,
    log2_opacity: f32,
    centre: vec2f,
    colour: vec2u,  // three float16
    depth: f32,
    detail: mat3x4f,  // the kernel's own; stored only where it works with RAYS
}

// Four pixels of a row, a vector component each.
struct Run {
    first: vec2f,  // the centre of the leftmost
    rays: mat3x4f,  // the columns are x, y and z; see `ray_through`
}

// In memory a record is two vectors, and then its detail. Opacity takes the 16 bits after the colour.
const RECORD_VECTORS = select(2u, 5u, RAYS);
const OPACITY_STEP = -1.0 / 8192.0;
const EVERYWHERE = vec3(1e-7, 0.0, 1e-7);  // the shape of a splat that may reach any pixel

fn packed_head(record: Record) -> vec4u {
    return bitcast<vec4u>(vec4(record.shape, record.depth));
}

fn packed_tail(record: Record) -> vec4u {
    let opacity = u32(round(record.log2_opacity / OPACITY_STEP));
    return vec4(bitcast<vec2u>(record.centre), record.colour.x, record.colour.y | (opacity << 16u));
}

fn unpacked(head: vec4u, tail: vec4u, detail: mat3x4f) -> Record {
    let shape = bitcast<vec4f>(head);
    let log2_opacity = f32(tail.w >> 16u) * OPACITY_STEP;
    return Record(shape.xyz, log2_opacity, bitcast<vec2f>(tail.xy), tail.zw, shape.w, detail);
}

fn pack_colour(colour: vec3f) -> vec2u {
    let finite = clamp(colour, vec3(-65504.0), vec3(65504.0));
    return vec2(pack2x16float(finite.xy), pack2x16float(vec2(finite.z, 0.0)));
}

fn colour_of(record: Record) -> vec3f {
    return vec3(unpack2x16float(record.colour.x), unpack2x16float(record.colour.y).x);
}

// The trainers' cap and cut, which all kernels share.
fn alphas_from_log2(log2_alphas: vec4f) -> vec4f {
    return select(vec4(0.0), min(exp2(log2_alphas), vec4(MAX_ALPHA)), log2_alphas >= vec4(LOG2_MIN_ALPHA));
}

fn log2_of(opacity: f32) -> f32 {
    return log2(clamp(opacity, 1e-30, 1.0));
}

// How far alpha reaches, in the units of `shape`. The margin keeps rounding from cutting a splat.
fn radius(record: Record) -> f32 {
    return sqrt(max(record.log2_opacity - LOG2_MIN_ALPHA, 0.0) + 0.01);
}

// A panorama's column `x`, moved by whole turns to be as near as it can to column `goal`.
fn nearest_turn(x: f32, goal: f32) -> f32 {
    let turn = 2.0 * PI * camera.focal.x;
    return x - turn * round((x - goal) / turn);
}

// Half the size, in pixels, of the rectangle about the footprint.
fn flat_reach(record: Record) -> vec2f {
    let slant = record.shape.y / record.shape.z;
    return radius(record) * vec2(sqrt(1.0 + slant * slant) / record.shape.x, 1.0 / record.shape.z);
}

fn latitude_of(record: Record) -> f32 {
    return abs(record.centre.y - camera.principal.y) / camera.focal.y;
}

// The same for the rectangle of the image that holds all of a splat.
fn reach(record: Record) -> vec2f {
    let flat = flat_reach(record);
    if LENS != EQUIRECTANGULAR {
        return flat;
    }
    // A panorama's footprints lie on planes that touch the sphere at their centres. The flat rectangle's
    // corners on the pole's side bound the longitude. The other two may sag furthest toward the equator.
    let tangent = flat / camera.focal;
    let latitude = latitude_of(record);
    let from_axis = cos(latitude) + vec2(-tangent.y, tangent.y) * sin(latitude);
    let longitude = select(PI, atan(tangent.x / from_axis.x), from_axis.x > 0.0);
    let height = sin(latitude) - tangent.y * cos(latitude);
    let sag = latitude - atan(height / length(vec2(tangent.x, from_axis.y)));
    let rise = select(max(sag, atan(tangent.y)), PI, record.shape.z <= EVERYWHERE.z);
    return camera.focal * vec2(longitude, rise) + 0.05;
}

// The rectangle (left, top, right, bottom) that holds a splat. One that wraps round takes the whole width.
fn bounds(record: Record) -> vec4f {
    let half = reach(record);
    let box = vec4(record.centre - half, record.centre + half);
    let around = PI * camera.focal.x;
    if LENS == EQUIRECTANGULAR && abs(record.centre.x - batch.image.x / 2.0) + half.x > around {
        return vec4(0.0, box.y, batch.image.x, box.w);
    }
    return box;
}
