// Evaluate each splat at the view's time, and project it to a record, a depth and a box.

#include splat
#include lenses
#include harmonics

@group(0) @binding(2) var<uniform> span: Span;
@group(0) @binding(3) var<storage> splats: array<StoredSplat>;
@group(0) @binding(4) var<storage> motions: array<Motion>;
@group(0) @binding(5) var<storage> features: array<Features>;
@group(0) @binding(6) var<storage, read_write> records: array<array<vec4u, LAYERS / 2u + 2u>>;
@group(0) @binding(7) var<storage, read_write> depths: array<u32>;  // the bits of a float32
@group(0) @binding(8) var<storage, read_write> boxes: array<u32>;

const LOG2_E = 1.44269504088896;
const MIN_COMPENSATION = 0.000025;  // the trainers' floor on the ratio of areas, for antialiased scenes

struct Splat {
    mean: vec3f,
    opacity: f32,
    rotation: vec4f,
    scale: vec3f,
    colour: vec3f,
}

fn elapsed(row: u32, view: u32) -> f32 {
    return views[view].time - motions[row].peak_time;
}

// The splat at the view's time, with its mean measured from the eye.
fn evaluated(row: u32, view: u32) -> Splat {
    let stored = splats[row];
    var splat = Splat(stored.place.xyz, stored.place.w, stored.rotation, stored.scale.xyz, stored.colour.rgb);
    splat.mean = (splat.mean - views[view].eye) - views[view].eye_remainder;
    if DYNAMIC {
        let motion = motions[row];
        let dt = elapsed(row, view);
        let age = dt * motion.fade_rate;
        splat.mean += dt * (motion.velocity + dt * (motion.acceleration + dt * motion.jerk));
        splat.rotation += dt * motion.spin;
        splat.opacity *= exp(-age * age);
    }
    return splat;
}

// The ellipsoid's three axes, each one standard deviation long.
fn axes(splat: Splat) -> mat3x3f {
    let norm = dot(splat.rotation, splat.rotation);
    let q = splat.rotation * select(0.0, sqrt(2.0 / norm), norm > 1e-30);
    let w = q.x;
    let x = q.y;
    let y = q.z;
    let z = q.w;
    return mat3x3(
        splat.scale.x * vec3(1.0 - y * y - z * z, x * y + w * z, x * z - w * y),
        splat.scale.y * vec3(x * y - w * z, 1.0 - x * x - z * z, y * z + w * x),
        splat.scale.z * vec3(x * z + w * y, y * z - w * x, 1.0 - x * x - y * y),
    );
}

// A record's shape, and the opacity's factor. The covariance is `spread` times its transpose, plus the
// low-pass. Its determinant comes from a cross product, as a difference of products would cancel.
fn flattened(spread: mat3x2f) -> vec4f {
    let across = transpose(spread)[0];
    let down = transpose(spread)[1];
    let inverse_height = inverseSqrt(dot(down, down) + batch.low_pass);
    let unit_down = down * inverse_height;
    let normal = cross(across, unit_down);
    let sharp = dot(normal, normal);
    let blurred = sharp + batch.low_pass * (dot(across, across) * inverse_height * inverse_height + 1.0);
    let inverse_width = inverseSqrt(blurred);
    let slant = dot(across, unit_down) * inverse_height;
    let shape = sqrt(LOG2_E / 2.0) * vec3(inverse_width, -slant * inverse_width, inverse_height);
    return vec4(shape, select(1.0, sqrt(max(sharp / blurred, MIN_COMPENSATION)), ANTIALIAS));
}

fn colour_of(row: u32, splat: Splat) -> vec3f {
    var colour = splat.colour;
    if HARMONICS {
        colour += view_dependent_colour(row, normalize(splat.mean));
    }
    return select(colour, max(colour, vec3(0.0)), CLAMP_COLOURS);
}

// Memory takes whole vectors faster than the fields of a struct.
fn store(slot: u32, record: Record) {
    records[slot][0] = bitcast<vec4u>(vec4(record.shape, record.log2_opacity));
    records[slot][1] = vec4(bitcast<vec2u>(record.centre), record.layers[0]);
    for (var layer = 1u; layer < LAYERS; layer += 2u) {
        records[slot][layer / 2u + 2u] = vec4(record.layers[layer], record.layers[min(layer + 1u, LAYERS - 1u)]);
    }
}

// Writes the splat's record and box, and returns its depth, unless nothing of it is in the region.
fn projected(row: u32, view: u32, slot: u32) -> u32 {
    let splat = evaluated(row, view);
    let camera_from_world = transpose(views[view].world_from_camera);
    let position = camera_from_world * splat.mean;
    let depth = depth_of(position);
    if !(depth > views[view].near && depth < 1e30 && in_field(position)) {
        return CULLED;
    }

    let image = through_lens(defocused(position, view), view);
    let focal = views[view].focal;
    let pixels_from_world = mat2x2(focal.x, 0.0, 0.0, focal.y) * image.jacobian * camera_from_world;
    let flat = flattened(pixels_from_world * axes(splat));
    var record: Record;
    record.shape = flat.xyz;
    record.log2_opacity = log2(max(splat.opacity * flat.w, 1e-30));
    record.centre = focal * image.point + views[view].principal;
    if LENS == EQUIRECTANGULAR {
        record.centre.x = nearest_turn(record.centre.x, batch.image.x / 2.0, view);
    }

    // The first and last pixel centres inside. Comparisons are written to fail on NaN.
    let box = bounds(record, view) - batch.corner.xyxy - 0.5;
    let first = ceil(box.xy);
    let last = floor(box.zw);
    let edge = vec2f(batch.region - 1u);
    let lands = all(first <= last) && all(first <= edge) && all(last >= vec2(0.0));
    if !(lands && record.log2_opacity >= LOG2_MIN_ALPHA && flat.x < 1e18 && flat.z < 1e18) {
        return CULLED;
    }

    record.layers[0] = pack_channels(colour_of(row, splat));
    if DECODER != NO_DECODER {
        record.layers[1u % LAYERS] = pack_channels(features[row].steady);
        record.layers[2u % LAYERS] = pack_channels(features[row].timed * elapsed(row, view));
    }
    if DEPTH {
        record.layers[LAYERS - 1u] = vec2(bitcast<u32>(depth), 0u);
    }
    store(slot, record);
    let pixels = vec4u(clamp(vec4(first, last), vec4(0.0), edge.xyxy));
    boxes[slot] = pack4xU8((pixels * BOX_STEPS) >> vec4(batch.log2_cell_side));
    return bitcast<u32>(depth);
}

// Views vary fastest, so that a batch reads the scene from memory once.
@compute @workgroup_size(256)
fn project(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let view = group.x;
    let row = group.y * 256u + lane;
    if row < span.count {
        let slot = view * batch.splats + row;
        depths[slot] = projected(row, view, slot);
    }
}
