#pragma once

#include "backends/vulkan/pipeline.hpp"
#include "device/embedder.hpp"

// A plan is compiled for buffers. Binding an image compiles the shaders that touch it again, with that slot as an
// image.

namespace ferrule::vulkan {

/// The GLSL that makes slots images. The image number `i` is binding `i` of set 1.
std::string print_images(std::span<const ImageSlot> images);

/// What the table holds for an image, in place of an address.
VkDeviceAddress pack_area(const Memory::Area& area);

/// Throws InvalidArgument, or Unsupported for a missing feature, unless shaders can use the image in that way.
void check_image(const Hardware& hardware, const Memory& image, bool written);

/// The step with its images in place, which may be none. Throws Unsupported if it writes one in parts of pixels.
device::Step with_images(device::Step step, std::span<const device::ImageBinding> images,
                         const PipelineFactory& pipelines);

}  // namespace ferrule::vulkan
