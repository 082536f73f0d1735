#pragma once

#include "backends/cuda/interface.hpp"
#include "backends/cuda/queue.hpp"
#include "base/disk_cache.hpp"

namespace ferrule::cuda {

/// How source becomes something that the device runs.
struct Toolchain {
    int architecture = 0;
    /// True if the device is newer than `architecture`, so that the driver must finish the compilation.
    bool portable = false;
    DiskCache cache{};
};

/// Compiles and loads generated kernels.
std::shared_ptr<Executable> load_kernels(std::shared_ptr<Queue> queue, const Toolchain& toolchain,
                                         const Sources& sources);

}  // namespace ferrule::cuda
