#pragma once

#include "ferrule/graph.hpp"

namespace ferrule::test {

/// Compiles a graph for the CPU, with small numbers for its open extents, and runs it unless that might take long.
void use_model(const Graph& graph);

}  // namespace ferrule::test
