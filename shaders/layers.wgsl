// What each layer of the canvas blends. render/channels.py lays the channels out in layers.

const_assert LAYERS <= MAX_LAYERS;

// LAYER_SOURCES has four bits for each layer. The top one is set where project.wgsl stores the layer's
// values; the other layers take theirs from the record.
const STORED_BITS = LAYER_SOURCES & 0x88888888u;

fn source_of(layer: u32) -> u32 {
    return (LAYER_SOURCES >> (4u * layer)) & 15u;
}

fn is_stored(layer: u32) -> bool {
    return source_of(layer) >= 8u;
}

// A stored layer's place among a splat's STORED_LAYERS values.
fn stored_index(layer: u32) -> u32 {
    return countOneBits(STORED_BITS & ((1u << (4u * layer)) - 1u));
}
