// `to_NAME` for every element type, and the bits of floats.

// Drops the low bits, rounding to nearest with ties to even.
uint round_off(uint bits, uint count) { return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1u)) >> count; }

uint bf16_bits(float x) { return isnan(x) ? 0x7fc0u : round_off(floatBitsToUint(x), 16); }

#if ROUNDS_HALVES
uint f16_bits(vec2 pair) { return packFloat2x16(f16vec2(pair)); }
vec2 f16_values(uint bits) { return vec2(unpackFloat2x16(bits)); }
#else
// packHalf2x16 may round in any direction.
uint f16_bits(float x) {
    const uint magnitude = floatBitsToUint(x) & 0x7fffffffu;
    uint bits = round_off(magnitude - (112u << 23), 13);
    if (magnitude < 113u << 23) bits = uint(roundEven(abs(x) * 16777216.0));
    if (magnitude >= 143u << 23) bits = magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u;
    return bits | (floatBitsToUint(x) >> 16 & 0x8000u);
}
uint f16_bits(vec2 pair) { return f16_bits(pair.x) | f16_bits(pair.y) << 16; }
vec2 f16_values(uint bits) { return unpackHalf2x16(bits); }
#endif

uint op_to_bits(float x) { return floatBitsToUint(x); }
uint64_t op_to_bits(double x) { return packUint2x32(unpackDouble2x32(x)); }
float op_from_bits(uint bits) { return uintBitsToFloat(bits); }
double op_from_bits(uint64_t bits) { return packDouble2x32(unpackUint2x32(bits)); }

// NVIDIA's driver drops a conversion that the next one seems to undo, even if the result is `precise`.
float round_to_f16(float x) { return f16_values(f16_bits(vec2(x, 0)) ^ hidden_zero()).x; }

// Mesa 22 miscompiles comparisons of an int64_t that it can see is a widened int.
int64_t widen(int x) { return packInt2x32(ivec2(x, x >> 31)); }
int64_t widen(uint x) { return int64_t(x); }
int64_t widen(bool x) { return int64_t(x); }
int64_t widen(int64_t x) { return x; }
int64_t widen(uint64_t x) { return int64_t(x); }

#define CASTS_FROM_ANY(T)                                                      \
    bool to_boolean(T x) { return x != T(0); }                                 \
    float to_f16(T x) { return round_to_f16(float(x)); }                       \
    float to_bf16(T x) { return uintBitsToFloat(bf16_bits(float(x)) << 16); }  \
    float to_f32(T x) { return float(x); }                                     \
    double to_f64(T x) { return double(x); }

#define CASTS_FROM_INTEGER(T)                                  \
    CASTS_FROM_ANY(T)                                          \
    int to_i8(T x) { return bitfieldExtract(int(x), 0, 8); }   \
    int to_u8(T x) { return int(x) & 0xff; }                   \
    int to_i16(T x) { return bitfieldExtract(int(x), 0, 16); } \
    int to_u16(T x) { return int(x) & 0xffff; }                \
    int to_i32(T x) { return int(x); }                         \
    uint to_u32(T x) { return uint(x); }                       \
    int64_t to_i64(T x) { return widen(x); }                   \
    uint64_t to_u64(T x) { return uint64_t(x); }

// A conversion out of range is undefined. Where T cannot hold `highest`, it rounds up to the first value out of range.
#define SATURATING_CAST(T, name, To, lowest, highest) \
    To name(T x) { return isnan(x) ? To(0) : x <= T(lowest) ? To(lowest) : x >= T(highest) ? To(highest) : To(x); }

#define CASTS_FROM_REAL(T)                                                                          \
    CASTS_FROM_ANY(T)                                                                               \
    SATURATING_CAST(T, to_i8, int, -128, 127)                                                       \
    SATURATING_CAST(T, to_u8, int, 0, 255)                                                          \
    SATURATING_CAST(T, to_i16, int, -32768, 32767)                                                  \
    SATURATING_CAST(T, to_u16, int, 0, 65535)                                                       \
    SATURATING_CAST(T, to_i32, int, int(0x80000000u), 0x7fffffff)                                   \
    SATURATING_CAST(T, to_u32, uint, 0u, 0xffffffffu)                                               \
    SATURATING_CAST(T, to_i64, int64_t, int64_t(0x8000000000000000ul), 0x7fffffffffffffffl)         \
    SATURATING_CAST(T, to_u64, uint64_t, 0ul, 0xfffffffffffffffful)

CASTS_FROM_INTEGER(bool)
CASTS_FROM_INTEGER(int)
CASTS_FROM_INTEGER(uint)
CASTS_FROM_INTEGER(int64_t)
CASTS_FROM_INTEGER(uint64_t)
CASTS_FROM_REAL(float)
CASTS_FROM_REAL(double)
