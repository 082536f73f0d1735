#pragma once

#include "compiler/weights.hpp"
#include "device/plan.hpp"

namespace ferrule::compiler {

/// Gives every tensor its memory, loads the constants, and makes steps of the jobs that remain for each run.
/// `arena_binding` is the number of inputs and outputs.
device::Plan assemble(std::vector<Job> jobs, const Tensors& tensors, std::size_t arena_binding,
                      device::Backend& backend, WeightCache& weights);

}  // namespace ferrule::compiler
