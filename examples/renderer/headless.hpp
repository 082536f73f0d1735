#pragma once

// The Vulkan that any renderer has: a device with one queue, buffers, images and command buffers. Only the two lines
// about `features` are there for Ferrule.

#include <algorithm>
#include <cstring>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include <ferrule/vulkan.hpp>

namespace headless {

inline void check(VkResult result) {
    if (result < VK_SUCCESS) throw std::runtime_error("Vulkan failed with VkResult " + std::to_string(result));
}

struct Buffer {
    VkBuffer handle{};
    VkDeviceSize bytes = 0;
    /// Null unless the host can see it.
    std::byte* data = nullptr;
};

struct Image {
    VkImage handle{};
    VkImageView view{};
};

/// A command buffer, and the fence of its last submission.
struct Commands {
    VkCommandBuffer handle{};
    VkFence done{};
};

/// A stage of the pipeline, and what it does to memory.
struct Use {
    VkPipelineStageFlags stage = 0;
    VkAccessFlags access = 0;
    VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
};

inline void barrier(VkCommandBuffer commands, const Use& before, const Use& after) {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before.access, after.access};
    vkCmdPipelineBarrier(commands, before.stage, after.stage, 0, 1, &all, 0, nullptr, 0, nullptr);
}

inline void barrier(VkCommandBuffer commands, const Image& image, const Use& before, const Use& after) {
    const VkImageMemoryBarrier one{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                   nullptr,
                                   before.access,
                                   after.access,
                                   before.layout,
                                   after.layout,
                                   VK_QUEUE_FAMILY_IGNORED,
                                   VK_QUEUE_FAMILY_IGNORED,
                                   image.handle,
                                   {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, before.stage, after.stage, 0, 0, nullptr, 0, nullptr, 1, &one);
}

/// The first device of the best kind. What it makes lasts as long as it does.
class Gpu {
public:
    explicit Gpu(bool validate = false) {
        create_instance(validate);
        choose_device();
        dynamic_rendering_.dynamicRendering = VK_TRUE;
        info_ = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                 .pNext = &dynamic_rendering_,
                 .queueCreateInfoCount = 1,
                 .pQueueCreateInfos = &family_};
        features_ = ferrule::vulkan::query_features(instance_, physical_);
        features_.enable(info_);
        check(vkCreateDevice(physical_, &info_, nullptr, &device_));
        vkGetDeviceQueue(device_, family_.queueFamilyIndex, 0, &queue_);
        pool_ = make(vkCreateCommandPool, vkDestroyCommandPool,
                     {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                      VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family_.queueFamilyIndex});
    }
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu() {
        vkDeviceWaitIdle(device_);
        for (; !cleanups_.empty(); cleanups_.pop_back()) cleanups_.back()();
        vkDestroyDevice(device_, nullptr);
        vkDestroyInstance(instance_, nullptr);
    }

    VkDevice device() const { return device_; }
    int submissions() const { return submissions_; }

    ferrule::vulkan::Adoption lend() {
        return {instance_, physical_,
                device_,   family_.queueFamilyIndex,
                &info_,    [this](const VkSubmitInfo& work) { return submit(work, VK_NULL_HANDLE); }};
    }

    template <class Info, class Handle>
    Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                const std::type_identity_t<Info>& info) {
        Handle handle{};
        check(create(device_, &info, nullptr, &handle));
        return keep(handle, destroy);
    }

    template <class Handle>
    Handle keep(Handle handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
        cleanups_.emplace_back([=, this] { destroy(device_, handle, nullptr); });
        return handle;
    }

    Buffer buffer(VkDeviceSize bytes, bool for_host = false) {
        Buffer result{make(vkCreateBuffer, vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = std::max<VkDeviceSize>(bytes, 1),
                            .usage = ferrule::vulkan::buffer_usage}),
                      bytes};
        VkMemoryRequirements needs{};
        vkGetBufferMemoryRequirements(device_, result.handle, &needs);
        VkDeviceMemory const memory = allocate(needs, for_host);
        check(vkBindBufferMemory(device_, result.handle, memory, 0));
        if (for_host) check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&result.data)));
        return result;
    }

    Image image(VkFormat format, VkExtent2D size, VkImageUsageFlags usage) {
        VkImage const handle =
            make(vkCreateImage, vkDestroyImage,
                 {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                  .imageType = VK_IMAGE_TYPE_2D,
                  .format = format,
                  .extent = {size.width, size.height, 1},
                  .mipLevels = 1,
                  .arrayLayers = 1,
                  .samples = VK_SAMPLE_COUNT_1_BIT,
                  .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
        VkMemoryRequirements needs{};
        vkGetImageMemoryRequirements(device_, handle, &needs);
        check(vkBindImageMemory(device_, handle, allocate(needs, false), 0));
        return {handle, make(vkCreateImageView, vkDestroyImageView,
                             {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                              .image = handle,
                              .viewType = VK_IMAGE_VIEW_TYPE_2D,
                              .format = format,
                              .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}})};
    }

    Commands commands() {
        Commands result{{},
                        make(vkCreateFence, vkDestroyFence,
                             {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, VK_FENCE_CREATE_SIGNALED_BIT})};
        const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
        check(vkAllocateCommandBuffers(device_, &info, &result.handle));
        return result;
    }

    void wait(const Commands& commands) const {
        check(vkWaitForFences(device_, 1, &commands.done, VK_TRUE, UINT64_MAX));
    }

    /// Lets `record` fill a command buffer that is not in flight, and submits it.
    void submit(const Commands& commands, const std::function<void(VkCommandBuffer)>& record) {
        const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        check(vkResetCommandBuffer(commands.handle, 0));
        check(vkBeginCommandBuffer(commands.handle, &begin));
        record(commands.handle);
        check(vkEndCommandBuffer(commands.handle));
        submit_again(commands);
    }

    void submit_again(const Commands& commands) {
        check(vkResetFences(device_, 1, &commands.done));
        check(submit(
            {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands.handle},
            commands.done));
    }

private:
    void create_instance(bool validate) {
        const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                            .apiVersion = VK_API_VERSION_1_3};
        const char* const layer = "VK_LAYER_KHRONOS_validation";
        const std::vector extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
        const VkValidationFeatureEnableEXT hazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
        const VkValidationFeaturesEXT validation{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1, &hazards};
        VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
        if (validate) info = {info.sType, &validation, 0, &application, 1, &layer, 2, extensions.data()};
        check(vkCreateInstance(&info, nullptr, &instance_));
    }

    void choose_device() {
        std::uint32_t count = 16;
        std::vector<VkPhysicalDevice> devices(count);
        check(vkEnumeratePhysicalDevices(instance_, &count, devices.data()));
        devices.resize(count);
        for (VkPhysicalDevice const candidate : devices) {
            VkPhysicalDeviceProperties properties{};
            vkGetPhysicalDeviceProperties(candidate, &properties);
            if (properties.apiVersion < VK_API_VERSION_1_3) continue;
            if (physical_ == VK_NULL_HANDLE || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
                physical_ = candidate;
        }
        if (physical_ == VK_NULL_HANDLE) throw std::runtime_error("no device has Vulkan 1.3");
        std::vector<VkQueueFamilyProperties> families(count = 16);
        vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, families.data());
        constexpr VkQueueFlags both = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
        while ((families.at(family_.queueFamilyIndex).queueFlags & both) != both) ++family_.queueFamilyIndex;
    }

    VkDeviceMemory allocate(const VkMemoryRequirements& needs, bool for_host) {
        const VkMemoryPropertyFlags wanted =
            for_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                     : VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
        VkPhysicalDeviceMemoryProperties kinds{};
        vkGetPhysicalDeviceMemoryProperties(physical_, &kinds);
        std::uint32_t type = 0;
        while ((needs.memoryTypeBits >> type & 1U) == 0 || (kinds.memoryTypes[type].propertyFlags & wanted) != wanted) {
            if (++type == kinds.memoryTypeCount) throw std::runtime_error("no type of memory suits a resource");
        }
        const VkMemoryAllocateFlagsInfo addressed{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                                  VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
        return make(vkAllocateMemory, vkFreeMemory,
                    {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressed, needs.size, type});
    }

    VkResult submit(const VkSubmitInfo& work, VkFence done) {
        const std::scoped_lock lock(queue_mutex_);
        ++submissions_;
        return vkQueueSubmit(queue_, 1, &work, done);
    }

    VkInstance instance_{};
    VkPhysicalDevice physical_{};
    float priority_ = 1;
    VkDeviceQueueCreateInfo family_{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority_};
    VkPhysicalDeviceVulkan13Features dynamic_rendering_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    ferrule::vulkan::Features features_;
    VkDeviceCreateInfo info_{};
    VkDevice device_{};
    std::mutex queue_mutex_;
    VkQueue queue_{};
    int submissions_ = 0;
    VkCommandPool pool_{};
    std::vector<std::function<void()>> cleanups_;
};

}  // namespace headless
