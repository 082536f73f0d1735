#pragma once

#include <optional>
#include <vector>

#include "ops/lowering.hpp"

namespace ferrule::autodiff {

using ops::Values;
/// Nothing stands for a gradient that is zero, or that nobody wants.
using Gradients = std::vector<std::optional<Value>>;

/// One node on the way back.
struct Step {
    /// A copy: adding to a graph moves its nodes.
    ir::Node node;
    Values operands;
    Values results;
    /// For each result. At least one is there.
    Gradients incoming;
    /// For each operand, whether its gradient is needed. At least one is.
    std::vector<bool> wanted;
    /// True if the node is part of a branch of `where`, and so may have operands that are not finite but do not count.
    bool is_in_branch = false;

    /// Of a node with one result.
    const Value& gradient() const { return incoming[0].value(); }

    /// `rule(i)` for each operand `i` that is wanted.
    template <class Rule>
    Gradients for_each_wanted(Rule rule) const {
        Gradients gradients(operands.size());
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (wanted[i]) gradients[i] = rule(i);
        }
        return gradients;
    }
};

/// Walks the graph back from `ys`, whose gradients are `seeds`, and adds the nodes that compute those of `xs`.
Gradients sweep(const Values& ys, const Gradients& seeds, const Values& xs);

/// A region's nodes, copied into the graph of the values that stand for its inputs.
struct Inlined {
    /// Values of their own, so that a gradient ends there even if the arguments depend on each other.
    Values inputs;
    Values outputs;
};

Inlined inline_region(const Graph& graph, const ir::Graph& region, const Values& arguments);

/// The gradients of those inputs that are `wanted`, and nothing for the others.
Gradients sweep_region(const Inlined& region, const Gradients& seeds, const std::vector<bool>& wanted);

std::vector<ir::Type> types_of(const Values& values);

/// `gradient`, or else zeros like `value`.
Value or_zeros(const std::optional<Value>& gradient, const Value& value);

}  // namespace ferrule::autodiff
