// The small network that turns the nine blended values of Spacetime Gaussians (Full) into a colour.

#include lenses

@group(0) @binding(10) var<uniform> network: array<Neuron, 6>;

fn decoded(base: vec3f, steady: vec3f, timed: vec3f, pixel: vec2f) -> vec3f {
    let direction = select(normalize(ray_through(pixel)), vec3(0.0, 0.0, 1.0), LENS == ORTHOGRAPHIC);
    let ray = camera.world_from_camera * direction;
    var colour = base;
    for (var index = 0u; index < 6u; index++) {
        let neuron = network[index];
        let features = dot(neuron.steady, steady) + dot(neuron.timed, timed);
        let sight = dot(neuron.position, camera.position) + dot(neuron.ray, ray);
        colour += neuron.output * max(features + sight, 0.0);
    }
    switch DECODER {
        case SANDWICH: { return 1.0 / (1.0 + exp(-max(colour, vec3(-80.0)))); }
        case SANDWICHNOACT: { return saturate(colour); }
        default: { return colour; }
    }
}
