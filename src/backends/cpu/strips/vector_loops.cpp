#include <array>
#include <cfloat>
#include <numbers>

#include "backends/cpu/strips/loops.hpp"
#include "backends/cpu/strips/scalar_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/strips/vector_loops.cpp"
#include <hwy/foreach_target.h>
// These two must come after it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(Tag<T>{}));
using Floats = hn::Vec<Tag<float>>;

template <class T>
HWY_INLINE auto load(const void* array, std::int64_t i) {
    return hn::LoadU(Tag<T>{}, static_cast<const T*>(array) + i);
}

template <class T, class V>
HWY_INLINE void store(V value, void* array, std::int64_t i) {
    hn::StoreU(value, Tag<T>{}, static_cast<T*>(array) + i);
}

HWY_INLINE Floats splat(float value) {
    return hn::Set(Tag<float>{}, value);
}

template <Op op, class V>
HWY_INLINE V arithmetic(V a, V b) {
    if constexpr (op == Op::neg) return hn::Neg(a);
    if constexpr (op == Op::abs) return hn::Abs(a);
    if constexpr (op == Op::floor) return hn::Floor(a);
    if constexpr (op == Op::ceil) return hn::Ceil(a);
    if constexpr (op == Op::round) return hn::Round(a);
    if constexpr (op == Op::sqrt) return hn::Sqrt(a);
    if constexpr (op == Op::add) return hn::Add(a, b);
    if constexpr (op == Op::sub) return hn::Sub(a, b);
    if constexpr (op == Op::mul) return hn::Mul(a, b);
    if constexpr (op == Op::div) return hn::Div(a, b);
    if constexpr (op == Op::min) return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
    return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

template <Op op, class T>
void map(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    const void* second = op < Op::add ? a : b;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; i += lanes<T>) {
        store<T>(arithmetic<op>(load<T>(a, i), load<T>(second, i)), out, i);
    }
}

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

/// The highest power's coefficient comes first.
HWY_INLINE Floats polynomial(Floats x, const std::array<float, 7>& coefficients) {
    Floats sum = splat(coefficients[0]);
#pragma GCC unroll 8
    for (std::size_t i = 1; i < coefficients.size(); ++i) sum = hn::MulAdd(sum, x, splat(coefficients[i]));
    return sum;
}

/// For results that are normal numbers: 2ⁿ times a least-squares fit of eʳ, where x = n log 2 + r.
HWY_INLINE Floats exponential(Floats x) {
    static constexpr std::array<float, 7> fit{
        0.0013946155F, 0.00836911945F, 0.0416662687F, 0.166665165F, 0.500000008F, 1, 1};
    // Adding this rounds to an integer, which then lies in the lowest bits.
    const Floats shift = splat(0x1.8p23F);
    const Floats shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), shift);
    const Floats n = hn::Sub(shifted, shift);
    constexpr float head = 355.0F / 512;
    constexpr auto tail = static_cast<float>(std::numbers::ln2 - head);
    const Floats r = hn::NegMulAdd(n, splat(tail), hn::NegMulAdd(n, splat(head), x));
    const Tag<std::uint32_t> bits;
    const auto exponent = hn::ShiftLeft<23>(hn::BitCast(bits, shifted));
    return hn::BitCast(Tag<float>{}, hn::Add(hn::BitCast(bits, polynomial(r, fit)), exponent));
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
    case Op::exp: return {-87, 88};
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

/// Folds the whole vectors at the start of `terms` into one. There is at least one.
template <Op op, class T>
HWY_INLINE auto fold_block(const T* terms, std::int64_t vectors, std::int64_t step) {
    auto total = load<T>(terms, 0);
    std::int64_t i = 1;
    for (; i + 4 <= vectors; i += 4) {
        const auto low = arithmetic<op>(load<T>(terms, i * step), load<T>(terms, (i + 1) * step));
        const auto high = arithmetic<op>(load<T>(terms, (i + 2) * step), load<T>(terms, (i + 3) * step));
        total = arithmetic<op>(total, arithmetic<op>(low, high));
    }
    for (; i < vectors; ++i) total = arithmetic<op>(total, load<T>(terms, i * step));
    return total;
}

