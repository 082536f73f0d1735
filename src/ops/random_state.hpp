#pragma once

#include <string_view>

#include "graph/graph.hpp"

namespace ferrule::ops {

/// The state that `next_random_key` declares.
inline constexpr std::string_view random_state_name = "ferrule.random";

/// True for a node that makes a key of that state.
bool reads_random_state(const ir::Graph& graph, const ir::Node& node);

}  // namespace ferrule::ops
