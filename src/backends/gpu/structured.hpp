#pragma once

#include "backends/gpu/schedule.hpp"
#include "kernel/structured.hpp"

namespace ferrule::gpu {

/// The most that one group can have.
struct TileLimits {
    std::int64_t threads = 0;
    std::size_t shared_bytes = 0;
};

/// Gives each point a thread, and each tile a group. Throws Unsupported if the tile is past the limits.
Schedule schedule(const kernel::Structured& kernel, const Dialect& dialect, const Limits& limits,
                  const TileLimits& tile_limits);

/// The instructions that all points together run, roughly.
double count_instructions(const kernel::Structured& kernel);

}  // namespace ferrule::gpu
