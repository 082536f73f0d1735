#include <algorithm>

#include "autodiff/rules.hpp"
#include "ferrule/autodiff.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/backward.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/with_gradient.hpp"

// A composite's gradient is that of its decomposition, which is written out again for the purpose; the compiler then
// shares what the two have in common. The exceptions are here.

namespace ferrule {
namespace autodiff {
namespace {

using namespace ops;
using detail::GraphAccess;

constexpr std::string_view stop_name = "stop_gradient";
constexpr std::string_view zero_absorbing_name = "zero_absorbing";
/// A window up to this size is searched by straight-line code, in one pass.
constexpr std::int64_t max_unrolled_taps = 16;

Axes reduced_axes(const ir::Graph& region) {
    const auto is_reduction = [](const ir::Node& node) { return node.is<ir::Reduce>(); };
    const auto node = std::ranges::find_if(region.nodes(), is_reduction);
    return node == region.nodes().end() ? Axes() : node->as<ir::Reduce>()->axes;
}

/// The number of each window's first largest element, in [..., windows..., 1...]. It is stored, so it is a byte where
/// it can be.
Value first_largest(const Value& windows, const Shape& sizes, const Value& taps) {
    const int first_axis = windows.rank() - static_cast<int>(sizes.size());
    const Axes axes = axes_from(first_axis, windows.rank());
    const std::int64_t count = element_count(sizes);
    if (count > max_unrolled_taps) {
        // See `is_extreme` for why this is not the forward maximum.
        const Value negated = -widen(windows);
        return min(where(negated == min(negated, axes, {.keep_dims = true}), taps, count), axes, {.keep_dims = true});
    }
    const Shape strides = dense_strides(sizes);
    const auto element = [&](std::int64_t tap) {
        Value part = windows;
        for (const int i : all_axes(sizes.size())) part = narrow(part, axes[i], tap / strides[i] % sizes[i], 1);
        return part;
    };
    // The numbers are floats, as is the comparison, which keeps vector code of one width.
    Value best = element(0);
    Value winner = full_like(best, 0);
    for (std::int64_t tap = 1; tap < count; ++tap) {
        const Value next = element(tap);
        winner = where(next > best, tap, winner);
        best = maximum(best, next);
    }
    return cast(winner, u8);
}

}  // namespace

Value zero_absorbing(const Value& gradient, const Value& product) {
    return composite(zero_absorbing_name, {gradient == 0, product},
                     [](const Values& in) { return where(in[0], 0, in[1]); });
}

Value through_max_pool(const Value& pooled, const Value& x, const Value& gradient, const std::optional<Value>& y) {
    const Inlined inlined = inline_region(x.graph(), *ir::Region(producer(pooled).regions[0]), {x});
    Value windows = inlined.outputs[0];
    while (!producer(windows).is<ir::Window>()) {
        windows = GraphAccess::value(GraphAccess::state(x), producer(windows).operands.at(0));
    }
    const Shape sizes = producer(windows).as<ir::Window>()->sizes;
    const Axes axes = axes_from(x.rank(), windows.rank());
    const std::int64_t count = element_count(sizes);
    const Value taps = reshape(arange(x.graph(), count, f32), ir::to_extents(sizes));
    const Value winner = y ? min(where(windows == expand_dims(*y, axes), taps, count), axes, {.keep_dims = true})
                           : first_largest(windows, sizes, taps);
    const Value seed = where(cast(broadcast_to(winner, windows.shape()), f32) == taps, expand_dims(gradient, axes), 0);
    return or_zeros(sweep({windows}, {seed}, inlined.inputs)[0], x);
}

Gradients rule(const ir::Composite& composite, const Step& step) {
    const Graph graph = step.results[0].graph();
    const ir::Graph& region = *step.node.regions[0];
    if (step.node.regions.size() > 1) {
        Values arguments = step.operands;
        arguments.insert(arguments.end(), step.results.begin(), step.results.end());
        for (std::size_t i = 0; i < step.results.size(); ++i)
            arguments.push_back(or_zeros(step.incoming[i], step.results[i]));
        const Values gradients = inline_region(graph, *step.node.regions[1], arguments).outputs;
        return step.for_each_wanted([&](std::size_t i) { return gradients[i]; });
    }
    if (composite.name == stop_name) return {};
    if (composite.name == zero_absorbing_name) return {std::nullopt, step.gradient()};
    if (composite.name == "softmax") return {softmax_gradient(step.gradient(), step.results[0], reduced_axes(region))};
    if (composite.name == "log_softmax") {
        return {log_softmax_gradient(step.gradient(), step.results[0], reduced_axes(region))};
    }
    if (composite.name == "max_pool") return {through_max_pool(step.results[0], step.operands[0], step.gradient())};
    return sweep_region(inline_region(graph, region, step.operands), step.incoming, step.wanted);
}

}  // namespace autodiff

Value stop_gradient(const Value& x) {
    return ops::composite(autodiff::stop_name, {x}, [](const ops::Values& in) { return in[0]; });
}

Value custom_gradient(const std::vector<Value>& operands,
                      const std::function<Value(const std::vector<Value>&)>& forward, const GradientRule& backward) {
    require(!operands.empty(), "custom_gradient: it needs an operand");
    return ops::with_gradient("custom_gradient", operands, forward, backward);
}

}  // namespace ferrule
