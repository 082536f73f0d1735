#pragma once

#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::cpu {

/// Kernels that together do the work of this one, cut where a condition on one of its outer axes changes. Each then
/// reads one part of a concatenation, where a strip would pay for every part at every point. No cut leaves a piece too
/// small to be worth starting.
std::vector<kernel::Kernel> cut_into_pieces(const kernel::Kernel& kernel);

}  // namespace ferrule::cpu
