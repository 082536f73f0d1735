#pragma once

#include "backends/vulkan/pipeline.hpp"
#include "kernel/structured.hpp"

namespace ferrule::vulkan {

/// An `Executable` before it is compiled.
struct Generated {
    std::vector<Source> sources;
    std::map<int, std::size_t> scratch_offsets;
    std::size_t scratch_bytes = 0;
};

/// The shaders for any kernel.
Generated generate(const kernel::Kernel& kernel, const Hardware& hardware);
Generated generate(const kernel::Structured& kernel, const Hardware& hardware);

}  // namespace ferrule::vulkan
