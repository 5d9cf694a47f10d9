// 3DGUT (Wu et al., 2025): a splat's alpha is its peak along the pixel's ray, with no filter.
//
// Scale space so that the splat is a unit ball, with the eye g away. A ray that crosses the ball's middle
// plane r from its centre passes the centre at a squared distance of r^2 / (1 + r^2 / g^2). So the splat
// is that plane's disc, and 1 / g^2 is the disc's `thickness`.

#include discs

const IMAGE_MARGIN = 0.1;
const SIGMA_POINT_SPREAD = 0.17320508;  // in standard deviations

fn lands_near_image(point: vec3f) -> bool {
    let pixel = pixel_of(through_lens(point).point);
    return depth_of(point) > 0.0 && all(abs(pixel / batch.image - 0.5) <= vec2(0.5 + IMAGE_MARGIN));
}

// The trainers drop a splat unless a sigma point of their unscented transform lands in or near the image.
fn has_valid_sigma_point(gaussian: Gaussian) -> bool {
    var valid = lands_near_image(gaussian.position);
    for (var index = 0u; index < 6u && !valid; index++) {
        let spread = select(SIGMA_POINT_SPREAD, -SIGMA_POINT_SPREAD, index >= 3u);
        valid = lands_near_image(gaussian.position + spread * gaussian.axes[index % 3u]);
    }
    return valid;
}

// Two unit vectors square to `normal` and to each other.
fn plane_of(normal: vec3f) -> mat2x3f {
    let about_x = vec3(0.0, -normal.z, normal.y);
    let about_z = vec3(-normal.y, normal.x, 0.0);
    let first = normalize(select(about_x, about_z, abs(normal.z) < 0.7));
    return mat2x3(first, cross(normal, first));
}

fn kernel_record(gaussian: Gaussian) -> Record {
    let p = gaussian.position;
    let ellipse = ewa_ellipse(gaussian);
    var record: Record;
    record.centre = ellipse.centre;
    record.log2_opacity = log2_of(gaussian.opacity);

    // The adjugate stands in for the inverse of the axes, which a flat splat does not have.
    let size = sqrt(dot(gaussian.axes[0], gaussian.axes[0]) + dot(gaussian.axes[1], gaussian.axes[1])
        + dot(gaussian.axes[2], gaussian.axes[2]));
    let axes = gaussian.axes * (1.0 / size);
    let adjugate = mat3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    let sight = select(normalize(p), vec3(0.0, 0.0, 1.0), LENS == ORTHOGRAPHIC) * adjugate;
    let disc = gaussian.axes * plane_of(normalize(sight));
    let inverse_g = dot(axes[0], adjugate[0]) / length(sight) * size / length(p);
    let thickness = select(inverse_g * inverse_g, 0.0, LENS == ORTHOGRAPHIC);

    // An eye within the splat sees it in every direction.
    let extent = deviations(record);
    let outline = disc * extent * inverseSqrt(max(1.0 - extent * extent * thickness, 1e-12));
    record.shape = bounding_shape(record, p, outline[0], outline[1], 0.02);
    record.detail = disc_rows(p, disc[0], disc[1]);
    record.detail[2].w = thickness / (LOG2_E / 2.0);

    // gsplat also drops a splat that is so small that its antialiased opacity would not show.
    let is_faint = gaussian.opacity * ellipse.compensation < 1.0 / 255.0;
    if is_faint || !has_valid_sigma_point(gaussian) || !(dot(sight, sight) > 1e-30) {
        record.log2_opacity = log2_of(0.0);
    }
    return record;
}

fn kernel_alphas(record: Record, run: Run) -> vec4f {
    return alphas_from_log2(record.log2_opacity - disc_falloff(record.detail, record.detail[2].w, run.rays));
}
