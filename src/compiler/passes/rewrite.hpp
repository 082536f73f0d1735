#pragma once

#include <functional>
#include <vector>

#include "graph/graph.hpp"

namespace ferrule::compiler {

/// Gives the value in the new graph that replaces a node's result. The node's operands are already the new graph's;
/// its result is still the old graph's.
using Rule = std::function<ir::ValueId(ir::Graph& result, const ir::Node& node)>;

/// The same for every result of a node.
using WideRule = std::function<std::vector<ir::ValueId>(ir::Graph& result, const ir::Node& node)>;

/// Builds a new graph with the same inputs and outputs by applying `rule` to each node that an output needs.
ir::Graph rewrite(const ir::Graph& graph, const WideRule& rule);
/// The same, but a node with several results is copied as it is.
ir::Graph rewrite(const ir::Graph& graph, const Rule& rule);

/// For each value, whether it is worked out once: it is the same in every run, and needs no compact constant.
std::vector<bool> find_constants(const ir::Graph& graph);

}  // namespace ferrule::compiler
