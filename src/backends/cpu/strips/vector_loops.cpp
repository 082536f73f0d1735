#include <array>
#include <cfloat>

#include "backends/cpu/strips/loops.hpp"
#include "backends/cpu/strips/scalar_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/strips/vector_loops.cpp"
#include <hwy/foreach_target.h>
// These two must come after it.
#include <hwy/contrib/math/math-inl.h>

#include "backends/cpu/strips/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

using namespace strips;

template <Op op>
void compare(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    const Tag<std::int32_t> d;
    for (std::int64_t i = 0; i < count; i += lanes<float>) {
        const Floats x = load<float>(a, i);
        const Floats y = load<float>(b, i);
        auto holds = hn::Eq(x, y);
        if constexpr (op == Op::less) holds = hn::Lt(x, y);
        if constexpr (op == Op::less_equal) holds = hn::Le(x, y);
        store<std::int32_t>(hn::IfThenElseZero(hn::RebindMask(d, holds), hn::Set(d, 1)), out, i);
    }
}

HWY_MAYBE_UNUSED void select(std::int64_t count, void* out, const void* a, const void* b, const void* c) {
    using T = std::int32_t;
    for (std::int64_t i = 0; i < count; i += lanes<T>) {
        store<T>(hn::IfThenElse(hn::Eq(load<T>(a, i), hn::Zero(Tag<T>{})), load<T>(c, i), load<T>(b, i)), out, i);
    }
}

/// Least-squares fits at Chebyshev nodes: of erf(x) / x in x² below 1, and of log(erfc(x)) in x - 1 from there to 4.
HWY_MAYBE_UNUSED HWY_INLINE Floats error_function(Floats x) {
    static constexpr std::array<float, 7> near{7.88249712e-05F, -0.0008018855F, 0.00518931194F, -0.0268543288F,
                                               0.112835975F,    -0.376126269F,  1.12837917F};
    static constexpr std::array<float, 7> far{0.000154331755F, -0.00171417514F, 0.00975009884F, -0.0414249225F,
                                              -0.843135298F,   -2.63896555F,    -1.84960553F};
    const Floats one = splat(1);
    const Floats magnitude = hn::Min(hn::Abs(x), splat(4));
    const Floats tail = exponential(polynomial(hn::Sub(magnitude, one), far));
    return hn::IfThenElse(hn::Lt(magnitude, one), hn::Mul(x, polynomial(hn::Mul(x, x), near)),
                          hn::CopySign(hn::Sub(one, tail), x));
}

/// Where `approximate` is good to a few units in the last place.
HWY_MAYBE_UNUSED constexpr std::array<float, 2> domain(Op op) {
    switch (op) {
    case Op::exp: return exponents;
    case Op::expm1: return {-80, 80};
    case Op::log: return {FLT_MIN, FLT_MAX};
    case Op::log1p: return {-0.999F, 1e30F};
    case Op::sin:
    case Op::cos: return {-1000, 1000};
    default: return {-INFINITY, INFINITY};
    }
}

template <Op op>
HWY_INLINE Floats approximate(Floats x) {
    const Tag<float> d;
    if constexpr (op == Op::exp) return exponential(x);
    if constexpr (op == Op::expm1) return hn::Expm1(d, x);
    if constexpr (op == Op::log) return hn::Log(d, x);
    if constexpr (op == Op::log1p) return hn::Log1p(d, x);
    if constexpr (op == Op::sin) return hn::Sin(d, x);
    if constexpr (op == Op::cos) return hn::Cos(d, x);
    if constexpr (op == Op::tanh) return hn::Tanh(d, x);
    return error_function(x);
}

/// The C library takes the elements outside the domain, NaN among them.
template <Op op>
void transcendental(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
    constexpr float lowest = domain(op)[0];
    constexpr float highest = domain(op)[1];
    for (std::int64_t i = 0; i < count; i += lanes<float>) {
        const Floats x = load<float>(a, i);
        Floats y = approximate<op>(x);
        auto is_done = hn::And(hn::Ge(x, splat(lowest)), hn::Le(x, splat(highest)));
        if constexpr (op == Op::exp) {
            // Masked attention scores are too common to leave to the C library.
            const auto vanishes = hn::Lt(x, splat(-104));
            y = hn::IfThenZeroElse(vanishes, y);
            is_done = hn::Or(is_done, vanishes);
        }
        store<float>(y, out, i);
        if (HWY_LIKELY(hn::AllTrue(Tag<float>{}, is_done))) continue;
        std::array<float, lanes<float>> values{};
        store<float>(x, values.data(), 0);
        float* result = static_cast<float*>(out) + i;
        for (const float value : values) {
            if (std::isnan(value) || value < lowest || value > highest) *result = apply<op>(value, value);
            ++result;
        }
    }
}

