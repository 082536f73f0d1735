#pragma once

#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// Compiles the tasks. Where there are several routes, the cost model picks a few, timing picks among those, and the
/// disk cache remembers. Adds the tensors that the chosen routes need.
std::vector<Job> select_kernels(const std::vector<Task>& tasks, Tensors& tensors, const Target& target);

}  // namespace ferrule::compiler
