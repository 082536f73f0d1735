#pragma once

#include <string>
#include <vector>

#include "backends/gpu/dialect.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::gpu {

struct Limits {
    /// Threads in a group. A power of two.
    int threads = 256;
    std::size_t shared_bytes = 16384;
    /// The threads that it takes to keep the whole device busy.
    std::int64_t busy_threads = 65536;
    /// The most points that a thread of a scan holds. Groups that wait for each other need many loads in flight.
    int scan_points = 32;
};

struct SharedArray {
    /// An arithmetic type.
    DType type = f32;
    std::string name;
    int count = 0;
};

/// One launch, still without its language's entry point. The body reads `int thread_index`, and `group_index` of
/// `index_type`, which the entry point defines for exactly `groups` groups. It may return early unless it has barriers.
struct Shader {
    std::string body;
    std::vector<SharedArray> shared;
    std::vector<kernel::SlotUse> slots;
    DType index_type = i32;
    int threads = 0;
    std::int64_t groups = 0;
};

/// The launches for one kernel, each of which needs the one before it to have ended.
struct Schedule {
    std::vector<Shader> shaders;
    /// Slots from this one on are not the kernel's: they are parts of the workspace, at `scratch_offsets`.
    int first_scratch_slot = 0;
    std::vector<std::size_t> scratch_offsets;
    std::size_t workspace_bytes = 0;
};

/// Spreads any kernel over threads. The order of every sum depends on the kernel and the limits alone.
Schedule schedule(const kernel::Kernel& kernel, const Dialect& dialect, const Limits& limits);

}  // namespace ferrule::gpu
