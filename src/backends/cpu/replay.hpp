#pragma once

#include "backends/cpu/queue.hpp"

namespace ferrule::cpu {

/// Runs steps one after another, as one task of the queue.
std::unique_ptr<device::Replay> make_replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps);

}  // namespace ferrule::cpu
