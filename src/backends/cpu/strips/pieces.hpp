#pragma once

#include <vector>

#include "kernel/kernel.hpp"

// Restates a kernel so that strips run through it faster. A strip pays for every part of a concatenation at every
// point, and for a quotient or remainder with a table of offsets.

namespace ferrule::cpu {

/// Kernels that together do the work of this one, cut where a condition on one of its outer axes changes. Each then
/// reads one part of a concatenation. No cut leaves a piece too small to be worth starting.
std::vector<kernel::Kernel> cut_into_pieces(const kernel::Kernel& kernel);

/// The same map or reduction, with its last axis or its row taken apart where a reshape has merged axes that do not run
/// on in memory. Such a row is then walked in the order of memory.
kernel::Kernel without_divisions(const kernel::Kernel& kernel);

}  // namespace ferrule::cpu
