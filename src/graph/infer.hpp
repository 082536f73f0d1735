#pragma once

#include "graph/graph.hpp"

namespace ferrule::ir {

/// False only if both are numbers, and differ.
bool may_equal(const Extent& a, const Extent& b);
bool may_equal(std::span<const Extent> a, std::span<const Extent> b);

/// Verifies a node against the graph that holds its operands, and gives the types of its results.
/// Throws InvalidArgument. A rule that depends on a named extent is taken to hold.
std::vector<Type> infer_types(const Graph& graph, const Node& node);

/// The part of `infer_types` for the primitives that have regions, and for decisions.
std::vector<Type> infer_control(const Node& node, std::span<const Type> operands);

}  // namespace ferrule::ir
