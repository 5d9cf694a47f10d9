// From a point in camera space (right, down, forward) to a pixel, and back.

const JACOBIAN_MARGIN = 0.15;  // of the image, on each side: gsplat's clamp, and Inria's for a centred lens
const MAX_FISHEYE_ANGLE = 3.0;  // straight behind, one point spreads into a whole circle

struct Projected {
    point: vec2f,  // from the principal point, before the focal length is applied
    jacobian: mat3x2f,
}

fn surrounds() -> bool {
    return LENS == FISHEYE || LENS == EQUIRECTANGULAR;
}

// What orders splats and meets the near plane.
fn depth_of(p: vec3f) -> f32 {
    return select(p.z, length(p), surrounds());
}

fn in_field(p: vec3f) -> bool {
    return LENS != FISHEYE || p.z >= cos(MAX_FISHEYE_ANGLE) * length(p);
}

// 1 + k.x s + k.y s^2 + k.z s^3 + k.w s^4, and its derivative.
fn polynomial(k: vec4f, s: f32) -> vec2f {
    return vec2(
        1.0 + s * (k.x + s * (k.y + s * (k.z + s * k.w))),
        k.x + s * (2.0 * k.y + s * (3.0 * k.z + s * 4.0 * k.w)),
    );
}

// OpenCV's model at `slope`, as the columns of its Jacobian and then its value.
fn distortion(slope: vec2f, view: u32) -> mat3x2f {
    let s = dot(slope, slope);
    let above = polynomial(views[view].radial, s);
    let below = polynomial(views[view].radial_divisor, s);
    let gain = above.x / below.x;
    let growth = 2.0 * slope * (above.y - gain * below.y) / below.x;
    let p = views[view].tangential.yx;
    let stretch = gain + 2.0 * dot(p, slope);
    return mat3x2(
        vec2(stretch, 0.0) + slope * (growth.x + 2.0 * p.x) + 2.0 * p * slope.x,
        vec2(0.0, stretch) + slope * (growth.y + 2.0 * p.y) + 2.0 * p * slope.y,
        stretch * slope + p * s,
    );
}

fn perspective(p: vec3f, view: u32) -> Projected {
    let slope = p.xy / p.z;
    if DISTORTED {
        // The polynomial folds back far outside the image, so from there on it continues in a straight line.
        let held = slope * min(1.0, views[view].distortion_limit / max(length(slope), 1e-20));
        let bent = distortion(held, view);
        let local = mat2x2(bent[0], bent[1]);
        return Projected(bent[2] + local * (slope - held), local * slope_jacobian(held, p.z));
    }
    let low = (-JACOBIAN_MARGIN * batch.image - views[view].principal) / views[view].focal;
    let high = ((1.0 + JACOBIAN_MARGIN) * batch.image - views[view].principal) / views[view].focal;
    return Projected(slope, slope_jacobian(clamp(slope, low, high), p.z));
}

fn slope_jacobian(slope: vec2f, z: f32) -> mat3x2f {
    return mat3x2(vec2(1.0, 0.0), vec2(0.0, 1.0), -slope) * (1.0 / z);
}

fn fisheye(p: vec3f, view: u32) -> Projected {
    let off_axis = length(p.xy);
    if off_axis < 1e-6 * p.z {
        return Projected(p.xy / p.z, slope_jacobian(p.xy / p.z, p.z));
    }
    let angle = atan2(off_axis, p.z);
    let held = min(angle, views[view].distortion_limit);
    let gain = polynomial(views[view].radial, held * held);
    let rate = gain.x + 2.0 * held * held * gain.y;
    let bent = held * gain.x + (angle - held) * max(rate, 1.0);
    let outward = p.xy / off_axis;
    let around = vec2(-outward.y, outward.x);
    let opening = vec3(outward * p.z, -off_axis) * rate / dot(p, p);
    let turning = vec3(around, 0.0) * bent / off_axis;
    return Projected(outward * bent, mat2x2(outward, around) * transpose(mat2x3(opening, turning)));
}

// East and south on the sphere at `p`.
fn tangents(p: vec3f) -> mat2x3f {
    let level = length(p.xz);
    let east = select(vec3(1.0, 0.0, 0.0), vec3(p.z, 0.0, -p.x) / level, level > 0.0);
    return mat2x3(east, cross(normalize(p), east));
}

// The Jacobian is onto the plane that touches the sphere, not onto the image: see `tangent_offset`.
fn equirectangular(p: vec3f) -> Projected {
    let level = length(p.xz);
    let point = vec2(select(0.0, atan2(p.x, p.z), level > 0.0), atan2(p.y, level));
    return Projected(point, transpose(tangents(p)) * (1.0 / length(p)));
}

fn through_lens(p: vec3f, view: u32) -> Projected {
    switch LENS {
        case ORTHOGRAPHIC: { return Projected(p.xy, slope_jacobian(vec2(0.0), 1.0)); }
        case FISHEYE: { return fisheye(p, view); }
        case EQUIRECTANGULAR: { return equirectangular(p); }
        default: { return perspective(p, view); }
    }
}

// Where `p` seems to be from a point off the centre of the aperture. Points at the focus stay put.
fn defocused(p: vec3f, view: u32) -> vec3f {
    let shift = views[view].lens_offset * (depth_of(p) * views[view].inverse_focus - 1.0);
    if surrounds() {
        return p + tangents(p) * shift;
    }
    return p + vec3(shift, 0.0);
}

// The unit ray through a pixel, in camera space, without distortion.
fn ray_through(pixel: vec2f, view: u32) -> vec3f {
    let point = (pixel - views[view].principal) / views[view].focal;
    let angle = max(length(point), 1e-20);
    switch LENS {
        case ORTHOGRAPHIC: { return vec3(0.0, 0.0, 1.0); }
        case FISHEYE: { return vec3(point / angle * sin(angle), cos(angle)); }
        case EQUIRECTANGULAR: { return vec3(sin(point.x), tan(point.y), cos(point.x)) * cos(point.y); }
        default: { return normalize(vec3(point, 1.0)); }
    }
}
