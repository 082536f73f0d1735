#include "autodiff/rules.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ferrule/ops/scatter.hpp"
#include "ops/keep.hpp"

namespace ferrule::autodiff {
namespace {

using namespace ops;

/// For each element, the product of the others, without dividing by one that is 0.
Value product_of_others(const Value& x, const Axes& axes) {
    Value others = full_like(x, 1);
    Value factors = x;
    for (const int axis : axes) {
        others = others * cumprod(factors, axis, {.exclusive = true}) *
                 cumprod(factors, axis, {.exclusive = true, .reverse = true});
        factors = prod(factors, axis, keep);
    }
    return others;
}

/// Where `x` is at its extreme. That is found anew, and from `-x` so that the compiler cannot take the forward result
/// for it: that one may be stored with less precision than `x` has, and would then equal nothing.
Value is_extreme(Op op, const Value& x, const Axes& axes) {
    const Value negated = -x;
    return negated == (op == Op::max ? min(negated, axes, keep) : max(negated, axes, keep));
}

Value sum_to_end(const Value& x, int axis) {
    return cumsum(x, axis, {.reverse = true});
}

/// Elements before a row's first zero can be divided out. That zero is replaced by 1, and later elements get nothing.
Value of_running_product(const Value& x, const Value& g, int axis) {
    const Value is_zero = x == 0;
    const Value is_early = cumsum(cast(is_zero, i32), axis, {.exclusive = true}) == 0;
    const Value without_first = cumprod(where(is_zero & is_early, 1, x), axis);
    const Value divided = sum_to_end(g * cumprod(x, axis), axis) / x;
    return where(is_early, where(is_zero, sum_to_end(g * without_first, axis), divided), 0);
}

}  // namespace

Gradients rule(const ir::Reduce& reduce, const Step& step) {
    if (reduce.op == Op::add) return {broadcast_to(step.gradient(), step.operands[0].shape())};
    const Value x = widen(step.operands[0]);
    const Value g = widen(step.gradient());
    if (reduce.op == Op::mul) return {narrow(g * product_of_others(x, reduce.axes), step.gradient().dtype())};
    // Elements that tie share the gradient.
    const Value wins = is_extreme(reduce.op, x, reduce.axes);
    return {narrow(where(wins, g / sum(cast(wins, x.dtype()), reduce.axes, keep), 0), step.gradient().dtype())};
}

Gradients rule(const ir::Scan& scan, const Step& step) {
    if (scan.op == Op::add) return {sum_to_end(step.gradient(), scan.axis)};
    const Value x = widen(step.operands[0]);
    const Value g = widen(step.gradient());
    if (scan.op == Op::mul) return {narrow(of_running_product(x, g, scan.axis), step.gradient().dtype())};
    // Each total stems from the last element so far that equals it.
    const Value totals = scan.op == Op::max ? cummin(-x, scan.axis) : cummax(-x, scan.axis);
    const Value sources = cummax(where(-x == totals, coordinate(x, scan.axis), 0), scan.axis);
    return {narrow(scatter_along_axis(full_like(g, 0), sources, g, scan.axis, Combine::add), step.gradient().dtype())};
}

}  // namespace ferrule::autodiff
