#pragma once

#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::gpu {

/// Loads or stores that one instruction can do together, by position in `Kernel::code` or `Kernel::stores`, in the
/// order of their addresses. Every load and store is in exactly one run, perhaps alone.
using Run = std::vector<int>;

std::vector<Run> find_load_runs(const kernel::Kernel& hook);
std::vector<Run> find_store_runs(const kernel::Kernel& hook);

}  // namespace ferrule::gpu
