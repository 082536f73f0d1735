#pragma once

#include "compiler/arena.hpp"
#include "compiler/weights.hpp"
#include "device/plan.hpp"

namespace ferrule::compiler {

/// Loads the constants, and makes steps of the jobs that remain for each run. The arena has a block for each tensor,
/// and then one for each job's workspace.
device::Plan assemble(const Schedule& schedule, std::span<const Job> jobs, const Arena& arena, device::Backend& backend,
                      WeightCache& weights);

}  // namespace ferrule::compiler
