#include "autodiff/rules.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/scatter.hpp"
#include "ops/positions.hpp"

namespace ferrule::autodiff {
namespace {

using namespace ops;

/// The places of one scatter.
class Places {
public:
    Places(const Value& x, const Value& indices, int axis)
        : axis_(axis),
          later_axes_(x.rank() - axis - 1),
          extent_(x.extent(axis)),
          indices_(from_start(indices, extent_)) {}

    /// What each update's place holds.
    Value of(const Value& x) const { return take(x, indices_, axis_); }
    /// For each update, whether it has a place.
    Value exist() const { return aligned((indices_ >= 0) & (indices_ < extent_value(indices_.graph(), extent_))); }
    Value combine(const Value& x, const Value& updates, Combine how) const {
        return scatter(x, where(indices_ < 0, extent_value(x.graph(), extent_), indices_), updates, axis_, how);
    }

    /// Whether no update replaces an element, and whether an update is the last for its place.
    std::pair<Value, Value> survivors() const {
        const Graph graph = indices_.graph();
        const Value numbers = reshape(arange(graph, ir::product(indices_.shape())), indices_.shape());
        const Value places = where(indices_ < 0, extent_value(graph, extent_), indices_);
        const Value last = scatter(full(graph, i64, {extent_}, -1), places, numbers);
        return {aligned(last < 0), aligned(take(last, indices_) == numbers)};
    }

private:
    Value aligned(const Value& v) const { return reshape(v, joined(v.shape(), Extents(later_axes_, 1))); }

    int axis_;
    int later_axes_;
    Extent extent_;
    Value indices_;
};

/// The gradients of the tensor and of the updates, as if every update had a place.
std::pair<Value, Value> of_scatter(std::optional<Op> op, const Places& places, const Value& x, const Value& updates,
                                   const Value& g) {
    if (op == Op::add) return {g, places.of(g)};
    if (!op) {
        const auto [kept, last] = places.survivors();
        return {where(kept, g, 0), where(last, places.of(g), 0)};
    }
    const auto count = [&](const Value& in_x, const Value& in_updates) {
        return places.combine(cast(in_x, g.dtype()), cast(in_updates, g.dtype()), Combine::add);
    };
    if (op == Op::mul) {
        const Value zeros = count(x == 0, updates == 0);
        const Value product = g * places.combine(where(x == 0, 1, x), where(updates == 0, 1, updates), Combine::mul);
        const auto of_others = [](const Value& factor, const Value& all_zeros, const Value& all_others) {
            return where(all_zeros == cast(factor == 0, factor.dtype()), all_others / where(factor == 0, 1, factor), 0);
        };
        return {of_others(x, zeros, product), of_others(updates, places.of(zeros), places.of(product))};
    }
    // Elements that tie share the gradient. See `is_extreme` for the signs.
    const Value best = places.combine(-x, -updates, op == Op::max ? Combine::min : Combine::max);
    const Value x_wins = -x == best;
    const Value update_wins = -updates == places.of(best);
    const Value share = g / count(x_wins, update_wins);
    return {where(x_wins, share, 0), where(update_wins, places.of(share), 0)};
}

}  // namespace

Gradients rule(const ir::Gather& gather, const Step& step) {
    const Value& x = step.operands[0];
    const Extent extent = x.extent(gather.axis);
    const Value places = clip(from_start(step.operands[1], extent), 0, extent_value(x.graph(), extent - 1));
    return {scatter(full_like(x, 0), places, step.gradient(), gather.axis, Combine::add)};
}

Gradients rule(const ir::Scatter& primitive, const Step& step) {
    const Value& x = step.operands[0];
    if (x.extent(primitive.axis) == 0) return {};
    const Places places(x, step.operands[1], primitive.axis);
    const auto [of_x, of_updates] =
        of_scatter(primitive.op, places, widen(x), widen(step.operands[2]), widen(step.gradient()));
    return {narrow(of_x, x.dtype()), std::nullopt, narrow(where(places.exist(), of_updates, 0), x.dtype())};
}

}  // namespace ferrule::autodiff
