// The elementary functions on `real`. GLSL has none on doubles, and promises so little of most on floats (a sine may be
// off by 2^-11, and by anything past pi) that only its exponential is used. Each function brings its argument into a
// short interval and sums a Taylor series there, whose coefficients fold to constants once its loop is unrolled.

#define PI real(3.14159265358979323846lf)
#define LN2 real(0.69314718055994530942lf)
#define SQRT2 real(1.41421356237309504880lf)

// exp(x) - 1, for |x| up to 0.5.
real expm1_series(real x) {
    real sum = 0;
    [[unroll]] for (int n = BY_WIDTH(8, 15); n > 0; --n) sum = (1 + sum) * x * (1 / real(n));
    return sum;
}

real op_exp(real x) {
#if REAL_BITS == 32
    return exp(x);
#else
    if (!(abs(x) < 800)) return x < 0 ? 0 : x * INFINITY;
    // The first part of ln 2 is short enough that its product with n is exact.
    const double n = op_round(x / LN2);
    precise double rest = x - n * 0.693147180369123816490lf - n * 1.90821492927058770002e-10lf;
    return scale(1 + expm1_series(rest), int(n));
#endif
}

real op_expm1(real x) { return abs(x) < 0.5 ? expm1_series(x) : op_exp(x) - 1; }

// x + x * square / 3 + x * square^2 / 5 + ..., for |x| up to 0.2: atanh(x) or, with the square negated, atan(x).
real odd_series(real x, real square) {
    real sum = 0;
    [[unroll]] for (int n = BY_WIDTH(11, 23); n > 1; n -= 2) sum = (sum + 1 / real(n)) * square;
    return x + x * sum;
}

// log(1 + x), for 1 + x within a factor of sqrt(2) of 1.
real log1p_series(real x) {
    const real ratio = x / (2 + x);
    return 2 * odd_series(ratio, ratio * ratio);
}

// log(x) - exponent * log(2), for a positive and finite x.
real log_of_mantissa(real x, out int exponent) {
    exponent = exponent_of(x);
    if (scale(x, -exponent) > SQRT2) ++exponent;
    return log1p_series(scale(x, -exponent) - 1);
}

real op_log(real x) {
    if (!(x > 0 && is_finite(x))) return x == 0 ? -INFINITY : x < 0 ? NOT_A_NUMBER : x;
    int exponent;
    const real rest = log_of_mantissa(x, exponent);
    return rest + exponent * LN2;
}

real op_log1p(real x) { return x > -0.29 && x < 0.41 ? log1p_series(x) : op_log(1 + x); }

real positive_power(real x, real y) {
    if (y == floor(y) && abs(y) <= 64 && abs(y * (abs(exponent_of(x)) + 1)) < MAX_EXPONENT) {
        // Multiplying keeps exact what can be exact, such as 3^4.
        real product = 1;
        for (int n = int(abs(y)); n > 0; n /= 2, x *= x) {
            if (n % 2 == 1) product *= x;
        }
        return y < 0 ? op_div(real(1), product) : product;
    }
    int exponent;
    const real rest = log_of_mantissa(x, exponent);
    const real rough = y * (exponent + rest / LN2);
    if (abs(rough) > MAX_EXPONENT + 64) return rough < 0 ? real(0) : INFINITY;
    // The power of two is taken out through a short part of y, whose product with the exponent is exact.
    const real whole = op_round(rough);
    precise real short_y = op_round(y * 64) / 64;
    precise real twos = short_y * exponent - whole + (y - short_y) * exponent;
    return scale(op_exp(twos * LN2 + y * rest), int(whole));
}

real op_pow(real x, real y) {
    if (y == 0 || x == 1 || (x == -1 && isinf(y))) return 1;
    if (isnan(x) || isnan(y) || (x < 0 && is_finite(x) && y != floor(y))) return NOT_A_NUMBER;
    real power = (abs(x) > 1) == (y > 0) ? INFINITY : real(0);
    if (x != 0 && is_finite(x) && is_finite(y)) power = abs(x) == 1 ? real(1) : positive_power(abs(x), y);
    const bool is_odd = y == floor(y) && y / 2 != floor(y / 2);
    // A choice between `power` and its signed copy is miscompiled by lavapipe on LLVM 15 with AVX-512.
    return with_sign_of(power, is_odd ? x : real(1));
}

// The angle |x|, which is at least 1/2, as a fraction of a turn: fixed point with the highest word first (Payne and
// Hanek). The bits of 2/pi that would give whole turns are skipped, so large angles are as exact as small ones.
uvec4 fraction_of_turn(real x) {
    const uint first_bit = stored_exponent(x) - FRACTION_BITS + 62;
    const uint first = first_bit / 32, shift = first_bit % 32;
    // Choosing is cheaper than indexing, for which drivers copy the table to each thread's memory.
    uvec4 high = uvec4(0);
    uvec2 low = uvec2(0);
    [[unroll]] for (int i = 0; i <= BY_WIDTH(5, 32); ++i) {
        const uvec4 words = uvec4(two_over_pi[i], two_over_pi[i + 1], two_over_pi[i + 2], two_over_pi[i + 3]);
        high = mix(high, words, bvec4(first == i));
        low = mix(low, uvec2(two_over_pi[i + 4], two_over_pi[i + 5]), bvec2(first == i));
    }
    high = high << shift | uvec4(high.yzw, low.x) >> 1 >> 31 - shift;
#if REAL_BITS == 32
    return multiply_words(high, mantissa_of(x).x);
#else
    const uint fifth = low.x << shift | low.y >> 1 >> 31 - shift;
    uint from_fifth, unused;
    umulExtended(fifth, mantissa_of(x).x, from_fifth, unused);
    return add_words(add_words(multiply_words(high, mantissa_of(x).x), uvec4(0, 0, 0, from_fifth)),
                     multiply_words(uvec4(high.yzw, fifth), mantissa_of(x).y));
#endif
}

