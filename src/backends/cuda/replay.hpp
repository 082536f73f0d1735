#pragma once

#include "backends/cuda/queue.hpp"

namespace ferrule::cuda {

/// Runs steps as one CUDA graph.
std::unique_ptr<device::Replay> make_replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps);

}  // namespace ferrule::cuda