/// Needs no help from the C library: outside `exponential`'s domain the result is 1, or less than any normal number.
HWY_MAYBE_UNUSED void logistic(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
    const Floats one = splat(1);
    const Floats lowest = splat(domain(Op::exp)[0]);
    const Floats highest = splat(domain(Op::exp)[1]);
    for (std::int64_t i = 0; i < count; i += lanes<float>) {
        const Floats x = load<float>(a, i);
        const auto vanishes = hn::Gt(hn::Neg(x), highest);
        const Floats decay = exponential(hn::IfThenZeroElse(vanishes, hn::Max(hn::Neg(x), lowest)));
        const Floats y = hn::IfThenZeroElse(vanishes, hn::Div(one, hn::Add(one, decay)));
        store<float>(hn::IfThenElse(hn::IsNaN(x), x, y), out, i);
    }
}

/// Works in f64, so that exact powers stay exact. The C library takes negative bases and what is not finite.
HWY_MAYBE_UNUSED void power(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    const Tag<double> d;
    const hn::Rebind<float, Tag<double>> narrow;
    const auto* const bases = static_cast<const float*>(a);
    const auto* const exponents = static_cast<const float*>(b);
    auto* const results = static_cast<float*>(out);
    // Beyond it, an f32 is 0 or infinite.
    const auto reach = hn::Set(d, 200);
    for (std::int64_t i = 0; i < count; i += lanes<double>) {
        const auto x = hn::PromoteTo(d, hn::LoadU(narrow, bases + i));
        const auto y = hn::PromoteTo(d, hn::LoadU(narrow, exponents + i));
        const auto is_positive = hn::Gt(x, hn::Zero(d));
        // Black pixels under a gamma curve are too common to leave to the C library.
        const auto vanishes = hn::And(hn::Gt(hn::CopySign(reach, x), hn::Zero(d)), hn::Gt(y, hn::Zero(d)));
        if (HWY_LIKELY(hn::AllTrue(d, hn::And(hn::Or(is_positive, vanishes), hn::IsFinite(hn::Add(x, y)))))) {
            const auto exponent = hn::Clamp(hn::Mul(y, hn::Log(d, x)), hn::Neg(reach), reach);
            hn::StoreU(hn::DemoteTo(narrow, hn::IfThenElseZero(is_positive, hn::Exp(d, exponent))), narrow,
                       results + i);
        } else {
            for (std::int64_t k = i; k < i + lanes<double>; ++k) results[k] = std::pow(bases[k], exponents[k]);
        }
    }
}

template <class From, class To>
void convert_all(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
    using Wide = std::conditional_t<(sizeof(From) > sizeof(To)), From, To>;
    const hn::Rebind<From, Tag<Wide>> from;
    const hn::Rebind<To, Tag<Wide>> to;
    for (std::int64_t i = 0; i < count; i += lanes<Wide>) {
        const auto value = hn::LoadU(from, static_cast<const From*>(a) + i);
        if constexpr (sizeof(From) < sizeof(To)) {
            hn::StoreU(hn::PromoteTo(to, value), to, static_cast<To*>(out) + i);
        } else if constexpr (sizeof(From) > sizeof(To)) {
            hn::StoreU(hn::DemoteTo(to, value), to, static_cast<To*>(out) + i);
        } else {
            hn::StoreU(hn::ConvertTo(to, value), to, static_cast<To*>(out) + i);
        }
    }
}

