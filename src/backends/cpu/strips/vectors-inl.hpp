// What the vector loops of strips share. Highway includes this once for each instruction set, hence the unusual guard.
#if defined(FERRULE_CPU_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_CPU_VECTORS_INL
#undef FERRULE_CPU_VECTORS_INL
#else
#define FERRULE_CPU_VECTORS_INL
#endif

#include <array>
#include <numbers>

#include <hwy/highway.h>

#include "base/op.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE::strips {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
inline constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(Tag<T>{}));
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

/// The highest power's coefficient comes first.
HWY_INLINE Floats polynomial(Floats x, const std::array<float, 7>& coefficients) {
    Floats sum = splat(coefficients[0]);
#pragma GCC unroll 8
    for (std::size_t i = 1; i < coefficients.size(); ++i) sum = hn::MulAdd(sum, x, splat(coefficients[i]));
    return sum;
}

/// Where `exponential` is good, since its results are normal numbers.
inline constexpr std::array<float, 2> exponents{-87, 88};

/// 2ⁿ times a least-squares fit of eʳ, where x = n log 2 + r.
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

/// Without vector instructions the plain loops are as fast, and Highway's emulation is not exact.
inline constexpr bool is_native = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <Op op, class T>
void map(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    const void* second = op < Op::add ? a : b;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; i += lanes<T>) {
        store<T>(arithmetic<op>(load<T>(a, i), load<T>(second, i)), out, i);
    }
}

}  // namespace ferrule::cpu::HWY_NAMESPACE::strips
HWY_AFTER_NAMESPACE();

#endif
