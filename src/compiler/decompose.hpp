#pragma once

#include "graph/graph.hpp"

namespace ferrule::compiler {

/// Rewrites every sort and scatter of a specialised graph in other primitives, so that no later pass knows them.
ir::Graph decompose(const ir::Graph& graph);

}  // namespace ferrule::compiler
