// Turn each survivor of cull.wgsl into a record, a sort key and a box, in the order of their rows.

#include counting
#include kernel
#include harmonics
#include layers
#include occlusion
#include placement

@group(0) @binding(2) var<storage> slabs: array<Slab>;
@group(0) @binding(3) var<uniform> step: Step;
@group(0) @binding(4) var<storage> survivors: array<u32>;
@group(0) @binding(5) var<storage> starts: array<u32>;
@group(0) @binding(6) var<storage> splats: array<StoredSplat>;
@group(0) @binding(7) var<storage> attributes: array<u32>;  // ATTRIBUTES words a row: see render/upload.py
@group(0) @binding(8) var<uniform> columns: array<vec4u, MAX_LAYERS>;  // which values each layer holds
@group(0) @binding(9) var<storage, read_write> records: array<vec4u>;
@group(0) @binding(10) var<storage, read_write> values: array<vec4f>;
@group(0) @binding(11) var<storage, read_write> keys: array<u32>;
@group(0) @binding(12) var<storage, read_write> boxes: array<u32>;
@group(0) @binding(13) var<storage, read_write> row_from_slot: array<u32>;

var<workgroup> surviving_rows: array<u32, BLOCK_ROWS>;

fn rotation_of(quaternion: vec4f) -> mat3x3f {
    let norm = dot(quaternion, quaternion);
    let q = quaternion * select(0.0, sqrt(2.0 / max(norm, 1e-30)), norm > 1e-30);
    let w = q.x;
    let x = q.y;
    let y = q.z;
    let z = q.w;
    return mat3x3(
        vec3(1.0 - y * y - z * z, x * y + w * z, x * z - w * y),
        vec3(x * y - w * z, 1.0 - x * x - z * z, y * z + w * x),
        vec3(x * z + w * y, y * z - w * x, 1.0 - x * x - y * y),
    );
}

// Harmonics are evaluated in the scene's own axes, so they turn with it.
fn colour_from(position: vec3f, splat: StoredSplat, row: u32) -> vec3f {
    var colour = splat.colour.rgb;
    if HARMONICS {
        colour += view_dependent_colour(row, normalize(position * placement.camera_from_scene));
    }
    return colour;
}

// A disc's normal or a splat's shortest axis, in world axes, facing the eye.
fn normal_of(position: vec3f, directions: mat3x3f, scale: vec3f) -> vec3f {
    var normal = directions[2];
    if !FLAT && min(scale.x, scale.y) < scale.z {
        normal = select(directions[1], directions[0], scale.x <= scale.y);
    }
    let away = select(dot(normal, position), normal.z, LENS == ORTHOGRAPHIC) > 0.0;
    return camera.world_from_camera * normalize(select(normal, -normal, away));
}

// Three of the `width` numbers that start at `first` among a row's attributes. Columns past them are 0.
fn attributes_at(row: u32, first: u32, width: u32, wanted: vec3u) -> vec3f {
    let at = row * ATTRIBUTES + first + select(vec3(0u), wanted, wanted < vec3(width));
    let found = bitcast<vec3f>(vec3(attributes[at.x], attributes[at.y], attributes[at.z]));
    return select(vec3(0.0), found, wanted < vec3(width));
}

fn stored_values(layer: u32, row: u32, normal: vec3f) -> vec3f {
    let wanted = columns[layer].xyz;
    switch source_of(layer) {
        case NORMALS: { return normal; }
        case MATTES: { return vec3f(wanted == vec3(part.instance)); }
        case LABELS: {
            let label = attributes[(row + 1u) * ATTRIBUTES - 1u];
            return vec3f(vec3(HAS_LABELS) & (wanted == vec3(label)));
        }
        case FEATURES: { return attributes_at(row, DECODER_WIDTH, FEATURE_WIDTH, wanted); }
        default: {  // the decoder's inputs, of which the second three are multiplied by the time
            return attributes_at(row, 0u, DECODER_WIDTH, wanted) * select(1.0, elapsed(row), wanted.x > 0u);
        }
    }
}

