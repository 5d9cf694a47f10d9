// A Gaussian disc in space, met by each pixel's ray. The ray kernels are built on it.
//
// Three rows turn a ray into h, and the ray meets the disc (h.x, h.y) / h.z standard deviations from its
// centre. A record's detail holds a row in each column's xyz.

#include ewa

const OUTLINE_CORNERS = 8u;
const OUTLINE_SLACK = 1.0824;  // from a circle to the corners of the octagon around it

fn along(row: vec4f, rays: mat3x4f) -> vec4f {
    return fma(row.yyyy, rays[1], fma(row.xxxx, rays[0], row.z * rays[2]));
}

// How far log2(alpha) falls on each ray. `thickness` is 0 for a flat disc; see kernel_3dgut.wgsl.
fn disc_falloff(rows: mat3x4f, thickness: f32, rays: mat3x4f) -> vec4f {
    let u = along(rows[0], rays);
    let v = along(rows[1], rays);
    let facing = along(rows[2], rays);
    let squared = fma(u, u, fma(v, v, vec4(1e-24)));
    let falloff = squared / fma(facing, facing, fma(squared, vec4(thickness), vec4(1e-30)));
    return select(vec4(1e3), falloff, facing > vec4(0.0));
}

// The rows of the disc that has the axes `u` and `v` about `centre`. The last column's w is free.
fn disc_rows(centre: vec3f, u: vec3f, v: vec3f) -> mat3x4f {
    var disc = mat3x3(u, v, centre) * (1.0 / length(centre));
    if LENS == ORTHOGRAPHIC {  // whose rays are given as (x, y, 1), like a pinhole's
        disc = mat3x3(vec3(u.xy, 0.0), vec3(v.xy, 0.0), vec3(centre.xy, 1.0));
    }
    let across = sqrt(LOG2_E / 2.0) * cross(disc[1], disc[2]);
    let down = sqrt(LOG2_E / 2.0) * cross(disc[2], disc[0]);
    let normal = cross(disc[0], disc[1]);
    let facing = select(-normal, normal, dot(normal, disc[2]) > 0.0);
    let largest = max(max(abs(across), abs(down)), abs(normal));
    let scale = 1.0 / max(max(largest.x, largest.y), max(largest.z, 1e-30));
    return mat3x4(vec4(across, 0.0), vec4(down, 0.0), vec4(facing, 0.0)) * scale;
}

// Whether the lens bends the disc's outline so little near `point` that the corners still bound it.
fn keeps_outline(point: vec3f, centre: vec3f) -> bool {
    switch LENS {
        case ORTHOGRAPHIC: { return true; }
        case FISHEYE: { return distance(point, centre) < 0.5 * length(centre) && in_field(point); }
        case EQUIRECTANGULAR: { return dot(point, centre) > 0.01 * dot(centre, centre); }
        default: { return point.z > 0.01 * centre.z; }
    }
}

// Where `point` lands, from where `centre` does, before the focal length is applied.
fn offset_between(point: vec3f, centre: vec3f) -> vec2f {
    if LENS == EQUIRECTANGULAR {
        return point * tangents(centre) / dot(point, normalize(centre));
    }
    return through_lens(point).point - through_lens(centre).point;
}

// A footprint's shape that holds the ellipse with the half-axes `u` and `v` about `centre`, and `margin`
// pixels around it. It is fitted to an octagon about the ellipse, sent through the lens itself.
fn bounding_shape(record: Record, centre: vec3f, u: vec3f, v: vec3f, margin: f32) -> vec3f {
    var corners: array<vec2f, OUTLINE_CORNERS>;
    var moments = vec3(0.0);  // xx, xy and yy
    for (var index = 0u; index < OUTLINE_CORNERS; index++) {
        let angle = 2.0 * PI * f32(index) / f32(OUTLINE_CORNERS);
        let point = centre + OUTLINE_SLACK * (cos(angle) * u + sin(angle) * v);
        if !keeps_outline(point, centre) {
            return EVERYWHERE;
        }
        corners[index] = camera.focal * offset_between(point, centre);
        moments += corners[index].xxy * corners[index].xyy;
    }
    // Some width keeps the determinant of a needle from cancelling.
    moments += vec3(1.0, 0.0, 1.0) * (1e-4 * (moments.x + moments.z) + 0.01);
    let inverse = moments.zyx * vec3(1.0, -2.0, 1.0) / (moments.x * moments.z - moments.y * moments.y);
    var furthest = 0.0;
    for (var index = 0u; index < OUTLINE_CORNERS; index++) {
        furthest = max(furthest, dot(inverse, corners[index].xxy * corners[index].xyy));
    }
    moments *= furthest * select(1.0, 1.1, DISTORTED || LENS == FISHEYE);

    // For any share above 0, this ellipse holds the sum of that one and a circle of radius `margin`.
    let share = clamp(margin * inverseSqrt(moments.x + moments.z + 1e-6), 0.01, 10.0);
    moments = (1.0 + share) * moments + vec3(1.0, 0.0, 1.0) * (1.0 + 1.0 / share) * margin * margin;
    let slant = moments.y / moments.z;
    let inverse_width = inverseSqrt(moments.x - slant * moments.y);
    return radius(record) * vec3(inverse_width, -slant * inverse_width, inverseSqrt(moments.z));
}

// At how many standard deviations a splat's alpha ends.
fn deviations(record: Record) -> f32 {
    return radius(record) / sqrt(LOG2_E / 2.0);
}
