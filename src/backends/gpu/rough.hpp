#pragma once

#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::gpu {

/// For each instruction, whether it is a division or an exponential of f32 that may be off in its last few bits:
/// nothing in the hook rounds, compares or indexes by what comes of it, so the hook's results are off by no more.
std::vector<bool> find_rough(const kernel::Kernel& hook);

}  // namespace ferrule::gpu
