#pragma once

#include "backends/cpu/queue.hpp"
#include "device/timeline.hpp"

namespace ferrule::cpu {

std::unique_ptr<device::Timeline> make_timeline(std::shared_ptr<Queue> queue);

}  // namespace ferrule::cpu
