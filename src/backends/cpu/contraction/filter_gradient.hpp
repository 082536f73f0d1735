#pragma once

#include "device/provider.hpp"
#include "kernel/filter_gradient.hpp"

namespace ferrule::cpu {

/// For f32 operands with one or two spatial axes.
device::Candidate propose_filter_sums(kernel::FilterGradient problem, int threads);

}  // namespace ferrule::cpu
