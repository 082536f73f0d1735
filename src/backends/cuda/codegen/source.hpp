#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "device/provider.hpp"
#include "kernel/structured.hpp"

// Everything in this folder works without a GPU or its driver, so that any machine can compile every kernel.

namespace ferrule::cuda {

/// What code is generated for.
struct Chip {
    /// The compute capability times 10, at least 80.
    int architecture = 90;
    int multiprocessors = 132;
    /// On one multiprocessor. The system keeps 1 KiB of it for each block.
    std::int64_t shared_bytes = 233472;
    double clock_hertz = 1.75e9;
    double memory_bytes_per_second = 3e12;

    bool has_wgmma() const { return architecture == 90; }
};

/// A whole program whose entry, `ferrule_kernel`, takes a struct with a pointer for each of `slots`, and `Parts`.
struct KernelSource {
    std::string text;
    std::vector<int> slots;
    std::int64_t blocks = 1;
    int threads = 0;
    std::int64_t shared_bytes = 0;
    int cluster_blocks = 1;
    /// Its work is this many parts of like cost, of which a launch may do any run. With 1, it can ignore `Parts`.
    std::int64_t parts = 1;
    /// A launch has this many blocks for each of its parts, but at most `blocks`.
    std::int64_t blocks_for_part = 1;
};

/// The launches of one executable. Slots from `first_scratch_slot` on are parts of its workspace.
struct Sources {
    std::vector<KernelSource> kernels;
    int first_scratch_slot = INT32_MAX;
    std::vector<std::size_t> scratch_offsets{};
    std::size_t workspace_bytes = 0;
};

Sources generate(const kernel::Kernel& kernel, const Chip& chip);
Sources generate(const kernel::Structured& kernel, const Chip& chip);

using Loader = std::function<std::shared_ptr<device::Executable>(const Sources&)>;

/// The provider of our own templates. It hands what it generates to `load`.
std::unique_ptr<device::Provider> make_template_provider(const Chip& chip, Loader load);

}  // namespace ferrule::cuda
