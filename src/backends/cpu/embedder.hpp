#pragma once

#include "backends/cpu/memory.hpp"

namespace ferrule::cpu {

/// Runs steps on the caller's thread, with a team of one that shares nothing with the device's own queue.
/// It binds only if `is_real_time`, for elsewhere oneDNN, which allocates and locks, could win any step.
std::shared_ptr<device::Embedder> make_embedder(std::shared_ptr<Pool> pool, bool is_real_time);

}  // namespace ferrule::cpu
