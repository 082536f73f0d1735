// `op_NAME` on booleans and integers, and the table that the sine needs.

bool op_bit_not(bool a) { return !a; }
bool op_bit_and(bool a, bool b) { return a && b; }
bool op_bit_or(bool a, bool b) { return a || b; }
bool op_bit_xor(bool a, bool b) { return a != b; }
bool op_equal(bool a, bool b) { return a == b; }
bool op_select(bool test, bool a, bool b) { return test ? a : b; }

// What is compared in place of a number. Mesa 22 gets a signed comparison of a widened int with a constant wrong, so
// 64-bit integers are compared without a sign.
int ordered(int a) { return a; }
uint ordered(uint a) { return a; }
uint64_t ordered(int64_t a) { return uint64_t(a) ^ 0x8000000000000000ul; }
uint64_t ordered(uint64_t a) { return a; }
float ordered(float a) { return a; }
double ordered(double a) { return a; }

float unfused_sub(float a, float b) {
    precise float difference = a - b;
    return difference;
}

#define NUMBER_OPS(T)                              \
    T op_neg(T a) { return -a; }                   \
    T op_add(T a, T b) { return a + b; }           \
    T op_sub(T a, T b) { return a - b; }           \
    T op_mul(T a, T b) { return a * b; }           \
    bool op_equal(T a, T b) { return a == b; }     \
    bool op_less(T a, T b) { return ordered(a) < ordered(b); }        \
    bool op_less_equal(T a, T b) { return ordered(a) <= ordered(b); } \
    T op_select(bool test, T a, T b) { return test ? a : b; }

// GLSL leaves undefined: division by 0, the lowest value divided by -1, `%` of a negative, and a shift past the width.
#define INTEGER_OPS(T, Unsigned, BITS)                                                   \
    NUMBER_OPS(T)                                                                        \
    T op_abs(T a) { return op_less(a, T(0)) ? -a : a; }                                  \
    T op_min(T a, T b) { return min(a, b); }                                             \
    T op_max(T a, T b) { return max(a, b); }                                             \
    T op_div(T a, T b) { return b == T(0) ? T(0) : b == ~T(0) && ~T(0) < T(0) ? -a : a / b; } \
    T op_rem(T a, T b) { return b == T(0) ? T(0) : a - op_div(a, b) * b; }               \
    T op_bit_not(T a) { return ~a; }                                                     \
    T op_bit_and(T a, T b) { return a & b; }                                             \
    T op_bit_or(T a, T b) { return a | b; }                                              \
    T op_bit_xor(T a, T b) { return a ^ b; }                                             \
    T op_shift_left(T a, T b) { return Unsigned(b) < BITS ? a << uint(b) : T(0); }       \
    T op_shift_right(T a, T b) { return Unsigned(b) < BITS ? a >> uint(b) : op_less(a, T(0)) ? ~T(0) : T(0); }

INTEGER_OPS(int, uint, 32u)
INTEGER_OPS(uint, uint, 32u)
INTEGER_OPS(int64_t, uint64_t, 64u)
INTEGER_OPS(uint64_t, uint64_t, 64u)

// The bits of 2/pi, after 64 zeros that stand before the point.
const uint two_over_pi[40] = {
    0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u,
    0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu,
    0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u, 0x9c845f8bu, 0xbdf9283bu,
    0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du,
    0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u, 0xfc7b6babu};

// Arithmetic modulo 2^128, with the highest word first.
uvec4 add_words(uvec4 a, uvec4 b) {
    uvec4 carries, sum = uaddCarry(a, b, carries);
    uint third, second;
    sum.z = uaddCarry(sum.z, carries.w, third);
    sum.y = uaddCarry(sum.y, carries.z + third, second);
    sum.x += carries.y + second;
    return sum;
}

uvec4 multiply_words(uvec4 a, uint factor) {
    uvec4 high, low;
    umulExtended(a, uvec4(factor), high, low);
    return add_words(low, uvec4(high.yzw, 0));
}