// Memory takes whole vectors faster than the fields of a struct.
fn store(slot: u32, record: Record) {
    let at = slot * RECORD_VECTORS;
    records[at] = packed_head(record);
    records[at + 1u] = packed_tail(record);
    if RAYS {
        records[at + 2u] = bitcast<vec4u>(record.detail[0]);
        records[at + 3u] = bitcast<vec4u>(record.detail[1]);
        records[at + 4u] = bitcast<vec4u>(record.detail[2]);
    }
}

// Writes the splat's record and box, and returns its key, unless nothing of it can show.
fn projected(row: u32, view: u32, slot: u32) -> u32 {
    var splat = splats[row];
    if DYNAMIC {
        splat.rotation += elapsed(row) * motions[row].spin;
    }
    let position = position_of(spheres[row].xyz, row);
    let directions = placement.camera_from_scene * rotation_of(splat.rotation);
    let scale = splat.scale.xyz;
    let axes = mat3x3(directions[0] * scale.x, directions[1] * scale.y, directions[2] * scale.z);
    let opacity = splat.scale.w * fade(row);
    var record = kernel_record(Gaussian(defocused(position), axes, opacity, part.low_pass));

    // The box is the first and last pixel whose centres are inside.
    let edges = bounds(record);
    let sound = is_finite(dot(edges, vec4(1e-9))) && is_finite(dot(record.shape, record.shape))
        && is_finite(opacity);
    let first = max(ceil(edges.xy - batch.corner - 0.5), vec2(0.0));
    let last = min(floor(edges.zw - batch.corner - 0.5), vec2f(batch.region - 1u));
    let pixels = vec4u(vec4(first, last));
    if !(sound && all(first <= last) && record.log2_opacity >= LOG2_MIN_ALPHA)
        || (step.resumes != 0u && is_hidden(pixels, view)) {
        return CULLED;
    }

    let colour = colour_from(position, splat, row);
    if !is_finite(dot(colour, vec3(0.25))) {
        return CULLED;
    }
    record.depth = depth_of(position);
    record.colour = pack_colour(select(colour, max(colour, vec3(0.0)), CLAMP_COLOURS));
    store(slot, record);
    for (var layer = 0u; STORED_LAYERS > 0u && layer < LAYERS; layer++) {
        if is_stored(layer) {
            let normal = normal_of(position, directions, scale);
            values[slot * STORED_LAYERS + stored_index(layer)] = vec4(stored_values(layer, row, normal), 0.0);
        }
    }
    boxes[slot] = pack4xU8((pixels * BOX_STEPS) >> vec4(batch.log2_cell_side));
    return clamp(key_of(position), ~slabs[view].inverted_nearest, slabs[view].furthest);
}

fn surviving_bits(view: u32, word: u32) -> u32 {
    return (survivors[survivors_index(view, word)] >> (step.slab * WORD_ROWS)) & 255u;
}

// Views vary fastest, so that a batch reads the scene from memory once.
@compute @workgroup_size(LANES)
fn project(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let block = job_of(group.y, groups.y);
    let view = view_of(group.x);
    let first = starts[block_index(view, block)];
    let count = starts[block_index(view, block) + 1u] - first;
    if count == 0u || slabs[view].survivors > batch.slots {
        return;
    }

    // The block's survivors are listed first, so that no lane waits beside a culled splat.
    let first_word = block * BLOCK_WORDS + lane * LANE_WORDS;
    var own = 0u;
    for (var word = 0u; word < LANE_WORDS; word++) {
        own += countOneBits(surviving_bits(view, first_word + word));
    }
    var listed = sum_before(lane, own);
    for (var word = 0u; word < LANE_WORDS; word++) {
        for (var bits = surviving_bits(view, first_word + word); bits != 0u; bits &= bits - 1u) {
            surviving_rows[listed] = (first_word + word) * WORD_ROWS + firstTrailingBit(bits);
            listed++;
        }
    }
    workgroupBarrier();

    place_in(view);
    for (var place = lane; place < count; place += LANES) {
        let row = surviving_rows[place];
        let slot = view * batch.slots + first + place;
        keys[slot] = projected(row, view, slot);
        if KEEPS_ROWS {
            row_from_slot[slot] = part.first_row + row;
        }
    }
}
