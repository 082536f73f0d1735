#pragma once

#include <span>

#include "compiler/target.hpp"
#include "compiler/weights.hpp"
#include "device/plan.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {

/// Runs every pass. Throws InvalidArgument if the inputs do not fit the graph.
device::Plan compile_plan(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                          WeightCache& weights);

/// The same for a bounded graph. `inputs` have the largest shapes, and leave out the graph's last input.
device::Plan compile_bounded_plan(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                                  WeightCache& weights);

}  // namespace ferrule::compiler
