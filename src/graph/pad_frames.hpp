#pragma once

#include "graph/graph.hpp"

namespace ferrule::ir {

/// The graph for inputs of any size: each named extent in `multiples` is rounded up by repeating the inputs' edges,
/// and each output axis that depends on it is cropped in the same proportion, rounded up.
/// Throws InvalidArgument if no input has such a name, or a multiple is not positive.
Graph pad_frames(const Graph& graph, const std::map<std::string, std::int64_t>& multiples);

}  // namespace ferrule::ir
