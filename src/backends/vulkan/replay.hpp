#pragma once

#include "backends/vulkan/memory.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace ferrule::vulkan {

/// Records steps once. The commands hold no tensor's address: each dispatch reads its own from a table on the device,
/// and a launch rewrites only the rows whose bindings have moved.
std::unique_ptr<device::Replay> record_replay(std::vector<device::Step> steps, std::shared_ptr<Queue> queue,
                                              Allocator& allocator, const PipelineFactory& pipelines);

}  // namespace ferrule::vulkan
