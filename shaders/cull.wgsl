// Find the splats that may show in the region, from a bounding sphere alone, and deal them into the slabs of
// depth. The later stages see only these survivors.

#include placement

@group(0) @binding(2) var<storage, read_write> slabs: array<AtomicSlab>;  // [slab][view]
@group(0) @binding(4) var<storage, read_write> survivors: array<u32>;  // for eight rows, a byte for each slab
@group(0) @binding(5) var<storage, read_write> starts: array<u32>;  // here, each block's count
@group(0) @binding(6) var<storage> blocks: array<Block>;

const DEVIATIONS = 3.34;  // where an opaque splat's alpha falls under 1/255
const SLACK = select(1.05, 1.5, RAYS);  // a ray kernel's footprint is not linear in the splat's size
const WIDEST_LINEAR = 0.1;  // nor does that slack cover a splat of more than this radius over distance

var<workgroup> counts: array<array<atomic<u32>, 2>, MAX_VIEWS>;  // 16 bits for each slab
var<workgroup> nearest: array<atomic<u32>, MAX_VIEWS>;
var<workgroup> furthest: array<atomic<u32>, MAX_VIEWS>;

var<workgroup> seeing: atomic<u32>;  // a bit for each view in which the block may show

// One lane's survivors in one view.
struct Found {
    bits: u32,  // of the word that it is trying
    counts: vec4u,  // for each slab
    nearest: u32,
    furthest: u32,
}

fn filter_reach() -> f32 {
    return DEVIATIONS * sqrt(max(part.low_pass, 0.5));
}

fn may_show(position: vec3f, radius: f32) -> bool {
    if LENS == EQUIRECTANGULAR || (RAYS && radius > WIDEST_LINEAR * depth_of(position)) {
        return true;
    }
    let image = through_lens(defocused(position));
    let rates = transpose(image.jacobian);
    let half = SLACK * radius * camera.focal * vec2(length(rates[0]), length(rates[1])) + filter_reach();
    let middle = batch.corner + vec2f(batch.region) / 2.0;
    let centre = camera.focal * image.point + (camera.principal - middle);
    return all(abs(centre) <= half + vec2f(batch.region) / 2.0);
}

// False only if `may_show` would be for every splat of the block. Under a pinhole, each edge of the region is
// a plane. Files whose rows are in a spatial order have small blocks, and most of those are never read.
fn block_may_show(block: Block) -> bool {
    if DYNAMIC || DISTORTED || LENS != PERSPECTIVE {
        return true;
    }
    let centre = defocused(position_of(block.centre, 0u));
    let spread = block.spread * placement.scale * (1.0 + length(camera.lens_offset) * camera.inverse_focus);
    let reach = block.reach * placement.scale;
    let edges = vec4(batch.corner - filter_reach(), batch.corner + vec2f(batch.region) + filter_reach());
    let slopes = (edges - camera.principal.xyxy) / camera.focal.xyxy;
    let steepest = max(abs(camera.jacobian_bounds), abs(camera.jacobian_bounds.zwxy));
    let beyond = vec4(-1.0, -1.0, 1.0, 1.0) * (centre.xyxy - slopes * centre.z);
    let allowed = spread * sqrt(1.0 + slopes * slopes) + SLACK * reach * sqrt(1.0 + steepest * steepest);
    let has_wide = RAYS && reach > WIDEST_LINEAR * (centre.z - spread);
    return centre.z + spread > 0.0 && (has_wide || all(beyond <= allowed));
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
        (*found).bits |= 1u << (slab * WORD_ROWS + row % WORD_ROWS);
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

// A lane with one word keeps its spheres while it goes through the views, so that a batch reads them once.
fn try_block(block: u32, view_bits: u32, lane: u32) {
    var early = spheres_from((block * BLOCK_WORDS + lane) * WORD_ROWS);
    var late = spheres_from((block * BLOCK_WORDS + lane) * WORD_ROWS + 4u);
    for (var bits = view_bits; bits != 0u; bits &= bits - 1u) {
        let view = view_of(firstTrailingBit(bits));
        place_in(view);
        var found = Found(0u, vec4(0u), CULLED, 0u);
        for (var turn = 0u; turn < LANE_WORDS; turn++) {
            let word = block * BLOCK_WORDS + turn * LANES + lane;
            if LANE_WORDS > 1u {
                early = spheres_from(word * WORD_ROWS);
                late = spheres_from(word * WORD_ROWS + 4u);
            }
            found.bits = 0u;
            try_rows(&found, early, word * WORD_ROWS);
            try_rows(&found, late, word * WORD_ROWS + 4u);
            survivors[survivors_index(view, word)] = found.bits;
            found.counts += countOneBits(unpack4xU8(found.bits));
        }
        if found.furthest > 0u {
            atomicAdd(&counts[view][0], found.counts.x | (found.counts.y << 16u));
            atomicAdd(&counts[view][1], found.counts.z | (found.counts.w << 16u));
            atomicMin(&nearest[view], found.nearest);
            atomicMax(&furthest[view], found.furthest);
        }
    }
}

fn report(block: u32, view: u32, slab: u32) {
    let count = extractBits(atomicLoad(&counts[view][slab / 2u]), slab % 2u * 16u, 16u);
    starts[slab * batch.starts_stride + block_index(view, block)] = count;
    if count > 0u {
        let ends = views[view].slab_ends;
        let found = &slabs[slab * batch.slabs_stride + view];
        atomicMax(&(*found).inverted_nearest, ~max(atomicLoad(&nearest[view]), vec4(0u, ends.xyz)[slab]));
        atomicMax(&(*found).furthest, min(atomicLoad(&furthest[view]), ends[slab] - 1u));
    }
}

@compute @workgroup_size(LANES)
fn cull(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let block = job_of(group.x, groups.x);
    if lane == 0u {
        atomicStore(&seeing, 0u);
    }
    workgroupBarrier();
    for (var view = lane; view < batch.views; view += LANES) {
        atomicStore(&counts[view][0], 0u);
        atomicStore(&counts[view][1], 0u);
        atomicStore(&nearest[view], CULLED);
        atomicStore(&furthest[view], 0u);
        place_in(view_of(view));
        atomicOr(&seeing, u32(block_may_show(blocks[block])) << view);
    }
    let view_bits = workgroupUniformLoad(&seeing);
    if view_bits != 0u {
        try_block(block, view_bits, lane);
    }
    workgroupBarrier();
    for (var each = lane; each < batch.slabs * MAX_VIEWS; each += LANES) {
        if each % MAX_VIEWS < batch.views {
            report(block, each % MAX_VIEWS, each / MAX_VIEWS);
        }
    }
}
