#pragma once

#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::gpu {

/// For each instruction, whether the hook rounds, compares or indexes by what comes of it. An error in the last bits of
/// any other leaves the hook's results off by no more.
std::vector<bool> find_exact(const kernel::Kernel& hook);

/// For each instruction, whether it is a difference of f32 that is an exponent. That must not be fused with a product:
/// a softmax needs exactly 0 at its maximum, where a vast product's rounding error would overflow.
std::vector<bool> find_unfused(const kernel::Kernel& hook);

}  // namespace ferrule::gpu
