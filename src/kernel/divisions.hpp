#pragma once

#include "kernel/kernel.hpp"

namespace ferrule::kernel {

/// The largest step that a load makes along an axis.
std::int64_t longest_step(const Kernel& kernel, int axis);

/// The same map or reduction, with its last axis or its row taken apart where a reshape has merged axes that do not run
/// on in memory. Such a row is then walked in the order of memory.
Kernel without_divisions(const Kernel& kernel);

}  // namespace ferrule::kernel
