// Find the splats that may show in a slab of depth, from a bounding sphere alone: those in the slab, in the
// region, and not behind pixels that nearer slabs made opaque. The later stages see only these survivors.

#include placement
#include occlusion

@group(0) @binding(2) var<storage, read_write> slabs: array<AtomicSlab>;
@group(0) @binding(3) var<uniform> ranges: array<Range, MAX_VIEWS>;
@group(0) @binding(4) var<storage, read_write> survivors: array<u32>;  // for each lane, a bit for each row
@group(0) @binding(5) var<storage, read_write> starts: array<u32>;  // here, each block's count

const DEVIATIONS = 3.34;  // where an opaque splat's alpha falls under 1/255
const SLACK = select(1.05, 1.5, RAYS);  // a ray kernel's footprint is not linear in the splat's size
const WIDEST_LINEAR = 0.1;  // nor does that slack cover a splat of more than this radius over distance

var<workgroup> counts: array<atomic<u32>, MAX_VIEWS>;
var<workgroup> nearest: array<atomic<u32>, MAX_VIEWS>;
var<workgroup> furthest: array<atomic<u32>, MAX_VIEWS>;

fn may_show(position: vec3f, radius: f32, view: u32) -> bool {
    if LENS == EQUIRECTANGULAR || (RAYS && radius > WIDEST_LINEAR * depth_of(position)) {
        return true;
    }
    let image = through_lens(defocused(position, view), view);
    let rates = transpose(image.jacobian);
    let filtered = DEVIATIONS * sqrt(max(part.low_pass, 0.5));
    let half = SLACK * radius * views[view].focal * vec2(length(rates[0]), length(rates[1])) + filtered;
    let centre = views[view].focal * image.point + views[view].principal;
    return box_within(vec4(centre - half, centre + half), ranges[view].resumes != 0u, view).shows;
}

fn key_if_survives(sphere: vec4f, row: u32, view: u32) -> u32 {
    let position = position_of(sphere.xyz, row, view);
    let key = key_of(position, view);
    let range = ranges[view];
    let place = part.first_row + row;
    let in_slab = range.near <= key && key < range.far && range.first_row <= place && place < range.end_row;
    let in_front = is_finite(position.z) && depth_of(position) > views[view].near && in_field(position);
    if in_slab && in_front && row < part.rows && fade(row, view) >= 1.0 / 256.0
        && may_show(position, sphere.w * placements[view].scale, view) {
        return key;
    }
    return CULLED;
}

// A lane keeps its spheres while it goes through the views, so that a batch reads them once.
@compute @workgroup_size(LANES)
fn cull(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    if lane < MAX_VIEWS {
        atomicStore(&counts[lane], 0u);
        atomicStore(&nearest[lane], CULLED);
        atomicStore(&furthest[lane], 0u);
    }
    let first = (group.x * LANES + lane) * LANE_ROWS;
    var held: array<vec4f, LANE_ROWS>;
    for (var index = 0u; index < LANE_ROWS; index++) {
        held[index] = spheres[min(first + index, part.rows - 1u)];
    }
    workgroupBarrier();

    for (var each = 0u; each < batch.views; each++) {
        let view = view_of(each);
        var bits = 0u;
        var keys = vec2(CULLED, 0u);
        for (var index = 0u; index < LANE_ROWS; index++) {
            let key = key_if_survives(held[index], first + index, view);
            if key != CULLED {
                bits |= 1u << index;
                keys = vec2(min(keys.x, key), max(keys.y, key));
            }
        }
        survivors[survivors_index(view, group.x, lane)] = bits;
        if bits != 0u {
            atomicAdd(&counts[view], countOneBits(bits));
            atomicMin(&nearest[view], keys.x);
            atomicMax(&furthest[view], keys.y);
        }
    }
    workgroupBarrier();

    if lane < batch.views {
        let count = atomicLoad(&counts[lane]);
        starts[block_index(lane, group.x)] = count;
        if count > 0u {
            atomicMin(&slabs[lane].nearest, atomicLoad(&nearest[lane]));
            atomicMax(&slabs[lane].furthest, atomicLoad(&furthest[lane]));
        }
    }
}
