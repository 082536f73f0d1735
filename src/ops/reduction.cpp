#include "ferrule/ops/reduction.hpp"

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/keep.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

Axes resolve(const AxisSet& axes, const Value& x) {
    return sorted_axes(axes.list().value_or(all_axes(x.rank())), x.rank());
}

Value finish(const Value& reduced, const AxisSet& axes, const ReduceOptions& options) {
    return options.keep_dims ? reduced : squeeze(reduced, resolve(axes, reduced));
}

Value reduce(std::string_view name, Op op, const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return named(name, x, [&] {
        const Axes list = resolve(axes, x);
        return list.empty() ? x : finish(emit(ir::Reduce{op, list}, {x}), list, options);
    });
}

Value reduce_truth(std::string_view name, Op op, const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return named(name, x, [&] { return reduce(name, op, cast(cast(x, boolean), i32), axes, options) > 0; });
}

Value arg_reduce(std::string_view name, Op op, const Value& x, int axis, const ArgOptions& options) {
    return named(name, x, [&] {
        require(x.extent(axis) != 0, "axis {} is empty", axis);
        const Value wide = widen(x);
        const Value best = reduce(name, op, wide, axis, keep);
        const Value wins = is_float(x.dtype()) ? (wide == best) | isnan(wide) : wide == best;
        const Value loser = extent_value(x.graph(), options.last ? Extent(0) : x.extent(axis) - 1);
        return reduce(name, options.last ? Op::max : Op::min, where(wins, coordinate(x, axis), loser), axis,
                      {.keep_dims = options.keep_dims});
    });
}

Value scan(std::string_view name, Op op, const Value& x, int axis, const ScanOptions& options) {
    return named(name, x, [&] {
        const int chosen = normalize_axis(axis, x.rank());
        Value terms = options.reverse ? flip(x, chosen) : x;
        if (options.exclusive) {
            const Extents none(x.rank(), 0);
            ir::Pad shift{.before = none, .after = none, .fill = identity(op, x.dtype())};
            shift.before[chosen] = 1;
            terms = narrow(emit(std::move(shift), {terms}), chosen, 0, x.extent(chosen));
        }
        const Value totals = emit(ir::Scan{op, chosen}, {terms});
        return options.reverse ? flip(totals, chosen) : totals;
    });
}

}  // namespace

Value sum(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return reduce("sum", Op::add, x, axes, options);
}

Value prod(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return reduce("prod", Op::mul, x, axes, options);
}

Value min(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return reduce("min", Op::min, x, axes, options);
}

Value max(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return reduce("max", Op::max, x, axes, options);
}

Value any(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return reduce_truth("any", Op::max, x, axes, options);
}

Value all(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return reduce_truth("all", Op::min, x, axes, options);
}

Value mean(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return float_formula("mean", x, [&](const Value& v) {
        const Extent count = ir::product(permuted(v.shape(), resolve(axes, v)));
        return sum(v, axes, options) / extent_value(v.graph(), count, v.dtype());
    });
}

Value variance(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return float_formula("variance", x,
                         [&](const Value& v) { return mean(square(v - mean(v, axes, keep)), axes, options); });
}

Value norm(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return float_formula("norm", x, [&](const Value& v) { return sqrt(sum(square(v), axes, options)); });
}

Value logsumexp(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return float_formula("logsumexp", x, [&](const Value& v) {
        const Value peak = max(v, axes, keep);
        // Subtracting an infinite peak would turn an infinite result into NaN.
        const Value shift = where(isinf(peak), 0, peak);
        return finish(log(sum(exp(v - shift), axes, keep)) + shift, axes, options);
    });
}

Value argmax(const Value& x, int axis, const ArgOptions& options) {
    return arg_reduce("argmax", Op::max, x, axis, options);
}

Value argmin(const Value& x, int axis, const ArgOptions& options) {
    return arg_reduce("argmin", Op::min, x, axis, options);
}

Value cumsum(const Value& x, int axis, const ScanOptions& options) {
    return scan("cumsum", Op::add, x, axis, options);
}

Value cumprod(const Value& x, int axis, const ScanOptions& options) {
    return scan("cumprod", Op::mul, x, axis, options);
}

Value cummin(const Value& x, int axis, const ScanOptions& options) {
    return scan("cummin", Op::min, x, axis, options);
}

Value cummax(const Value& x, int axis, const ScanOptions& options) {
    return scan("cummax", Op::max, x, axis, options);
}

}  // namespace ferrule
