#pragma once

#include "graph/graph.hpp"

namespace ferrule::compiler {

/// Rewrites sorts, scatters and the traced kernels that need no structure in other primitives. Afterwards no sort or
/// scatter is left, and no traced kernel over an empty space.
ir::Graph decompose(const ir::Graph& graph);

}  // namespace ferrule::compiler
