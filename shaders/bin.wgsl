// List each cell's splats, nearest first: `count_entries`, then scan.wgsl, then `write_entries`.
// Splats arrive sorted and keep their order, so the lists need no sort of their own.

#include entries

const LANES = 256u;
const LINES = MAX_CELLS_ACROSS;
const WORDS = LANES / 32u;
const MAX_ROUNDS = 32u;  // which leaves a cursor 27 bits

var<workgroup> corners: array<atomic<u32>, MAX_CELLS>;
var<workgroup> block_area: atomic<u32>;
var<workgroup> cursors: array<atomic<u32>, MAX_CELLS>;
// A bit for each lane whose splat covers the column or row.
var<workgroup> columns: array<array<atomic<u32>, LINES>, WORDS>;
var<workgroup> rows: array<array<atomic<u32>, LINES>, WORDS>;
var<workgroup> held: array<vec2u, LANES>;  // each lane's slot and box
var<workgroup> entries_until: array<u32, LANES>;

// The first and past-the-last places in the sorted order that fall to a workgroup.
fn block_of(group: vec3u, groups: vec3u) -> vec2u {
    return share_of(slabs[view_of(group.y)].visible, group.x, groups.x, LANES);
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
    let cells = batch.cells.x * batch.cells.y;
    for (var cell = lane; cell < cells; cell += LANES) {
        atomicStore(&corners[cell], 0u);
    }
    atomicStore(&block_area, 0u);
    workgroupBarrier();

    let block = block_of(group, groups);
    var area = 0u;
    for (var place = block.x + lane; place < block.y; place += LANES) {
        let box = gather_box(view_of(group.y), place);
        let first = box.xy / BOX_STEPS;
        let after = box.zw / BOX_STEPS + 1u;
        mark_corner(first, 1);
        mark_corner(vec2(after.x, first.y), -1);
        mark_corner(vec2(first.x, after.y), -1);
        mark_corner(after, 1);
        area += area_of(box);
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
            table[table_index(group, groups, cell, cells)] = sum;
        }
    }
    if lane == 0u {
        atomicAdd(&total_area, atomicLoad(&block_area) / (BOX_STEPS * BOX_STEPS));
    }
}

// Turns each lane's number of cells into a running total within its word.
fn sum_entries(word: u32) {
    var sizes: array<u32, 32>;
    for (var lane = 0u; lane < 32u; lane++) {
        sizes[lane] = entries_until[32u * word + lane];
    }
    var sum = 0u;
    for (var lane = 0u; lane < 32u; lane++) {
        sum += sizes[lane];
        entries_until[32u * word + lane] = sum;
    }
}

// The lane whose splat has this one of a word's entries.
fn owner_of(entry: u32, word: u32) -> u32 {
    var lane = 32u * word;
    for (var level = 0u; level < 5u; level++) {
        let step = 16u >> level;
        lane += select(0u, step, entries_until[lane + step - 1u] <= entry);
    }
    return lane;
}

fn write_entry(entry: u32, word: u32, round: u32) {
    let owner = owner_of(entry, word);
    let quarters = unpack4xU8(held[owner].y);
    let cell = cell_of(quarters, entries_until[owner] - 1u - entry);

    var rank = vec2(0u);
    for (var other = 0u; other < WORDS; other++) {
        rank += rank_in(atomicLoad(&columns[other][cell.x]) & atomicLoad(&rows[other][cell.y]), other, owner);
    }
    // The cell's first splat moves its cursor on. The round in the low bits tells the others if it has yet.
    let cursor = &cursors[cell.y * batch.cells.x + cell.x];
    let seen = atomicLoad(cursor);
    let start = seen / MAX_ROUNDS - select(0u, rank.y, seen % MAX_ROUNDS == round);
    if rank.x == 0u {
        atomicStore(cursor, (start + rank.y) * MAX_ROUNDS + round);
    }
    lists[start + rank.x] = entry_of(held[owner].x, quarters, cell);
}

fn slot_and_box(place: u32) -> vec2u {
    return vec2(order[place], sorted_boxes[place]);
}

// In each round, lanes take a splat each and mark its rows and columns. They then share out the entries
// evenly, so that one huge splat does not hold up its neighbours.
@compute @workgroup_size(LANES)
fn write_entries(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let view = view_of(group.y);
    let base = view * batch.slots;
    let cells = batch.cells.x * batch.cells.y;
    let block = block_of(group, groups);
    if block.x >= block.y || slabs[view].entries > batch.entries {
        return;
    }
    for (var cell = lane; cell < cells; cell += LANES) {
        let before = starts[view * (cells + 1u) + cell] + table[table_index(group, groups, cell, cells)];
        atomicStore(&cursors[cell], (view * batch.entries + before) * MAX_ROUNDS);
    }

    var round = 1u;
    var next = slot_and_box(base + min(block.x + lane, block.y - 1u));
    for (var first = block.x; first < block.y; first += LANES) {
        let mine = next;
        next = slot_and_box(base + min(first + LANES + lane, block.y - 1u));
        let box = unpack4xU8(mine.y) / BOX_STEPS;
        let size = select(vec2(0u), box.zw + 1u - box.xy, first + lane < block.y);
        workgroupBarrier();
        held[lane] = mine;
        entries_until[lane] = size.x * size.y;
        for (var line = 0u; line < LINES; line += 32u) {
            atomicStore(&columns[lane / 32u][line + lane % 32u], 0u);
            atomicStore(&rows[lane / 32u][line + lane % 32u], 0u);
        }
        workgroupBarrier();
        for (var x = box.x; x < box.x + size.x; x++) {
            atomicOr(&columns[lane / 32u][x], 1u << (lane % 32u));
        }
        for (var y = box.y; y < box.y + size.y; y++) {
            atomicOr(&rows[lane / 32u][y], 1u << (lane % 32u));
        }
        if lane >= LANES - WORDS {
            sum_entries(lane % WORDS);
        }
        workgroupBarrier();
        for (var entry = lane % 32u; entry < entries_until[lane | 31u]; entry += 32u) {
            write_entry(entry, lane / 32u, round);
        }
        round++;
    }
}
