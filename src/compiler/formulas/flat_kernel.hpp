#pragma once

#include <vector>

#include "ferrule/graph.hpp"
#include "graph/primitives.hpp"

// A *flat* kernel is only loads, arithmetic and sums of a fixed length. It is the same as some graph of other
// primitives, and as that it fuses, and is scheduled, like any other. Here its space is not empty.

namespace ferrule::compiler {

/// True if the kernel is flat, and its graph would need no large tensor that the kernel does not.
bool is_better_as_graph(const ir::Custom& custom);

/// The results of a flat kernel.
std::vector<Value> as_graph(const Graph& graph, const ir::Custom& custom, const std::vector<Value>& operands);

}  // namespace ferrule::compiler
