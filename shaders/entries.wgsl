// What the two ways of binning share: the sorted splats, their boxes, and the entries that they become.

#include counting

@group(0) @binding(2) var<storage> slabs: array<Slab>;
@group(0) @binding(3) var<storage> order: array<u32>;
@group(0) @binding(4) var<storage> boxes: array<u32>;
@group(0) @binding(5) var<storage, read_write> sorted_boxes: array<u32>;
@group(0) @binding(6) var<storage, read_write> table: array<u32>;
@group(0) @binding(7) var<storage> starts: array<u32>;
@group(0) @binding(8) var<storage, read_write> lists: array<u32>;
@group(0) @binding(9) var<storage, read_write> total_area: atomic<u32>;  // of all views' boxes, in cells

// Copies the box of the splat at this place in the view's order to `sorted_boxes`.
fn gather_box(view: u32, place: u32) -> vec4u {
    let base = view * batch.slots;
    let packed_box = boxes[base + order[base + place]];
    sorted_boxes[base + place] = packed_box;
    return unpack4xU8(packed_box);
}

fn area_of(box: vec4u) -> u32 {
    return (box.z + 1u - box.x) * (box.w + 1u - box.y);
}

// The cell that has this number among a box's.
fn cell_of(quarters: vec4u, number: u32) -> vec2u {
    let box = quarters / BOX_STEPS;
    let width = box.z + 1u - box.x;
    let down = u32((f32(number) + 0.5) / f32(width));
    return box.xy + vec2(number - down * width, down);
}

fn entry_of(slot: u32, quarters: vec4u, cell: vec2u) -> u32 {
    let first = max(quarters.xy, cell * BOX_STEPS) % BOX_STEPS;
    let last = min(quarters.zw, cell * BOX_STEPS + BOX_STEPS - 1u) % BOX_STEPS;
    let covered = bits_between(first.x, last.x) | (bits_between(first.y, last.y) << BOX_STEPS);
    return slot | (covered << SLOT_BITS);
}
