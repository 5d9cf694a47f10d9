// Binning for a CPU, where it is slow for lanes to work together and a lane has a large cache. Each lane
// takes a share of the entries, and has a row of the table to itself.
//
// `count_runs` and scan.wgsl number the entries, so that shares are even however large the splats are.
// Then come `count_entries`, scan.wgsl again, and `write_entries`.

#include entries

@group(0) @binding(10) var<storage, read_write> run_starts: array<u32>;  // each run's first entry

const LANES = BLOCK_LANES;

fn run_index(view: u32, run: u32) -> u32 {
    return view * (batch.slots / RUN + 2u) + run;
}

fn cell_count(quarters: vec4u) -> u32 {
    return area_of(quarters / BOX_STEPS);
}

// A lane counts the entries of RUN sorted splats.
@compute @workgroup_size(LANES)
fn count_runs(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let view = view_of(id.y);
    let visible = slabs[view].visible;
    var area = 0u;
    for (var run = id.x; run <= batch.slots / RUN; run += groups.x * LANES) {
        var entries = 0u;
        for (var place = run * RUN; place < min(run * RUN + RUN, visible); place++) {
            let box = gather_box(view, place);
            entries += cell_count(box);
            area += area_of(box);
        }
        run_starts[run_index(view, run)] = entries;
    }
    atomicAdd(&total_area, area / (BOX_STEPS * BOX_STEPS));
}

// The place in the order of the splat that has this entry, and the entry's number among that splat's.
fn owner_of(entry: u32, view: u32) -> vec2u {
    var run = 0u;
    for (var stride = 1u << firstLeadingBit(batch.slots / RUN + 1u); stride > 0u; stride /= 2u) {
        let later = min(run + stride, batch.slots / RUN);
        run = select(run, later, run_starts[run_index(view, later)] <= entry);
    }
    var owner = vec2(view * batch.slots + run * RUN, entry - run_starts[run_index(view, run)]);
    for (var size = 0u; size <= owner.y; size = cell_count(unpack4xU8(sorted_boxes[owner.x]))) {
        owner = vec2(owner.x + u32(size > 0u), owner.y - size);
    }
    return owner;
}

// Goes through the lane's entries, and moves on the cursor of each one's cell.
fn visit_entries(id: vec3u, groups: vec3u, writes: bool) {
    let view = view_of(id.y);
    let cells = batch.cells.x * batch.cells.y;
    let row = table_index(id, groups * LANES, 0u, cells);
    let share = share_of(slabs[view].entries, id.x, groups.x * LANES, 1u);
    if share.x >= share.y || slabs[view].entries > batch.entries {
        return;
    }
    var owner = owner_of(share.x, view);
    for (var entry = share.x; entry < share.y; entry++) {
        let quarters = unpack4xU8(sorted_boxes[owner.x]);
        let cell = cell_of(quarters, owner.y);
        let index = cell.y * batch.cells.x + cell.x;
        let cursor = table[row + index];
        table[row + index] = cursor + 1u;
        if writes {
            let start = view * batch.entries + starts[view * (cells + 1u) + index];
            lists[start + cursor] = entry_of(order[owner.x], quarters, cell);
        }
        owner = select(owner + vec2(0u, 1u), vec2(owner.x + 1u, 0u), owner.y + 1u == cell_count(quarters));
    }
}

@compute @workgroup_size(LANES)
fn count_entries(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let cells = batch.cells.x * batch.cells.y;
    for (var cell = 0u; cell < cells; cell++) {
        table[table_index(id, groups * LANES, cell, cells)] = 0u;
    }
    visit_entries(id, groups, false);
}

@compute @workgroup_size(LANES)
fn write_entries(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    visit_entries(id, groups, true);
}
