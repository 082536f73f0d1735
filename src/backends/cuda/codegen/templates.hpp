#pragma once

#include "backends/cuda/codegen/source.hpp"

namespace ferrule::cuda {

/// A candidate whose source is written only if it is built.
struct Draft {
    std::string variant;
    double estimated_seconds = 0;
    std::optional<kernel::Kernel> packing;
    std::function<KernelSource()> write;
};

/// For f16 and bf16. The chain may be one contraction.
std::vector<Draft> draft_tensor_core(const kernel::Chain& original, const Chip& chip);
/// For f32 and f64.
std::vector<Draft> draft_plain_gemm(const kernel::Contraction& original, const Chip& chip);
/// For f16 and bf16. None where separate kernels would be faster.
std::vector<Draft> draft_attention(const kernel::Attention& original, const Chip& chip);
/// None unless the weights can stay on the chip for all steps.
std::vector<Draft> draft_recurrence(const kernel::Recurrence& original, const Chip& chip);

}  // namespace ferrule::cuda
