#pragma once

#include "backends/vulkan/memory.hpp"
#include "device/timeline.hpp"

namespace ferrule::vulkan {

/// Its copies go into the one queue. They overlap with the host's work, but not with the device's.
std::unique_ptr<device::Timeline> make_timeline(std::shared_ptr<Queue> queue, std::shared_ptr<Allocator> allocator);

}  // namespace ferrule::vulkan
