// Highway includes this once for each instruction set, hence the unusual guard.
#if defined(FERRULE_CPU_FINISH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_CPU_FINISH_INL
#undef FERRULE_CPU_FINISH_INL
#else
#define FERRULE_CPU_FINISH_INL
#endif

#include <hwy/highway.h>

#include "backends/cpu/contraction/kernels.hpp"

/// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define FERRULE_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;
inline constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(Tag{}));

HWY_INLINE Floats load(const float* address) {
    return hn::LoadU(Tag{}, address);
}

HWY_INLINE void store(Floats value, float* address) {
    hn::StoreU(value, Tag{}, address);
}

HWY_INLINE Floats splat(float value) {
    return hn::Set(Tag{}, value);
}

/// Keeps NaN.
HWY_INLINE Floats clamp(Floats value, Floats lowest, Floats highest) {
    // These instructions give their second operand if either is NaN.
    if constexpr (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3) return hn::Min(highest, hn::Max(lowest, value));
    const Floats raised = hn::IfThenElse(hn::Lt(value, lowest), lowest, value);
    return hn::IfThenElse(hn::Gt(raised, highest), highest, raised);
}

/// Sends sums to their destination: those of pixel `p` to `offsets[p] + channel` and on.
template <int pixels, int vectors>
HWY_INLINE void finish(Floats (&sums)[pixels * vectors], const Destination& to, const std::int64_t* offsets,
                       std::int64_t channel) {
    constexpr int count = pixels * vectors;
    const auto channel_of = [channel](int i) { return channel + (i % vectors * lanes); };
    if (to.bias != nullptr) {
        FERRULE_UNROLLED
        for (int i = 0; i < count; ++i) sums[i] = hn::Add(sums[i], load(to.bias + channel_of(i)));
    }
    if (to.residual != nullptr) {
        FERRULE_UNROLLED
        for (int i = 0; i < count; ++i)
            sums[i] = hn::Add(sums[i], load(to.residual + offsets[i / vectors] + channel_of(i)));
    }
    if (to.clamps) {
        FERRULE_UNROLLED
        for (Floats& sum : sums) sum = clamp(sum, splat(to.lowest), splat(to.highest));
    }
    if (to.leaks) {
        FERRULE_UNROLLED
        for (int i = 0; i < count; ++i) {
            const Floats slope = to.slopes != nullptr ? load(to.slopes + channel_of(i)) : splat(to.slope);
            sums[i] = hn::IfThenElse(hn::Lt(sums[i], splat(0)), hn::Mul(sums[i], slope), sums[i]);
        }
    }
    float* const values = to.values + channel;
    FERRULE_UNROLLED
    for (int p = 0; p < pixels; ++p) {
        float* const pixel = values + offsets[p];
        FERRULE_UNROLLED
        for (int v = 0; v < vectors; ++v) store(sums[(p * vectors) + v], pixel + (v * lanes));
    }
}

}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
