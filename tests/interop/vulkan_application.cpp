#include "interop/application.hpp"

#if FERRULE_HAS_VULKAN

#include <algorithm>

#include "interop/vulkan_application.hpp"

namespace ferrule::test {

bool has_validation_layer() {
    std::uint32_t count = 256;
    std::vector<VkLayerProperties> layers(count);
    vkEnumerateInstanceLayerProperties(&count, layers.data());
    return std::ranges::any_of(layers, [](const VkLayerProperties& layer) {
        return std::string_view(layer.layerName) == "VK_LAYER_KHRONOS_validation";
    });
}

VulkanApplication::VulkanApplication(const DeviceOptions& options)
    : gpu_(options.debug && has_validation_layer()), device_(vulkan::adopt(gpu_.lend(), options)) {}

void VulkanApplication::transfer(const std::function<void(VkCommandBuffer)>& record) {
    const headless::Use anything{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    submit([&](void* stream) {
        headless::barrier(commands(stream), anything, anything);
        record(commands(stream));
        headless::barrier(commands(stream), anything, anything);
    });
    wait();
}

Memory VulkanApplication::allocate(std::size_t bytes) {
    const headless::Buffer buffer = gpu_.buffer(bytes + 4);
    transfer([&](VkCommandBuffer to) {
        vkCmdFillBuffer(to, buffer.handle, 0, VK_WHOLE_SIZE, 0x01010101U * std::to_integer<unsigned>(filler));
    });
    return vulkan::range(buffer.handle, 0, bytes);
}

void VulkanApplication::write(const Memory& target, std::span<const std::byte> bytes) {
    const headless::Buffer staging = gpu_.buffer(bytes.size(), true);
    std::ranges::copy(bytes, staging.data);
    const VkBufferCopy copy{0, target.start, bytes.size()};
    transfer([&](VkCommandBuffer to) {
        vkCmdCopyBuffer(to, staging.handle, static_cast<VkBuffer>(target.handle), 1, &copy);
    });
}

std::vector<std::byte> VulkanApplication::read(const Memory& source) {
    const headless::Buffer staging = gpu_.buffer(source.bytes, true);
    const VkBufferCopy copy{source.start, 0, source.bytes};
    transfer([&](VkCommandBuffer to) {
        vkCmdCopyBuffer(to, static_cast<VkBuffer>(source.handle), staging.handle, 1, &copy);
    });
    return {staging.data, staging.data + source.bytes};
}

void VulkanApplication::repeat(int times, const std::function<void(void*)>& record) {
    const headless::Commands next = gpu_.commands();
    gpu_.submit(next, record);
    in_flight_.push_back(next);
    for (; times > 1; --times) {
        gpu_.wait(next);
        gpu_.submit_again(next);
    }
}

void VulkanApplication::wait() {
    for (const headless::Commands& submitted : std::exchange(in_flight_, {})) gpu_.wait(submitted);
}

std::unique_ptr<Application> make_vulkan_application(const DeviceOptions& options) {
    return is_usable("vulkan:0") ? std::make_unique<VulkanApplication>(options) : nullptr;
}

}  // namespace ferrule::test

#else

std::unique_ptr<ferrule::test::Application> ferrule::test::make_vulkan_application(const DeviceOptions& /*options*/) {
    return nullptr;
}

#endif
