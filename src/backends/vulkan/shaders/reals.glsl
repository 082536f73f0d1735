// Arithmetic on `real`, and what the elementary functions need to know of its bits. It is read once for each width.

#undef INFINITY
#undef NOT_A_NUMBER
#undef FRACTION_BITS
#undef MAX_EXPONENT
#undef BY_WIDTH

#if REAL_BITS == 32
#define INFINITY uintBitsToFloat(0x7f800000u)
#define NOT_A_NUMBER uintBitsToFloat(0x7fc00000u)
#define FRACTION_BITS 23
#define MAX_EXPONENT 127
#define BY_WIDTH(narrow, wide) narrow
// The word that holds the sign and the exponent.
uint top_word(float x) { return floatBitsToUint(x); }
float with_top_word(float x, uint word) { return uintBitsToFloat(word); }
uvec2 mantissa_of(float x) { return uvec2(floatBitsToUint(x) & 0x7fffffu | 0x800000u, 0); }
#else
#define INFINITY packDouble2x32(uvec2(0, 0x7ff00000u))
#define NOT_A_NUMBER packDouble2x32(uvec2(0, 0x7ff80000u))
#define FRACTION_BITS 52
#define MAX_EXPONENT 1023
#define BY_WIDTH(narrow, wide) wide
uint top_word(double x) { return unpackDouble2x32(x).y; }
double with_top_word(double x, uint word) { return packDouble2x32(uvec2(unpackDouble2x32(x).x, word)); }
uvec2 mantissa_of(double x) { return uvec2(unpackDouble2x32(x).x, top_word(x) & 0xfffffu | 0x100000u); }
#endif

bool has_sign(real x) { return top_word(x) >> 31 != 0; }
bool is_finite(real x) { return abs(x) < INFINITY; }
real with_sign_of(real x, real model) {
    return with_top_word(x, top_word(x) & 0x7fffffffu | top_word(model) & 0x80000000u);
}

// floor(log2(|x|)), for a normal x.
int stored_exponent(real x) { return int((top_word(x) & 0x7fffffffu) >> FRACTION_BITS % 32) - MAX_EXPONENT; }

// x * 2^n. It goes in two steps, so that n may be twice as large as any exponent.
real scale(real x, int n) {
    n = clamp(n, 2 - 2 * MAX_EXPONENT, 2 * MAX_EXPONENT);
    precise real halfway = x * with_top_word(real(0), uint(n / 2 + MAX_EXPONENT) << FRACTION_BITS % 32);
    precise real scaled = halfway * with_top_word(real(0), uint(n - n / 2 + MAX_EXPONENT) << FRACTION_BITS % 32);
    return scaled;
}

// floor(log2(|x|)), for any finite x but 0.
int exponent_of(real x) {
    return stored_exponent(x) > -MAX_EXPONENT ? stored_exponent(x) : stored_exponent(scale(x, 64)) - 64;
}

NUMBER_OPS(real)
real op_abs(real x) { return abs(x); }
real op_floor(real x) { return floor(x); }
real op_ceil(real x) { return ceil(x); }
real op_sqrt(real x) { return x < 0 ? NOT_A_NUMBER : sqrt(x); }
real op_min(real a, real b) { return b < a || isnan(b) ? b : a; }
real op_max(real a, real b) { return b > a || isnan(b) ? b : a; }

real op_round(real x) {
#if REAL_BITS == 32
    return roundEven(x);
#else
    // Some drivers' roundEven is wrong on doubles. From 2^52 on every double is whole, so the addition rounds.
    precise double rounded = abs(x) + 4503599627370496.0lf - 4503599627370496.0lf;
    return abs(x) < 4503599627370496.0lf ? with_sign_of(rounded, x) : x;
#endif
}

real op_div(real a, real b) {
#if REAL_BITS == 32
    // A GPU multiplies by a rough reciprocal. That must not underflow, and one correction makes 21 / 7 exactly 3.
    const float shrink = abs(b) > 1e37 ? 0.0625 : 1;
    precise float dividend = a * shrink, divisor = b * shrink;
    precise float rough = dividend / divisor;
    precise float excess = fma(rough, divisor, -dividend);
    precise float better = fma(-excess, 1 / divisor, rough);
    return excess != 0 && is_finite(better) ? better : rough;
#else
    return a / b;
#endif
}

// Long division. Each subtraction is of numbers within a factor of two, and so exact.
real op_rem(real a, real b) {
    if (!is_finite(a) || isnan(b) || b == 0) return NOT_A_NUMBER;
    real rest = abs(a);
    while (rest >= abs(b)) {
        const int shift = exponent_of(rest) - exponent_of(b);
        const real multiple = scale(scale(abs(b), shift / 2), shift - shift / 2);
        rest -= multiple > rest ? multiple / 2 : multiple;
    }
    return with_sign_of(rest, a);
}
