#pragma once

#include <memory>

#include "device/provider.hpp"

// Each takes a planar problem with f32 operands.

namespace ferrule::cpu {

using SharedProblem = std::shared_ptr<const kernel::Contraction>;

/// Any convolution or matrix product, term by term. The best comes first, and then spares with other panels.
/// Factors of bf16 need `multiplies_bf16()`, and an even number of input channels.
std::vector<device::Candidate> propose_direct(const SharedProblem& problem, int threads, DType factor_type = f32);

/// For a problem that `is_depthwise`.
device::Candidate propose_depthwise(const SharedProblem& problem, int threads);

/// True for a 3x3 convolution with steps of 1 and several channels in a group.
bool suits_winograd(const kernel::Contraction& problem);
/// F(2x2, 3x3) or F(4x4, 3x3), by `side`.
device::Candidate propose_winograd(const SharedProblem& problem, int side, int threads);

}  // namespace ferrule::cpu
