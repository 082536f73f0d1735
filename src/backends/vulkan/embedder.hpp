#pragma once

#include "backends/vulkan/memory.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace ferrule::vulkan {

/// Records steps into the application's command buffers. The commands carry their own table of addresses, and push the
/// descriptors of images, so nothing that a frame in flight reads is ever changed by the host.
std::shared_ptr<device::Embedder> make_embedder(std::shared_ptr<const Context> context,
                                                std::shared_ptr<Allocator> allocator,
                                                std::shared_ptr<const PipelineFactory> pipelines);

}  // namespace ferrule::vulkan
