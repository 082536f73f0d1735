#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

// A slow, plain evaluator: the tests' oracle and the constant folder. Floats of every type are computed in f64, and are
// rounded only by a `Cast` and in the outputs. Integers are exact.

namespace ferrule::reference {

/// The outputs of any graph. Throws InvalidArgument if the inputs do not fit it.
std::vector<HostArray> evaluate(const ir::Graph& graph, std::span<const HostArray> inputs);

/// The result of one node of a specialised graph, other than an input, for the given values of its operands.
HostArray evaluate(const ir::Graph& graph, const ir::Node& node, std::span<const HostArray> operands);

}  // namespace ferrule::reference
