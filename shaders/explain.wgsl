// Each splat's alpha at the region's first pixel, beside what it brings there.

#include splat

@group(0) @binding(2) var<storage> depths: array<u32>;
@group(0) @binding(3) var<storage> records: array<Record>;
@group(0) @binding(4) var<storage, read_write> probes: array<Probe>;

@compute @workgroup_size(256)
fn explain(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x;
    if row >= arrayLength(&depths) {
        return;
    }
    var probe: Probe;
    if depths[row] != CULLED {
        let splat = records[row];
        probe.colour = unpack_channels(splat.layers[0], 0u);
        probe.alpha = alpha_at(splat, batch.corner + 0.5, 0u);
        probe.opacity = exp2(splat.log2_opacity);
        probe.depth = bitcast<f32>(depths[row]);
    }
    probes[row] = probe;
}
