#include "backends/cpu/strips/moment_loops.hpp"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/strips/moment_loops.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The five sums, in each lane of a vector of type `D`.
template <class D, class A, class B>
struct MomentLanes {
    template <class T>
    static HWY_INLINE hn::Vec<D> shifted(ShiftedVector vector, std::int64_t i) {
        const auto loaded = hn::LoadU(hn::Rebind<T, D>{}, static_cast<const T*>(vector.elements) + i);
        if constexpr (std::is_same_v<T, double>) {
            return hn::Sub(loaded, hn::Set(D{}, vector.shift));
        } else {
            return hn::Sub(hn::PromoteTo(D{}, loaded), hn::Set(D{}, vector.shift));
        }
    }

    HWY_INLINE void add(ShiftedVector first, ShiftedVector second, std::int64_t i) {
        const auto x = shifted<A>(first, i);
        const auto y = shifted<B>(second, i);
        // As multiply-adds, these leave the adders, which also convert, to the rest.
        a = hn::MulAdd(x, hn::Set(D{}, 1), a);
        b = hn::MulAdd(y, hn::Set(D{}, 1), b);
        aa = hn::MulAdd(x, x, aa);
        ab = hn::MulAdd(x, y, ab);
        bb = hn::MulAdd(y, y, bb);
    }

    HWY_INLINE void add_to(MomentSums& sums) const {
        sums[0] += hn::GetLane(hn::SumOfLanes(D{}, a));
        sums[1] += hn::GetLane(hn::SumOfLanes(D{}, b));
        sums[2] += hn::GetLane(hn::SumOfLanes(D{}, aa));
        sums[3] += hn::GetLane(hn::SumOfLanes(D{}, ab));
        sums[4] += hn::GetLane(hn::SumOfLanes(D{}, bb));
    }

    hn::Vec<D> a, b, aa, ab, bb;
};

template <class D, class A, class B>
HWY_INLINE MomentLanes<D, A, B> no_moments() {
    const auto zero = hn::Zero(D{});
    return {zero, zero, zero, zero, zero};
}

template <class A, class B>
MomentSums sum_moments(std::int64_t count, ShiftedVector a, ShiftedVector b) {
    using Wide = hn::ScalableTag<double>;
    constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(Wide{}));
    // The arithmetic fills the processor's window, which then reaches too few lines ahead by itself.
    constexpr std::int64_t ahead = 512;
    // Two sets of sums hide the latency of an addition.
    auto even = no_moments<Wide, A, B>();
    auto odd = even;
    std::int64_t i = 0;
    for (; i + (4 * lanes) <= count; i += 4 * lanes) {
        hwy::Prefetch(static_cast<const A*>(a.elements) + i + ahead);
        hwy::Prefetch(static_cast<const B*>(b.elements) + i + ahead);
        even.add(a, b, i);
        odd.add(a, b, i + lanes);
        even.add(a, b, i + (2 * lanes));
        odd.add(a, b, i + (3 * lanes));
    }
    MomentSums sums{};
    even.add_to(sums);
    odd.add_to(sums);
    if (i == count) return sums;
    auto rest = no_moments<hn::CappedTag<double, 1>, A, B>();
    for (; i < count; ++i) rest.add(a, b, i);
    rest.add_to(sums);
    return sums;
}

MomentLoop find_moment_loop(DType a, DType b) {
    if (a == f32) return b == f32 ? sum_moments<float, float> : sum_moments<float, double>;
    return b == f32 ? sum_moments<double, float> : sum_moments<double, double>;
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_moment_loop);

MomentLoop moment_loop(DType a, DType b) {
    return HWY_DYNAMIC_DISPATCH(find_moment_loop)(a, b);
}

}  // namespace ferrule::cpu
#endif
