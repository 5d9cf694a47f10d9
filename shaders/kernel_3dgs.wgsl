// 3D Gaussian Splatting (Kerbl et al., 2023): a splat is a Gaussian on the screen, so its footprint is
// also its alpha. In a panorama it lies on the plane that touches the sphere, which has no edge or poles.

#include discs

fn kernel_record(gaussian: Gaussian) -> Record {
    let ellipse = ewa_ellipse(gaussian);
    var record: Record;
    record.shape = ellipse.shape;
    record.centre = ellipse.centre;
    record.log2_opacity = log2_of(gaussian.opacity * select(1.0, ellipse.compensation, ANTIALIAS));
    if RAYS {
        let axes = tangents(gaussian.position);
        let focal = camera.focal;
        record.detail = mat3x4(
            vec4(axes * (focal * record.shape.xy), 0.0),
            vec4(axes[1] * focal.y * record.shape.z, 0.0),
            vec4(normalize(gaussian.position), 0.0),
        );
    }
    return record;
}

fn kernel_alphas(record: Record, run: Run) -> vec4f {
    if RAYS {
        return alphas_from_log2(record.log2_opacity - disc_falloff(record.detail, 0.0, run.rays));
    }
    let offset = run.first - record.centre;
    let first = fma(record.shape.y, offset.y, record.shape.x * offset.x);
    let across = vec4(first, fma(record.shape.xxx, vec3(1.0, 2.0, 3.0), vec3(first)));
    let down = record.shape.z * offset.y;
    return alphas_from_log2(fma(-across, across, vec4(fma(-down, down, record.log2_opacity))));
}
