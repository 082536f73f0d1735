#pragma once

#include "backends/vulkan/pipeline.hpp"

namespace ferrule::vulkan {

/// Ferrule's own convolution and matrix templates.
std::unique_ptr<device::Provider> make_template_provider(std::shared_ptr<const PipelineFactory> pipelines);

}  // namespace ferrule::vulkan
