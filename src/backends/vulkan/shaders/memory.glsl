// Tensors are reached by address, so neither the size nor the number of a device's bindings limits a kernel.

#if HAS_INT64
#define Address uint64_t
Address advance(Address base, int index, uint size) { return base + uint64_t(uint(index)) * size; }
Address advance(Address base, int64_t index, uint size) { return base + uint64_t(index) * size; }
#else
#define Address uvec2
Address advance(Address base, int index, uint size) {
    uint high, low, carry;
    umulExtended(uint(index), size, high, low);
    low = uaddCarry(base.x, low, carry);
    return uvec2(low, base.y + high + carry);
}
// It lets a kernel with wide indices get as far as being refused by name.
Address advance(Address base, int64_t index, uint size) {
    return unpackUint2x32(packUint2x32(base) + uint64_t(index) * size);
}
#endif

// A dispatch may be one slice of a kernel's groups, of which there are fewer than 2^31.
layout(push_constant) uniform Slice { uint first_group; };

// 0, but no optimiser can tell.
uint hidden_zero() { return first_group >> 31; }

#if HIDES_UNIFORM_LOADS
// It adds 0, in a way that the driver must take to differ from lane to lane.
Address to_load(Address at) { return advance(at, int(gl_LocalInvocationID.x), hidden_zero()); }
#else
#define to_load(at) at
#endif

// No kernel reads a tensor that it writes, so a driver may move and cache loads freely.
#define ACCESSORS(BYTES, Stored, Held)                                                                              \
    layout(buffer_reference, buffer_reference_align = BYTES) restrict readonly buffer In##BYTES { Stored value; };  \
    layout(buffer_reference, buffer_reference_align = BYTES) restrict writeonly buffer Out##BYTES { Stored value; }; \
    Held load##BYTES(Address at) { return Held(In##BYTES(to_load(at)).value); }                                     \
    void store##BYTES(Address at, Held run) { Out##BYTES(at).value = Stored(run); }

ACCESSORS(1, uint8_t, uint)
ACCESSORS(2, uint16_t, uint)
ACCESSORS(4, uint, uint)
ACCESSORS(8, uvec2, uvec2)
ACCESSORS(16, uvec4, uvec4)

// What cooperative matrices are loaded from.
layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer Runs { uvec4 runs[]; };
