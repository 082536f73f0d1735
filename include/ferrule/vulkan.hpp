#pragma once

#include <functional>

#include <vulkan/vulkan_core.h>

#include "ferrule/bindings.hpp"
#include "ferrule/frames.hpp"

// Plans on the application's Vulkan device, in its command buffers. The instance must be for Vulkan 1.2 or later, and
// come from the system's loader.

namespace ferrule::vulkan {

/// What Ferrule can use of one physical device.
struct Features {
    /// Features and extensions, by the specification's names. A device without one of these cannot be adopted.
    std::vector<std::string> required;
    /// Those that make plans faster, or that only some element types or images need.
    std::vector<std::string> optional;
    /// Turns all of them on in the description of a device that is about to be made. Where its chain has a structure
    /// for a feature, this writes into that structure. For the rest it points to copies and structures of its own,
    /// which last as long as this object.
    std::function<void(VkDeviceCreateInfo& info)> enable;
};

}  // namespace ferrule::vulkan

namespace ferrule::detail {

/// The argument of `inquire`.
struct VulkanInquiry {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    vulkan::Features answer{};
};

}  // namespace ferrule::detail

namespace ferrule::vulkan {

/// Blocks while the back end loads. Throws DeviceError, with the reason, if the device cannot be used.
inline Features query_features(VkInstance instance, VkPhysicalDevice physical_device) {
    detail::VulkanInquiry inquiry{instance, physical_device};
    detail::inquire(detail::Api::vulkan, &inquiry);
    return inquiry.answer;
}

/// What the application lends. The handles and the hook must outlive everything that is made from the device.
struct Adoption {
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physical_device = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;
    /// The family of the hook's queue, and of the command buffers that plans are recorded into.
    std::uint32_t queue_family = 0;
    /// What the device was made from. `adopt` reads which features and extensions are on, and keeps nothing of it.
    const VkDeviceCreateInfo* create_info = nullptr;
    /// Calls `vkQueueSubmit` at once, always for the same queue, under whatever lock the application guards it with.
    /// It is Ferrule's only way to a queue, for loading weights, timing kernels and ordinary calls of programs. It is
    /// called on the threads that ask for those, never by two at once, and never by recording. If it fails or throws,
    /// it must have submitted nothing.
    std::function<VkResult(const VkSubmitInfo& work)> submit{};
};

/// A device on the application's, which Ferrule never destroys. Blocks. Throws InvalidArgument if a part of `adoption`
/// is missing, and DeviceError, with its name, if a required feature is off.
inline Device adopt(const Adoption& adoption, const DeviceOptions& options = {}) {
    return detail::adopt(detail::Api::vulkan, &adoption, false, options);
}

/// Enough for a buffer of any range. Its memory needs `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
inline constexpr VkBufferUsageFlags buffer_usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                                   VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/// `bytes` of a buffer, from `offset` on. `bytes` is a number, not `VK_WHOLE_SIZE`.
inline Memory range(VkBuffer buffer, VkDeviceSize offset, VkDeviceSize bytes) {
    return {.kind = Memory::Kind::vulkan_buffer, .handle = buffer, .start = offset, .bytes = bytes};
}

/// A rectangle of a 2D view with one sample a pixel, in place of an f32 tensor of height x width x 4. The tensor lies
/// in its top left corner, and no other pixel is touched. An input needs `VK_IMAGE_USAGE_SAMPLED_BIT`. An output needs
/// `VK_IMAGE_USAGE_STORAGE_BIT` and the general layout, so an sRGB image is written through a UNORM view of it.
/// `format` is the view's, and `layout` is the image's while the plan runs.
inline Memory image(VkImageView view, VkFormat format, const VkRect2D& area,
                    VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL) {
    return {.kind = Memory::Kind::vulkan_image,
            .handle = view,
            .area = {area.offset.x, area.offset.y, area.extent.width, area.extent.height, format, layout}};
}

// The next three add commands to a command buffer that is being recorded, outside a render pass. They allocate, submit
// and wait for nothing. They bring the barriers for the persistent, temporary and state ranges; those for inputs and
// outputs, which compute shaders read and write, are the application's.

/// Fills the persistent and state ranges, if the application gave them.
inline void record_initialize(VkCommandBuffer commands, Bindings& bindings) {
    detail::record(detail::Api::vulkan, commands, bindings, detail::Task::initialize);
}

/// Gives the state that runs update its initial contents again. Parameters stay as they are.
inline void record_reset(VkCommandBuffer commands, Bindings& bindings) {
    detail::record(detail::Api::vulkan, commands, bindings, detail::Task::reset);
}

/// Runs the plan, or one slice of it. The commands may be submitted any number of times. They replace the compute
/// pipeline, its descriptor sets and the push constants. Throws InvalidArgument if an image is smaller than its tensor.
inline void record(VkCommandBuffer commands, Bindings& bindings, const Slice& slice = {}) {
    detail::record(detail::Api::vulkan, commands, bindings, detail::Task::run, slice);
}

}  // namespace ferrule::vulkan