/// To the nearest, with ties to even. Highway's own conversion cuts the bits off.
HWY_MAYBE_UNUSED void round_to_bf16(std::int64_t count, void* out, const void* a, const void* /*b*/,
                                    const void* /*c*/) {
    const Tag<std::uint32_t> d;
    const Tag<std::int32_t> whole;
    const hn::Rebind<std::uint16_t, Tag<float>> half;
    for (std::int64_t i = 0; i < count; i += lanes<float>) {
        const Floats x = load<float>(a, i);
        const auto bits = hn::BitCast(d, hn::IfThenElse(hn::IsNaN(x), splat(NAN), x));
        const auto bias = hn::Add(hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1)), hn::Set(d, 0x7FFF));
        const auto rounded = hn::BitCast(whole, hn::ShiftRight<16>(hn::Add(bits, bias)));
        hn::StoreU(hn::DemoteTo(half, rounded), half, static_cast<std::uint16_t*>(out) + i);
    }
}

template <class T>
MapLoop find_arithmetic(Op op) {
    switch (op) {
    case Op::neg: return map<Op::neg, T>;
    case Op::abs: return map<Op::abs, T>;
    case Op::floor: return map<Op::floor, T>;
    case Op::ceil: return map<Op::ceil, T>;
    case Op::round: return map<Op::round, T>;
    case Op::sqrt: return map<Op::sqrt, T>;
    case Op::add: return map<Op::add, T>;
    case Op::sub: return map<Op::sub, T>;
    case Op::mul: return map<Op::mul, T>;
    case Op::div: return map<Op::div, T>;
    case Op::min: return map<Op::min, T>;
    case Op::max: return map<Op::max, T>;
    default: return nullptr;
    }
}

MapLoop find_map([[maybe_unused]] Op op, [[maybe_unused]] DType type) {
    if constexpr (is_native) {
        if (op == Op::select) return size_of(type) == 4 ? select : nullptr;
        if (type != f32) return type == f64 ? find_arithmetic<double>(op) : nullptr;
        switch (op) {
        case Op::exp: return transcendental<Op::exp>;
        case Op::expm1: return transcendental<Op::expm1>;
        case Op::log: return transcendental<Op::log>;
        case Op::log1p: return transcendental<Op::log1p>;
        case Op::sin: return transcendental<Op::sin>;
        case Op::cos: return transcendental<Op::cos>;
        case Op::tanh: return transcendental<Op::tanh>;
        case Op::erf: return transcendental<Op::erf>;
        case Op::pow: return power;
        case Op::equal: return compare<Op::equal>;
        case Op::less: return compare<Op::less>;
        case Op::less_equal: return compare<Op::less_equal>;
        default: return find_arithmetic<float>(op);
        }
    }
    return nullptr;
}

MapLoop find_logistic() {
    return is_native ? logistic : nullptr;
}

MapLoop find_convert([[maybe_unused]] DType from, [[maybe_unused]] DType to) {
    if constexpr (is_native) {
        if (from == f16 && to == f32) return convert_all<hwy::float16_t, float>;
        if (from == f32 && to == f16) return convert_all<float, hwy::float16_t>;
        if (from == bf16 && to == f32) return convert_all<hwy::bfloat16_t, float>;
        if (from == f32 && to == bf16) return round_to_bf16;
        if (from == f32 && to == f64) return convert_all<float, double>;
        if (from == f64 && to == f32) return convert_all<double, float>;
        if (from == u8 && to == i32) return convert_all<std::uint8_t, std::int32_t>;
        if (from == i32 && to == f32) return convert_all<std::int32_t, float>;
    }
    return nullptr;
}

int float_lanes() {
    return lanes<float>;
}

const char* target_name() {
    return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_map);
HWY_EXPORT(find_logistic);
HWY_EXPORT(find_convert);
HWY_EXPORT(float_lanes);
HWY_EXPORT(target_name);

int vector_lanes() {
    return HWY_DYNAMIC_DISPATCH(float_lanes)();
}

std::string_view instruction_set() {
    return HWY_DYNAMIC_DISPATCH(target_name)();
}

MapLoop logistic_loop() {
    return HWY_DYNAMIC_DISPATCH(find_logistic)();
}

MapLoop vectorized::map_loop(Op op, DType type) {
    return HWY_DYNAMIC_DISPATCH(find_map)(op, type);
}

MapLoop vectorized::convert_loop(DType from, DType to) {
    return HWY_DYNAMIC_DISPATCH(find_convert)(from, to);
}

}  // namespace ferrule::cpu
#endif
