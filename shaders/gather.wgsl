// For scenes whose records outgrow one binding: copy one part's share of a slab of the sorted order into
// buffers that the later stages can bind, where the slab then stands in order.

#include splat

@group(0) @binding(2) var<uniform> part: Span;
@group(0) @binding(3) var<storage> order: array<u32>;
@group(0) @binding(4) var<storage> records: array<Record>;
@group(0) @binding(5) var<storage> boxes: array<u32>;
@group(0) @binding(6) var<storage, read_write> slab_order: array<u32>;
@group(0) @binding(7) var<storage, read_write> slab_records: array<Record>;
@group(0) @binding(8) var<storage, read_write> slab_boxes: array<u32>;

@compute @workgroup_size(256)
fn gather(@builtin(global_invocation_id) id: vec3u) {
    let place = id.x;
    if place >= arrayLength(&order) {
        return;
    }
    let row = order[place] - part.first;
    if row < part.count {
        slab_order[place] = place;
        slab_records[place] = records[row];
        slab_boxes[place] = boxes[row];
    }
}
