#pragma once

#include "backends/cuda/codegen/source.hpp"

namespace ferrule::cuda {

/// A candidate whose source is written only if it is built.
struct Draft {
    std::string variant;
    double estimated_seconds = 0;
    kernel::Kernel packing;
    std::function<KernelSource()> write;
};

using SharedProblem = std::shared_ptr<const kernel::Contraction>;

/// For f16 and bf16.
std::vector<Draft> draft_tensor_core(const SharedProblem& problem, const Chip& chip);
/// For f32 and f64.
std::vector<Draft> draft_plain_gemm(const SharedProblem& problem, const Chip& chip);

}  // namespace ferrule::cuda
