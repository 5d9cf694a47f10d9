// List each cell's splats, nearest first: `count_entries`, then scan.wgsl, then `write_entries`.
// Splats arrive sorted and keep their order, so the lists need no sort of their own.

#include coverage

@group(0) @binding(2) var<uniform> span: Span;
@group(0) @binding(3) var<storage> visible: array<Total>;
@group(0) @binding(4) var<storage> order: array<u32>;
@group(0) @binding(5) var<storage> boxes: array<u32>;
@group(0) @binding(6) var<storage, read_write> table: array<u32>;
@group(0) @binding(7) var<storage> starts: array<u32>;
@group(0) @binding(8) var<uniform> room: Room;
@group(0) @binding(9) var<storage, read_write> lists: array<u32>;
@group(0) @binding(10) var<storage, read_write> total_area: atomic<u32>;  // of all views' boxes, in cells

const LANES = 256u;
const LINES = MAX_CELLS_ACROSS;
const FAMILIES = 2u;
const COLUMNS = 0u;
const ROWS = 1u;

var<workgroup> corners: array<atomic<u32>, LINES * LINES>;
var<workgroup> block_area: atomic<u32>;
var<workgroup> cursors: array<u32, LINES * LINES>;
var<workgroup> rows_of_lanes: array<u32, LANES>;

// The first and past-the-last places in the sorted order that fall to a workgroup.
fn block_of(group: vec3u) -> vec2u {
    let first = span.first + group.x * BIN_BLOCK;
    return vec2(first, min(first + BIN_BLOCK, min(span.first + span.count, visible[group.y].sum)));
}

fn mark_corner(cell: vec2u, change: i32) {
    if all(cell < batch.cells) {
        atomicAdd(&corners[cell.y * batch.cells.x + cell.x], bitcast<u32>(change));
    }
}

// Each box marks its four corners; summing along rows and then columns fills them in.
@compute @workgroup_size(LANES)
fn count_entries(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let base = group.y * batch.splats;
    let cells = batch.cells.x * batch.cells.y;
    for (var cell = lane; cell < cells; cell += LANES) {
        atomicStore(&corners[cell], 0u);
    }
    atomicStore(&block_area, 0u);
    workgroupBarrier();

    let block = block_of(group);
    var area = 0u;
    for (var place = block.x + lane; place < block.y; place += LANES) {
        let box = unpack4xU8(boxes[base + order[base + place]]);
        let first = box.xy / BOX_STEPS;
        let after = box.zw / BOX_STEPS + 1u;
        mark_corner(first, 1);
        mark_corner(vec2(after.x, first.y), -1);
        mark_corner(vec2(first.x, after.y), -1);
        mark_corner(after, 1);
        area += (box.z + 1u - box.x) * (box.w + 1u - box.y);
    }
    atomicAdd(&block_area, area);
    workgroupBarrier();

    if lane < batch.cells.y {
        var sum = 0u;
        for (var cell = lane * batch.cells.x; cell < (lane + 1u) * batch.cells.x; cell++) {
            sum += atomicLoad(&corners[cell]);
            atomicStore(&corners[cell], sum);
        }
    }
    workgroupBarrier();
    if lane < batch.cells.x {
        var sum = 0u;
        for (var cell = lane; cell < cells; cell += batch.cells.x) {
            sum += atomicLoad(&corners[cell]);
            table[(group.y * groups.x + group.x) * cells + cell] = sum;
        }
    }
    if lane == 0u {
        atomicAdd(&total_area, atomicLoad(&block_area) / (BOX_STEPS * BOX_STEPS));
    }
}

// Lanes take a splat each to find which rows and columns it covers, and then a cell each to list its splats.
@compute @workgroup_size(LANES)
fn write_entries(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = group.y;
    let base = view * batch.splats;
    let cells = batch.cells.x * batch.cells.y;
    let block = block_of(group);
    if block.x >= block.y || starts[view * (cells + 1u) + cells] > room.entries {
        return;
    }
    for (var cell = lane; cell < cells; cell += LANES) {
        let before = table[(view * groups.x + group.x) * cells + cell];
        cursors[cell] = view * room.entries + starts[view * (cells + 1u) + cell] + before;
    }
    clear_coverage(lane);

    for (var first = block.x; first < block.y; first += LANES) {
        workgroupBarrier();
        if first + lane < block.y {
            let row = order[base + first + lane];
            let box = unpack4xU8(boxes[base + row]) / BOX_STEPS;
            rows_of_lanes[lane] = row;
            cover(lane, COLUMNS, box.x, box.z);
            cover(lane, ROWS, box.y, box.w);
        }
        sweep_coverage(lane);

        for (var cell = lane; cell < cells; cell += LANES) {
            let y = cell / batch.cells.x;
            let x = cell - y * batch.cells.x;
            var cursor = cursors[cell];
            for (var word = 0u; word < WORDS; word++) {
                for (var bits = covering(word, COLUMNS, x) & covering(word, ROWS, y); bits != 0u; bits &= bits - 1u) {
                    lists[cursor] = rows_of_lanes[word * 32u + firstTrailingBit(bits)];
                    cursor++;
                }
            }
            cursors[cell] = cursor;
        }
    }
}
