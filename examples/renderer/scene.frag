#version 450

// A turning spiral, with both hard edges and smooth shades.
layout(location = 0) in vec2 position;
layout(location = 0) out vec4 colour;
layout(push_constant) uniform Frame { float time; };

void main() {
    const float arm = sin(5 * atan(position.y, position.x) + 12 * length(position) - time);
    colour = vec4(step(0, arm), 0.5 + 0.5 * arm, 0.5 + 0.5 * position.x, 1);
}
