#pragma once

#include <functional>
#include <vector>

#include "ferrule/graph.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {

/// A computation that is written in public operators, on values whose extents are all numbers.
using Formula = std::function<std::vector<Value>(const Graph& graph, const std::vector<Value>& operands)>;

/// Adds the nodes of a formula to `graph`, on the operands of `node` and under its name, and gives the results.
std::vector<ir::ValueId> add_formula(ir::Graph& graph, const ir::Node& node, const Formula& formula);

}  // namespace ferrule::compiler
