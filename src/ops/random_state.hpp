#pragma once

#include <string_view>

#include "ferrule/graph.hpp"
#include "graph/graph.hpp"

namespace ferrule::ops {

/// The state that `next_random_key` declares.
inline constexpr std::string_view random_state_name = "ferrule.random";

/// True for a node that makes a key of that state.
bool reads_random_state(const ir::Graph& graph, const ir::Node& node);

/// That state as a graph that is called here sees it: at a count that no other key of this graph has.
Value fork_random_state(const Graph& graph);

}  // namespace ferrule::ops