// |x| less the nearest whole number of quarter turns.
real reduce_angle(real x, out uint quarters) {
    const bool is_small = abs(x) < PI / 4;
    uvec4 turn = fraction_of_turn(max(abs(x), 0.5));
    quarters = mix((turn.x + (1u << 29)) >> 30, 0u, is_small);
    turn.x -= quarters << 30;
    const bool is_short = int(turn.x) < 0;
    turn = mix(turn, ~turn, bvec4(is_short));
    const real word = real(1.0lf / 4294967296.0lf);
    const real turns = (((real(turn.w) * word + real(turn.z)) * word + real(turn.y)) * word + real(turn.x)) * word;
    const real rest = turns * (2 * PI);
    return mix(NOT_A_NUMBER, mix(mix(rest, -rest, is_short), abs(x), is_small), is_finite(x));
}

// sin(angle + quarters * pi / 2), for an angle within an eighth of a turn.
real sine(real angle, uint quarters) {
    const bool is_cosine = quarters % 2 == 1;
    real sum = 1;
    [[unroll]] for (int n = BY_WIDTH(10, 18); n > 0; n -= 2) {
        sum = 1 - sum * angle * angle * mix(1 / real(n * (n + 1)), 1 / real(n * (n - 1)), is_cosine);
    }
    sum = mix(sum * angle, sum, is_cosine);
    return mix(sum, -sum, quarters % 4 >= 2);
}

real op_sin(real x) {
    uint quarters;
    const real angle = reduce_angle(x, quarters);
    return sine(angle, quarters + 2 * uint(has_sign(x)));
}

real op_cos(real x) {
    uint quarters;
    const real angle = reduce_angle(x, quarters);
    return sine(angle, quarters + 1);
}

real op_tan(real x) {
    uint quarters;
    const real angle = reduce_angle(x, quarters);
    return sine(angle, quarters + 2 * uint(has_sign(x))) / sine(angle, quarters + 1);
}

real op_atan2(real y, real x) {
    if (isnan(x) || isnan(y)) return NOT_A_NUMBER;
    const bool is_steep = abs(y) > abs(x);
    real slope = op_div(is_steep ? abs(x) : abs(y), is_steep ? abs(y) : abs(x));
    if (abs(x) == abs(y)) slope = y == 0 ? 0 : 1;
    // Halving the angle twice brings it within reach of the series.
    [[unroll]] for (int i = 0; i < 2; ++i) slope /= 1 + sqrt(1 + slope * slope);
    real angle = 4 * odd_series(slope, -slope * slope);
    if (is_steep) angle = PI / 2 - angle;
    return with_sign_of(has_sign(x) ? PI - angle : angle, y);
}

real other_side(real x) {
    precise real square = (1 - x) * (1 + x);
    return op_sqrt(square);
}

real op_atan(real x) { return op_atan2(x, real(1)); }
real op_asin(real x) { return op_atan2(x, other_side(x)); }
real op_acos(real x) { return op_atan2(other_side(x), x); }

real op_cosh(real x) {
    // Squaring last keeps finite the results just short of overflow.
    const real root = op_exp(abs(x) / 2);
    precise real rising = root / 2 * root;
    return rising + 0.25 / rising;
}

real op_sinh(real x) {
    if (abs(x) > 20) return with_sign_of(op_cosh(x), x);
    const real grown = op_expm1(abs(x));
    return with_sign_of((grown + grown / (grown + 1)) / 2, x);
}

real op_tanh(real x) {
    const real grown = op_expm1(2 * abs(x));
    return with_sign_of(abs(x) > 1 ? 1 - 2 / (grown + 2) : grown / (grown + 2), x);
}

real op_asinh(real x) {
    const real size = abs(x);
    return with_sign_of(size > 1e9 ? op_log(size) + LN2 : op_log1p(size + x * x / (1 + sqrt(1 + x * x))), x);
}

real op_acosh(real x) {
    precise real excess = x - 1;
    if (x < 1) return NOT_A_NUMBER;
    return x > 1e9 ? op_log(x) + LN2 : op_log1p(excess + sqrt(excess * (excess + 2)));
}

real op_atanh(real x) {
    return abs(x) > 1 ? NOT_A_NUMBER : with_sign_of(op_log1p(2 * abs(x) / (1 - abs(x))) / 2, x);
}

real op_erf(real x) {
#if REAL_BITS == 32
    if (abs(x) > 0.75) {
        // Abramowitz and Stegun, formula 7.1.26.
        const float t = 1 / (1 + 0.3275911 * abs(x));
        const float tail =
            t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
        return with_sign_of(1 - tail * exp(-x * x), x);
    }
    float sum = 1;
    [[unroll]] for (int n = 8; n > 0; --n) sum = 1 + sum * x * x * (2 / float(2 * n + 1));
#else
    if (abs(x) > 6) return with_sign_of(1.0lf, x);
    double sum = 1;
    for (int n = 110; n > 0; --n) sum = 1 + sum * x * x * 2 / double(2 * n + 1);
#endif
    // Every term of this series is positive, so nothing cancels.
    return real(1.12837916709551257390lf) * x * op_exp(-x * x) * sum;
}
