// From a point in camera space (right, down, forward) to a pixel, and back.

const MAX_FISHEYE_ANGLE = 3.0;  // straight behind, one point spreads into a whole circle
const NEWTON_STEPS = 8u;

struct Projected {
    point: vec2f,  // from the principal point, before the focal length is applied
    jacobian: mat3x2f,
}

fn surrounds() -> bool {
    return LENS == FISHEYE || LENS == EQUIRECTANGULAR;
}

// What orders splats and meets the near plane.
fn depth_of(p: vec3f) -> f32 {
    return select(p.z, sqrt(fma(p.x, p.x, fma(p.y, p.y, p.z * p.z))), surrounds());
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
fn distortion(slope: vec2f) -> mat3x2f {
    let s = dot(slope, slope);
    let above = polynomial(camera.radial, s);
    let below = polynomial(camera.more_radial, s);
    let gain = above.x / below.x;
    let growth = 2.0 * slope * (above.y - gain * below.y) / below.x;
    let p = camera.tangential.yx;
    let stretch = gain + 2.0 * dot(p, slope);
    return mat3x2(
        vec2(stretch, 0.0) + slope * (growth.x + 2.0 * p.x) + 2.0 * p * slope.x,
        vec2(0.0, stretch) + slope * (growth.y + 2.0 * p.y) + 2.0 * p * slope.y,
        stretch * slope + p * s,
    );
}

// The polynomial folds back far outside the image, so from there on it continues in a straight line.
fn continued_distortion(slope: vec2f) -> mat3x2f {
    let held = slope * min(1.0, camera.distortion_limit / max(length(slope), 1e-20));
    let bent = distortion(held);
    return mat3x2(bent[0], bent[1], bent * vec3(slope - held, 1.0));
}

// Far off the axis the Jacobian would smear a splat across the view, so it is taken near the image's edge.
fn perspective(p: vec3f) -> Projected {
    let slope = p.xy / p.z;
    let low = camera.jacobian_bounds.xy;
    let high = camera.jacobian_bounds.zw;
    if !DISTORTED {
        return Projected(slope, slope_jacobian(clamp(slope, low, high), p.z));
    }
    let point = continued_distortion(slope)[2];
    let bounded = clamp(point, low, high);
    let held = slope * select(bounded / point, vec2(1.0), (bounded == point) | (point == vec2(0.0)));
    let local = continued_distortion(held);
    return Projected(point, mat2x2(local[0], local[1]) * slope_jacobian(held, p.z));
}

fn slope_jacobian(slope: vec2f, z: f32) -> mat3x2f {
    return mat3x2(vec2(1.0, 0.0), vec2(0.0, 1.0), -slope) * (1.0 / z);
}

// A fisheye's radius at `angle` from its axis, and that radius's derivative.
fn bent_angle(angle: f32) -> vec2f {
    let held = min(angle, camera.distortion_limit);
    let s = held * held;
    let last = camera.more_radial.xy * s * s * s * s;  // k5 and k6
    let more = vec2(s * (last.x + s * last.y), 5.0 * last.x + 6.0 * s * last.y);
    let gain = polynomial(camera.radial, s) + more;
    let rate = gain.x + 2.0 * s * gain.y;
    return vec2(held * gain.x + (angle - held) * max(rate, 1.0), select(rate, max(rate, 1.0), angle > held));
}

// A fisheye's tangential and thin-prism terms, which follow its radial ones, as the columns of their
// Jacobian and then their value. They too continue in a straight line.
fn decentred(point: vec2f) -> mat3x2f {
    let held = point * min(1.0, bent_angle(camera.distortion_limit).x / max(length(point), 1e-20));
    let s = dot(held, held);
    let p = camera.tangential.yx;
    let stretch = 1.0 + 2.0 * dot(p, held);
    let shift = p + camera.prism.xz + s * camera.prism.yw;
    let growth = 2.0 * (shift + s * camera.prism.yw);
    let across = vec2(stretch, 0.0) + 2.0 * p.x * held + growth * held.x;
    let down = vec2(0.0, stretch) + 2.0 * p.y * held + growth * held.y;
    return mat3x2(across, down, stretch * held + s * shift + mat2x2(across, down) * (point - held));
}

fn fisheye(p: vec3f) -> Projected {
    let image = radial_fisheye(p);
    if !DISTORTED {
        return image;
    }
    let moved = decentred(image.point);
    return Projected(moved[2], mat2x2(moved[0], moved[1]) * image.jacobian);
}

fn radial_fisheye(p: vec3f) -> Projected {
    let off_axis = length(p.xy);
    if off_axis < 1e-6 * p.z {
        return Projected(p.xy / p.z, slope_jacobian(p.xy / p.z, p.z));
    }
    let angle = atan2(off_axis, p.z);
    let bent = bent_angle(angle);
    let outward = p.xy / off_axis;
    let around = vec2(-outward.y, outward.x);
    let opening = vec3(outward * p.z, -off_axis) * bent.y / dot(p, p);
    let turning = vec3(around, 0.0) * bent.x / off_axis;
    return Projected(outward * bent.x, mat2x2(outward, around) * transpose(mat2x3(opening, turning)));
}

// East and south on the sphere at `p`.
fn tangents(p: vec3f) -> mat2x3f {
    let level = length(p.xz);
    let east = select(vec3(1.0, 0.0, 0.0), vec3(p.z, 0.0, -p.x) / level, level > 0.0);
    return mat2x3(east, cross(normalize(p), east));
}

// The Jacobian is onto the plane that touches the sphere, not onto the image.
fn equirectangular(p: vec3f) -> Projected {
    let level = length(p.xz);
    let point = vec2(select(0.0, atan2(p.x, p.z), level > 0.0), atan2(p.y, level));
    return Projected(point, transpose(tangents(p)) * (1.0 / length(p)));
}

fn through_lens(p: vec3f) -> Projected {
    switch LENS {
        case ORTHOGRAPHIC: { return Projected(p.xy, slope_jacobian(vec2(0.0), 1.0)); }
        case FISHEYE: { return fisheye(p); }
        case EQUIRECTANGULAR: { return equirectangular(p); }
        default: { return perspective(p); }
    }
}

// Where `p` seems to be from a point off the centre of the aperture. Points at the focus stay put.
fn defocused(p: vec3f) -> vec3f {
    let shift = camera.lens_offset * (depth_of(p) * camera.inverse_focus - 1.0);
    if surrounds() {
        return p + tangents(p) * shift;
    }
    return p + vec3(shift, 0.0);
}

fn undistorted_slope(point: vec2f) -> vec2f {
    var slope = point;
    for (var step = 0u; DISTORTED && step < NEWTON_STEPS; step++) {
        let bent = continued_distortion(slope);
        let miss = bent[2] - point;
        let local = mat2x2(bent[0], bent[1]);
        let numerators = vec2(determinant(mat2x2(miss, local[1])), determinant(mat2x2(local[0], miss)));
        slope -= numerators / determinant(local);
    }
    return slope;
}

fn recentred(point: vec2f) -> vec2f {
    var centred = point;
    for (var step = 0u; DISTORTED && step < NEWTON_STEPS; step++) {
        centred += point - decentred(centred)[2];
    }
    return centred;
}

fn undistorted_angle(radius: f32) -> f32 {
    var angle = radius;
    for (var step = 0u; DISTORTED && step < NEWTON_STEPS; step++) {
        let bent = bent_angle(angle);
        angle -= (bent.x - radius) / bent.y;
    }
    return angle;
}

// The ray through a pixel, in camera space: a unit vector for a fisheye, and (x, y, 1) for a pinhole.
// An orthographic lens gives the point (x, y) from which its ray runs along z. A panorama's ray ends on the
// unit cylinder, so that a column of pixels shares x and z, and a row shares y.
fn ray_through(pixel: vec2f) -> vec3f {
    let point = (pixel - camera.principal) / camera.focal;
    switch LENS {
        case ORTHOGRAPHIC: { return vec3(point, 1.0); }
        case FISHEYE: {
            let centred = recentred(point);
            let radius = max(length(centred), 1e-10);
            let angle = min(undistorted_angle(radius), PI);
            return vec3(centred / radius * sin(angle), cos(angle));
        }
        case EQUIRECTANGULAR: {
            return vec3(sin(point.x), sin(point.y) / max(cos(point.y), 1e-7), cos(point.x));
        }
        default: { return vec3(undistorted_slope(point), 1.0); }
    }
}
