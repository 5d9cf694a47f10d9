// The part of a splat's colour that depends on where it is seen from.

// Each splat's float16 coefficients from degree 1 on, RGB by RGB, padded to whole vectors.
@group(0) @binding(30) var<storage> harmonics: array<array<vec4u, SH_VECTORS>>;

fn halves(bits: vec2u) -> vec4f {
    return vec4(unpack2x16float(bits.x), unpack2x16float(bits.y));
}

// Twelve numbers are four RGB coefficients.
fn coefficients(a: vec2u, b: vec2u, c: vec2u) -> mat4x3f {
    let p = halves(a);
    let q = halves(b);
    let r = halves(c);
    return mat4x3(p.xyz, vec3(p.w, q.xy), vec3(q.zw, r.x), r.yzw);
}

// Eight coefficients from vector `first` on, weighted by their basis functions.
fn weighted(row: u32, first: u32, early: vec4f, late: vec4f) -> vec3f {
    let a = harmonics[row][first];
    let b = harmonics[row][first + 1u];
    let c = harmonics[row][first + 2u];
    return coefficients(a.xy, a.zw, b.xy) * early + coefficients(b.zw, c.xy, c.zw) * late;
}

fn view_dependent_colour(row: u32, direction: vec3f) -> vec3f {
    let x = direction.x;
    let y = direction.y;
    let z = direction.z;
    let xx = x * x;
    let yy = y * y;
    let zz = z * z;
    var colour = weighted(
        row, 0u,
        vec4(0.48860251 * vec3(-y, z, -x), 1.09254843 * x * y),
        vec4(
            -1.09254843 * y * z,
            0.31539157 * (2.0 * zz - xx - yy),
            -1.09254843 * x * z,
            0.54627422 * (xx - yy),
        ),
    );
    if SH_VECTORS > 3u {
        colour += weighted(
            row, 3u,
            vec4(
                -0.59004359 * y * (3.0 * xx - yy),
                2.89061144 * x * y * z,
                -0.45704580 * y * (4.0 * zz - xx - yy),
                0.37317633 * z * (2.0 * zz - 3.0 * xx - 3.0 * yy),
            ),
            vec4(
                -0.45704580 * x * (4.0 * zz - xx - yy),
                1.44530572 * z * (xx - yy),
                -0.59004359 * x * (xx - 3.0 * yy),
                0.0,
            ),
        );
    }
    return colour;
}
