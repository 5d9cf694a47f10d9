// Each sorted splat's alpha at the region's first pixel, beside what it brings there.

#include records

@group(0) @binding(2) var<storage> order: array<u32>;
@group(0) @binding(4) var<storage> slabs: array<Slab>;
@group(0) @binding(3) var<storage, read_write> probes: array<Probe>;

@compute @workgroup_size(256)
fn explain(@builtin(global_invocation_id) id: vec3u) {
    if id.x < slabs[0].visible {
        look_from(0u);
        let record = load_record(order[id.x]);
        let alpha = kernel_alphas(record, run_at(vec2(0u))).x;
        probes[id.x] = Probe(colour_of(record), alpha, exp2(record.log2_opacity), record.depth);
    }
}
