// The pixels of one lane, PATCH_ROWS runs of four, blended front to back.
//
// Rows and layers are spelled out, not looped over: lavapipe does not always unroll such loops, and would
// count their turns against its limit.

#include records

const ROUND = 32u;  // splats, one for each lane
const WINDOW = select(ROUND, 2u * ROUND, CATCHES_UP);
const OPAQUE = 0x38d1b717u;  // the bits of 1e-4, the transmittance at which the trainers stop too

var<private> runs: array<Run, PATCH_ROWS>;
var<private> limits: array<vec4f, PATCH_ROWS>;
var<private> sums: array<array<mat3x4f, LAYERS>, PATCH_ROWS>;
var<private> transmittances: array<vec4f, PATCH_ROWS>;

// The splats of one or two rounds. Each array is of whole vectors, since every lane may read another splat.
var<workgroup> shapes: array<vec4f, select(WINDOW, 1u, RAYS)>;
var<workgroup> spots: array<vec4u, WINDOW>;
var<workgroup> depths: array<f32, select(1u, WINDOW, LAYERS > 1u || LAYER_SOURCES != COLOUR || HOLDOUT)>;
var<workgroup> details: array<array<vec4f, select(1u, WINDOW, RAYS)>, 3>;
var<workgroup> stored: array<vec4f, max(WINDOW * STORED_LAYERS, 1u)>;

fn fetch(index: u32, slot: u32) -> Record {
    let record = load_record(slot);
    // Alpha along a ray needs no footprint, so its opacity takes the centre's place.
    let spot = select(record.centre, vec2(record.log2_opacity), RAYS);
    spots[index] = vec4(bitcast<vec2u>(spot), record.colour);
    if !RAYS {
        shapes[index] = vec4(record.shape, record.log2_opacity);
    }
    if LAYERS > 1u || LAYER_SOURCES != COLOUR || HOLDOUT {
        depths[index] = record.depth;
    }
    if RAYS {
        details[0][index] = record.detail[0];
        details[1][index] = record.detail[1];
        details[2][index] = record.detail[2];
    }
    for (var layer = 0u; layer != STORED_LAYERS; layer++) {
        stored[layer * WINDOW + index] = values[slot * STORED_LAYERS + layer];
    }
    return record;
}

// The compiler drops the loads of whatever a kernel and its layers do not use.
fn fetched(index: u32) -> Record {
    let shape = shapes[index];
    let spot = spots[index];
    let detail = mat3x4(details[0][index], details[1][index], details[2][index]);
    let centre = bitcast<vec2f>(spot.xy);
    return Record(shape.xyz, select(shape.w, centre.y, RAYS), centre, spot.zw, depths[index], detail);
}

fn add_to_layer(row: u32, layer: u32, weights: vec4f, record: Record, index: u32) {
    if layer >= LAYERS {
        return;
    }
    let sum = &sums[row][layer];
    if source_of(layer) == MEDIAN_DEPTH {
        let before = transmittances[row];
        let crosses = (before > vec4(0.5)) & (before - weights <= vec4(0.5));
        (*sum)[0] = select((*sum)[0], vec4(record.depth), crosses);
        return;
    }
    var added = own_values(record, layer);
    if is_stored(layer) {
        added = stored[stored_index(layer) * WINDOW + index].xyz;
    }
    (*sum)[0] = fma(weights, added.xxxx, (*sum)[0]);
    if source_of(layer) != DEPTH {
        (*sum)[1] = fma(weights, added.yyyy, (*sum)[1]);
        (*sum)[2] = fma(weights, added.zzzz, (*sum)[2]);
    }
}

fn blend_row(row: u32, record: Record, index: u32) {
    if row >= PATCH_ROWS {
        return;
    }
    let weights = transmittances[row] * held_out(kernel_alphas(record, runs[row]), record, limits[row]);
    const_assert MAX_LAYERS == 6u;
    add_to_layer(row, 0u, weights, record, index);
    add_to_layer(row, 1u, weights, record, index);
    add_to_layer(row, 2u, weights, record, index);
    add_to_layer(row, 3u, weights, record, index);
    add_to_layer(row, 4u, weights, record, index);
    add_to_layer(row, 5u, weights, record, index);
    transmittances[row] -= weights;
}

fn blend(index: u32) {
    let record = fetched(index);
    blend_row(0u, record, index);
    blend_row(1u, record, index);
    blend_row(2u, record, index);
    blend_row(3u, record, index);
}

fn clearest(row: u32, so_far: u32) -> u32 {
    let bits = bitcast<vec4u>(transmittances[row % PATCH_ROWS]);
    return select(so_far, max(max(max(max(so_far, bits.x), bits.y), bits.z), bits.w), row < PATCH_ROWS);
}

// Positive floats order as their bits do, and some GPUs find the greatest of three integers in one step.
fn is_opaque() -> bool {
    return clearest(3u, clearest(2u, clearest(1u, clearest(0u, 0u)))) < OPAQUE;
}

// A run's four pixels as the canvas holds them, and back.
fn states_of(row: u32, layer: u32) -> mat4x4f {
    let sum = sums[row][layer];
    return transpose(mat4x4(sum[0], sum[1], sum[2], transmittances[row]));
}

fn set_states(row: u32, layer: u32, states: mat4x4f) {
    let columns = transpose(states);
    sums[row][layer] = mat3x4(columns[0], columns[1], columns[2]);
    transmittances[row] = columns[3];
}
