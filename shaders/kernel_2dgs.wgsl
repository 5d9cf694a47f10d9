// 2D Gaussian Splatting (Huang et al., 2024): each ray meets the splat's disc. A screen filter keeps a disc
// from vanishing when it is small or seen edge on. The detail's w components say where that filter sits.

#include discs

// The filter's variance is half a square pixel.
const FILTER_FALLOFF = LOG2_E;

// gsplat puts the filter on the middle of the outline at one standard deviation.
fn filter_centre(gaussian: Gaussian) -> vec2f {
    let p = gaussian.position;
    let u = gaussian.axes[0];
    let v = gaussian.axes[1];
    let middle = p - (u * u.z + v * v.z) / p.z;
    let shifts = LENS == PERSPECTIVE && middle.z > 0.0;
    return pixel_of(through_lens(select(p, middle, shifts)).point);
}

fn kernel_record(gaussian: Gaussian) -> Record {
    let p = gaussian.position;
    var record: Record;
    record.centre = pixel_of(through_lens(p).point);
    record.log2_opacity = log2_of(gaussian.opacity);
    let outline = gaussian.axes * deviations(record);
    let focal = camera.focal;
    let stretch = select(1.0, max(focal.x / focal.y, 1.0), LENS == EQUIRECTANGULAR);
    let filter_reach = stretch * radius(record) / sqrt(FILTER_FALLOFF);
    record.shape = bounding_shape(record, p, outline[0], outline[1], filter_reach);
    record.detail = disc_rows(p, gaussian.axes[0], gaussian.axes[1]);
    let spot = select(vec3(filter_centre(gaussian), 0.0), normalize(p), LENS == EQUIRECTANGULAR);
    record.detail[0].w = spot.x;
    record.detail[1].w = spot.y;
    record.detail[2].w = spot.z;
    return record;
}

// The squared distance from the filter's centre, in pixels. A panorama measures it on the sphere.
fn squared_offsets(detail: mat3x4f, run: Run) -> vec4f {
    if LENS == EQUIRECTANGULAR {
        let to_sphere = inverseSqrt(1.0 + run.rays[1] * run.rays[1]);
        let x = run.rays[0] * to_sphere - detail[0].w;
        let y = run.rays[1] * to_sphere - detail[1].w;
        let z = run.rays[2] * to_sphere - detail[2].w;
        return (x * x + y * y + z * z) * camera.focal.y * camera.focal.y;
    }
    let x = run.first.x - detail[0].w + vec4(0.0, 1.0, 2.0, 3.0);
    let y = run.first.y - detail[1].w;
    return fma(x, x, vec4(y * y));
}

fn kernel_alphas(record: Record, run: Run) -> vec4f {
    let filtered = FILTER_FALLOFF * squared_offsets(record.detail, run);
    return alphas_from_log2(record.log2_opacity - min(disc_falloff(record.detail, 0.0, run.rays), filtered));
}
