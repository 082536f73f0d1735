#include "backends/cpu/strips/loops.hpp"
#include "backends/cpu/strips/scalar_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/strips/row_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/strips/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

using namespace strips;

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

/// A NaN or an infinity that the maximum passes over still reaches the sum, and with it the whole row.
HWY_MAYBE_UNUSED void softmax(std::int64_t rows, std::int64_t columns, const void* matrix, void* out) {
    const Tag<float> d;
    const std::int64_t tail = (columns - 1) / lanes<float> * lanes<float>;
    const auto in_tail = hn::FirstN(d, columns - tail);
    for (std::int64_t row = 0; row < rows; ++row) {
        const float* const x = static_cast<const float*>(matrix) + (row * columns);
        float* const y = static_cast<float*>(out) + (row * columns);
        const Floats last = hn::IfThenElse(in_tail, load<float>(x, tail), splat(-INFINITY));
        Floats most = last;
        for (std::int64_t i = 0; i < tail; i += lanes<float>) most = hn::Max(most, load<float>(x, i));
        most = hn::MaxOfLanes(d, most);
        const auto share = [most](Floats score) HWY_ATTR {
            const Floats below = hn::Sub(score, most);
            const Floats power = hn::IfThenZeroElse(hn::Lt(below, splat(exponents[0])), exponential(below));
            return hn::IfThenElse(hn::IsNaN(below), below, power);
        };
        for (std::int64_t i = 0; i < tail; i += lanes<float>) store<float>(share(load<float>(x, i)), y, i);
        const Floats last_share = share(last);
        const Floats sum =
            tail == 0 ? last_share : hn::Add(last_share, fold_vectors<Op::add>(y, tail / lanes<float>, lanes<float>));
        const Floats total = hn::SumOfLanes(d, sum);
        for (std::int64_t i = 0; i < tail; i += lanes<float>) store<float>(hn::Div(load<float>(y, i), total), y, i);
        store<float>(hn::Div(last_share, total), y, tail);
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
RowLoop find_typed_fold(Op op, bool per_row) {
    switch (op) {
    case Op::add: return per_row ? fold_rows<Op::add, T> : fold_columns<Op::add, T>;
    case Op::mul: return per_row ? fold_rows<Op::mul, T> : fold_columns<Op::mul, T>;
    case Op::min: return per_row ? fold_rows<Op::min, T> : fold_columns<Op::min, T>;
    default: return per_row ? fold_rows<Op::max, T> : fold_columns<Op::max, T>;
    }
}

RowLoop find_fold(Op op, DType type, bool per_row) {
    if (type == f32) return find_typed_fold<float>(op, per_row);
    return type == f64 ? find_typed_fold<double>(op, per_row) : nullptr;
}

RowLoop find_softmax() {
    return is_native ? softmax : nullptr;
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_fold);
HWY_EXPORT(find_softmax);

RowLoop softmax_loop() {
    return HWY_DYNAMIC_DISPATCH(find_softmax)();
}

RowLoop vectorized::fold_loop(Op op, DType type, Totals totals) {
    return HWY_DYNAMIC_DISPATCH(find_fold)(op, type, totals == Totals::per_row);
}

}  // namespace ferrule::cpu
#endif
