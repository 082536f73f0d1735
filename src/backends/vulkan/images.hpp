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

/// A binding that is not the plan's.
inline constexpr std::size_t staging_binding = SIZE_MAX;

/// A plan's steps with their images in place. An output that some step cannot write a pixel at a time goes to a buffer,
/// `staging_binding`, and from there to its image in one more step at the end.
struct ImageSteps {
    std::vector<device::Step> steps;
    std::size_t staging_bytes = 0;
};

ImageSteps with_images(std::vector<device::Step> steps, std::span<const device::ImageBinding> images,
                       const PipelineFactory& pipelines);

}  // namespace ferrule::vulkan
