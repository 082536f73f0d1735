#include <algorithm>
#include <ranges>

#include "autodiff/rules.hpp"
#include "ferrule/autodiff.hpp"
#include "ferrule/ops/creation.hpp"
#include "graph/infer.hpp"

namespace ferrule {
namespace {

using detail::GraphAccess;
using ops::Values;

/// Throws if `ys` depend on `x` only through values that are no floats, as they do through `argmax`.
void check_reach(const Values& ys, const Value& x) {
    const ir::Graph& graph = GraphAccess::state(x)->graph;
    // For each value that depends on `x`, a node at which it stopped being a float. Null if one path never did.
    std::vector<std::optional<const ir::Node*>> breaks(graph.value_count());
    breaks[GraphAccess::id(x)] = nullptr;
    const auto merge = [](std::optional<const ir::Node*>& into, const std::optional<const ir::Node*>& path) {
        if (path && (!into || *path == nullptr)) into = path;
    };
    for (const ir::Node& node : graph.nodes()) {
        std::optional<const ir::Node*> found;
        for (const ir::ValueId operand : node.operands) merge(found, breaks[operand]);
        for (const ir::ValueId result : node.results) {
            merge(breaks[result], found == nullptr && !is_float(graph.type(result).dtype) ? &node : found);
        }
    }
    std::optional<const ir::Node*> found;
    for (const Value& y : ys) merge(found, breaks[GraphAccess::id(y)]);
    if (const ir::Node* node = found.value_or(nullptr)) {
        fail("node '{}' has no gradient: its result is {}, and nothing else leads to the value in question",
             node->source, to_string(graph.type(node->results[0]).dtype));
    }
}

void check_float(const Value& value, const Value& first, std::string_view role) {
    require(GraphAccess::state(value) == GraphAccess::state(first), "gradients: the values belong to different graphs");
    require(is_float(value.dtype()), "gradients: {}, from node '{}', is {}, but only floats have gradients", role,
            ops::producer(value).source, to_string(value.dtype()));
}

}  // namespace

Values gradients(const Value& y, const Values& xs) {
    require(ir::product(y.shape()) == 1, "gradients: the value has the shape {}; sum it up, or give a seed",
            to_string(y.shape()));
    return gradients({y}, {full_like(y, 1)}, xs);
}

Values gradients(const Values& ys, const Values& seeds, const Values& xs) {
    require(ys.size() == seeds.size(), "gradients: there are {} values but {} seeds", ys.size(), seeds.size());
    if (xs.empty()) return {};
    for (const Value& x : xs) check_float(x, xs[0], "a value to differentiate by");
    for (std::size_t i = 0; i < ys.size(); ++i) {
        check_float(ys[i], xs[0], "a value to differentiate");
        check_float(seeds[i], xs[0], "a seed");
        require(seeds[i].dtype() == ys[i].dtype() && ir::may_equal(seeds[i].shape(), ys[i].shape()),
                "gradients: a seed is {} {}, but its value is {} {}", to_string(seeds[i].dtype()),
                to_string(seeds[i].shape()), to_string(ys[i].dtype()), to_string(ys[i].shape()));
    }
    const autodiff::Gradients found = autodiff::sweep(ys, {seeds.begin(), seeds.end()}, xs);
    Values results;
    for (std::size_t i = 0; i < xs.size(); ++i) {
        if (!found[i]) check_reach(ys, xs[i]);
        results.push_back(autodiff::or_zeros(found[i], xs[i]));
    }
    return results;
}

autodiff::Gradients autodiff::differentiate(const Step& step) {
    const auto apply = [&](const auto& primitive) -> Gradients {
        if constexpr (requires { rule(primitive, step); }) {
            return rule(primitive, step);
        } else {
            fail("node '{}' ({}) has no gradient; give it one with `custom_gradient`, or use `stop_gradient`",
                 step.node.source, ir::name_of(step.node.primitive));
        }
    };
    return std::visit(apply, step.node.primitive);
}

}  // namespace ferrule
