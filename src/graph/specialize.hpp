#pragma once

#include <span>

#include "graph/graph.hpp"

namespace ferrule::ir {

/// The graph for one set of input shapes: every extent is a number, `ExtentList` has become `Constant`, composites are
/// replaced by their regions, and nodes that no output needs are gone.
/// Throws InvalidArgument, naming the input or node, if the shapes do not fit.
Graph specialize(const Graph& graph, std::span<const Shape> input_shapes);

/// For each value, how often the outputs and the nodes that they need use it.
std::vector<int> count_uses(const Graph& graph);

}  // namespace ferrule::ir
