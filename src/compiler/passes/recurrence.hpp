#pragma once

#include "compiler/target.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {

/// Replaces each loop of a specialised graph by a `Recurrence`, if it is a recurrent layer that a provider takes whole.
ir::Graph find_recurrences(const ir::Graph& graph, const Target& target);

}  // namespace ferrule::compiler
