#pragma once

#include "compiler/lowering/storage.hpp"

namespace ferrule::compiler {

/// Describes each group as a kernel or a contraction with hooks, in the order in which they run.
std::vector<Task> lower(const ir::Graph& graph, const Fusion& fusion, Storage& storage);

}  // namespace ferrule::compiler
