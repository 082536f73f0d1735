// One slot as an image, in place of a dense f32 tensor of height x WIDTH x 4. It overloads the functions of memory.glsl
// for a type of its own, so that any shader's text serves both. AREA has the corner and the size, in 16 bits each.

struct Element { uint index; };
const Element SLOT = Element(0u);

Element advance(Element base, int index, uint size) { return Element(base.index + uint(index)); }
#if HAS_INT64
Element advance(Element base, int64_t index, uint size) { return Element(base.index + uint(index)); }
#endif

#define HALVES(word) uvec2(word & 0xffffu, word >> 16)
#define PIXEL(at) uvec2(at.index / 4u % WIDTH, at.index / 4u / WIDTH)

// With dynamic extents a shader may stray past the frame, where the image has other contents or has ended.
#if WRITTEN
layout(set = 1, binding = BINDING) uniform restrict writeonly image2D IMAGE;

void store16(Element at, uvec4 run) {
    if (all(lessThan(PIXEL(at), HALVES(AREA.y)))) imageStore(IMAGE, ivec2(HALVES(AREA.x) + PIXEL(at)), uintBitsToFloat(run));
}
#else
layout(set = 1, binding = BINDING) uniform texture2D IMAGE;

uvec4 load16(Element at) {
    return floatBitsToUint(texelFetch(IMAGE, ivec2(HALVES(AREA.x) + min(PIXEL(at), max(HALVES(AREA.y), 1u) - 1u)), 0));
}
uvec2 load8(Element at) { return at.index % 4u == 0u ? load16(at).xy : load16(at).zw; }
uint load4(Element at) { return load16(at)[at.index % 4u]; }
#endif