/// The same in blocks, so that narrow vectors do not make for long chains of roundings.
template <Op op, class T>
HWY_INLINE auto fold_vectors(const T* terms, std::int64_t vectors, std::int64_t step) {
    constexpr std::int64_t block = 64;
    auto total = fold_block<op>(terms, HWY_MIN(vectors, block), step);
    for (std::int64_t i = block; i < vectors; i += block) {
        total = arithmetic<op>(total, fold_block<op>(terms + (i * step), HWY_MIN(vectors - i, block), step));
    }
    return total;
}

template <class T>
constexpr T neutral(Op op) {
    if (op == Op::add || op == Op::mul) return op == Op::add ? -T{0} : T{1};
    return op == Op::min ? INFINITY : -INFINITY;
}

/// Folds the lanes of a vector by halves.
template <Op op, class D>
HWY_INLINE hn::TFromD<D> fold_lanes(D /*d*/, hn::Vec<D> parts) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (hn::MaxLanes(D{}) > 1) {
        const hn::Half<D> half;
        return fold_lanes<op>(half, arithmetic<op>(hn::LowerHalf(half, parts), hn::UpperHalf(half, parts)));
    }
#endif
    return hn::GetLane(parts);
}

template <Op op, class T>
void fold_rows(std::int64_t rows, std::int64_t columns, const void* terms, void* totals) {
    const Tag<T> d;
    const std::int64_t vectors = columns / lanes<T>;
    const auto in_tail = hn::FirstN(d, columns % lanes<T>);
    const auto nothing = hn::Set(d, neutral<T>(op));
    for (std::int64_t row = 0; row < rows; ++row) {
        const T* term = static_cast<const T*>(terms) + (row * columns);
        auto parts = hn::IfThenElse(in_tail, load<T>(term, vectors * lanes<T>), nothing);
        if (vectors > 0) parts = arithmetic<op>(parts, fold_vectors<op>(term, vectors, lanes<T>));
        T& total = static_cast<T*>(totals)[row];
        total = apply<op>(total, fold_lanes<op>(d, parts));
    }
}

template <Op op, class T>
void fold_columns(std::int64_t rows, std::int64_t columns, const void* terms, void* totals) {
    if (rows == 1) return map<op, T>(columns, totals, totals, terms, nullptr);
    for (std::int64_t i = 0; i < columns; i += lanes<T>) {
        const auto folded = fold_vectors<op>(static_cast<const T*>(terms) + i, rows, columns);
        store<T>(arithmetic<op>(load<T>(totals, i), folded), totals, i);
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

/// Without vector instructions the plain loops are as fast, and Highway's emulation is not exact.
constexpr bool is_native = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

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

template <class T>
FoldLoop find_typed_fold(Op op, bool per_row) {
    switch (op) {
    case Op::add: return per_row ? fold_rows<Op::add, T> : fold_columns<Op::add, T>;
    case Op::mul: return per_row ? fold_rows<Op::mul, T> : fold_columns<Op::mul, T>;
    case Op::min: return per_row ? fold_rows<Op::min, T> : fold_columns<Op::min, T>;
    default: return per_row ? fold_rows<Op::max, T> : fold_columns<Op::max, T>;
    }
}

FoldLoop find_fold(Op op, DType type, bool per_row) {
    if (type == f32) return find_typed_fold<float>(op, per_row);
    return type == f64 ? find_typed_fold<double>(op, per_row) : nullptr;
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
HWY_EXPORT(find_fold);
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

FoldLoop vectorized::fold_loop(Op op, DType type, Totals totals) {
    return HWY_DYNAMIC_DISPATCH(find_fold)(op, type, totals == Totals::per_row);
}

}  // namespace ferrule::cpu
#endif
