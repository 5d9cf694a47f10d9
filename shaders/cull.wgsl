// Find the splats that may show in the region, from a bounding sphere alone, and deal them into the slabs of
// depth. The later stages see only these survivors.

#include placement

@group(0) @binding(2) var<storage, read_write> slabs: array<AtomicSlab>;  // [slab][view]
@group(0) @binding(4) var<storage, read_write> survivors: array<u32>;  // a lane's rows, a byte for each slab
@group(0) @binding(5) var<storage, read_write> starts: array<u32>;  // here, each block's count

const DEVIATIONS = 3.34;  // where an opaque splat's alpha falls under 1/255
const SLACK = select(1.05, 1.5, RAYS);  // a ray kernel's footprint is not linear in the splat's size
const WIDEST_LINEAR = 0.1;  // nor does that slack cover a splat of more than this radius over distance

var<workgroup> counts: array<array<atomic<u32>, 2>, MAX_VIEWS>;  // 16 bits for each slab
var<workgroup> nearest: array<atomic<u32>, MAX_VIEWS>;
var<workgroup> furthest: array<atomic<u32>, MAX_VIEWS>;

// One lane's survivors in one view.
struct Found {
    bits: u32,
    nearest: u32,
    furthest: u32,
}

fn may_show(position: vec3f, radius: f32) -> bool {
    if LENS == EQUIRECTANGULAR || (RAYS && radius > WIDEST_LINEAR * depth_of(position)) {
        return true;
    }
    let image = through_lens(defocused(position));
    let rates = transpose(image.jacobian);
    let filtered = DEVIATIONS * sqrt(max(part.low_pass, 0.5));
    let half = SLACK * radius * camera.focal * vec2(length(rates[0]), length(rates[1])) + filtered;
    let middle = batch.corner + vec2f(batch.region) / 2.0;
    let centre = camera.focal * image.point + (camera.principal - middle);
    return all(abs(centre) <= half + vec2f(batch.region) / 2.0);
}

fn try_row(found: ptr<function, Found>, sphere: vec4f, row: u32) {
    let position = position_of(sphere.xyz, row);
    let key = key_of(position);
    let ends = camera.slab_ends;
    let place = part.first_row + row;
    let wanted = camera.slab_start <= key && key < ends.w && row < part.rows
        && camera.rows.x <= place && place < camera.rows.y;
    let in_front = is_finite(position.z) && depth_of(position) > camera.near && in_field(position);
    if wanted && in_front && fade(row) >= 1.0 / 256.0
        && may_show(position, sphere.w * placement.scale) {
        let slab = dot(vec3u(vec3(key) >= ends.xyz), vec3(1u));
        (*found).bits |= 1u << (slab * LANE_ROWS + row % LANE_ROWS);
        (*found).nearest = min((*found).nearest, key);
        (*found).furthest = max((*found).furthest, key);
    }
}

// Spelled out, as a loop would keep the spheres in slow memory.
fn try_rows(found: ptr<function, Found>, spheres: mat4x4f, first: u32) {
    try_row(found, spheres[0], first);
    try_row(found, spheres[1], first + 1u);
    try_row(found, spheres[2], first + 2u);
    try_row(found, spheres[3], first + 3u);
}

fn spheres_from(first: u32) -> mat4x4f {
    let rows = min(first + vec4(0u, 1u, 2u, 3u), vec4(part.rows - 1u));
    return mat4x4(spheres[rows.x], spheres[rows.y], spheres[rows.z], spheres[rows.w]);
}

// A lane keeps its spheres while it goes through the views, so that a batch reads them once.
@compute @workgroup_size(LANES)
fn cull(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if lane < MAX_VIEWS {
        atomicStore(&counts[lane][0], 0u);
        atomicStore(&counts[lane][1], 0u);
        atomicStore(&nearest[lane], CULLED);
        atomicStore(&furthest[lane], 0u);
    }
    const_assert LANE_ROWS == 8u;
    let first = (group.x * LANES + lane) * LANE_ROWS;
    let early = spheres_from(first);
    let late = spheres_from(first + 4u);
    workgroupBarrier();

    for (var each = 0u; each < batch.views; each++) {
        let view = view_of(each);
        place_in(view);
        var found = Found(0u, CULLED, 0u);
        try_rows(&found, early, first);
        try_rows(&found, late, first + 4u);
        survivors[survivors_index(view, group.x, lane)] = found.bits;
        if found.bits != 0u {
            let sizes = countOneBits(unpack4xU8(found.bits));
            atomicAdd(&counts[view][0], sizes.x | (sizes.y << 16u));
            atomicAdd(&counts[view][1], sizes.z | (sizes.w << 16u));
            atomicMin(&nearest[view], found.nearest);
            atomicMax(&furthest[view], found.furthest);
        }
    }
    workgroupBarrier();

    let view = lane % MAX_VIEWS;
    let slab = lane / MAX_VIEWS;
    if view < batch.views && slab < batch.slabs {
        let count = extractBits(atomicLoad(&counts[view][slab / 2u]), slab % 2u * 16u, 16u);
        starts[slab * batch.starts_stride + block_index(view, group.x)] = count;
        if count > 0u {
            let ends = views[view].slab_ends;
            let found = &slabs[slab * batch.slabs_stride + view];
            atomicMax(&(*found).inverted_nearest, ~max(atomicLoad(&nearest[view]), vec4(0u, ends.xyz)[slab]));
            atomicMax(&(*found).furthest, min(atomicLoad(&furthest[view]), ends[slab] - 1u));
        }
    }
}
