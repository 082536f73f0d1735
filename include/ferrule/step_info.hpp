#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ferrule {

/// One step of a plan.
struct StepInfo {
    /// What it computes, such as "conv 3x3 32->64 + add max".
    std::string summary;
    /// The names of the model's nodes that were fused into it.
    std::vector<std::string> sources;
    /// Who wrote the kernel: a provider, or "generated".
    std::string provider;
    /// The provider's name for its algorithm or tiling.
    std::string variant;
    /// The earlier steps whose results it reads.
    std::vector<std::size_t> predecessors;
    std::size_t bytes_read = 0;
    std::size_t bytes_written = 0;
    std::size_t workspace_bytes = 0;
};

}  // namespace ferrule
