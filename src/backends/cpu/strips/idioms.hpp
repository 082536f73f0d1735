#pragma once

#include <optional>

#include "kernel/kernel.hpp"

// Runs of f32 instructions that have a loop of their own. Each function gives the `x` of the run that ends in `last`.

namespace ferrule::cpu {

/// `1 / (1 + exp(-x))`.
std::optional<kernel::Id> match_logistic(const kernel::Kernel& kernel, const kernel::Instruction& last);
/// `exp(x - max(x)) / sum(exp(x - max(x)))` along the row.
std::optional<kernel::Id> match_softmax(const kernel::Kernel& kernel, const kernel::Instruction& last);

}  // namespace ferrule::cpu
