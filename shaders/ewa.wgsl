// A Gaussian's image under a lens that is taken as linear across it (Zwicker et al., EWA Splatting).

#include lenses
#include record

const MIN_COMPENSATION = 0.000025;  // the trainers' floor on the ratio of areas

// A splat in camera space.
struct Gaussian {
    position: vec3f,
    axes: mat3x3f,  // each one standard deviation long
    opacity: f32,
    low_pass: f32,
}

struct Ellipse {
    centre: vec2f,
    shape: vec3f,  // as in a record, such that log2(alpha) falls by the sum of the two squares
    compensation: f32,  // the factor on opacity that makes up for the area which the low-pass adds
}

// The covariance is `spread` times its transpose, plus the low-pass. Its determinant comes from a cross
// product, as a difference of products would cancel.
fn ewa_ellipse(gaussian: Gaussian) -> Ellipse {
    let image = through_lens(gaussian.position);
    let spread = transpose(image.jacobian * gaussian.axes);
    let across = camera.focal.x * spread[0];
    let down = camera.focal.y * spread[1];
    let inverse_height = inverseSqrt(dot(down, down) + gaussian.low_pass);
    let unit_down = down * inverse_height;
    let normal = cross(across, unit_down);
    let sharp = dot(normal, normal);
    let blurred = sharp + gaussian.low_pass * (dot(across, across) * inverse_height * inverse_height + 1.0);
    let inverse_width = inverseSqrt(blurred);
    let slant = dot(across, unit_down) * inverse_height;
    return Ellipse(
        pixel_of(image.point),
        sqrt(LOG2_E / 2.0) * vec3(inverse_width, -slant * inverse_width, inverse_height),
        sqrt(max(sharp / blurred, MIN_COMPENSATION)),
    );
}

fn pixel_of(point: vec2f) -> vec2f {
    var pixel = camera.focal * point + camera.principal;
    if LENS == EQUIRECTANGULAR {
        pixel.x = nearest_turn(pixel.x, batch.image.x / 2.0);
    }
    return pixel;
}
