#pragma once

#include "device/plan.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {

/// The sparse matrices that a specialised, unrolled graph makes dense.
device::DenseForms count_dense_forms(const ir::Graph& graph);

}  // namespace ferrule::compiler
