#include "backends/vulkan/context.hpp"

namespace ferrule::vulkan {

Context::Context(Hardware hardware) : hardware_(std::move(hardware)) {
    const ShaderFeatures& wanted = hardware_.features;
    const VkPhysicalDeviceFeatures core{.shaderFloat64 = wanted.float64, .shaderInt64 = wanted.int64};
    VkPhysicalDeviceVulkan11Features features11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                                .storageBuffer16BitAccess = wanted.storage16};
    VkPhysicalDeviceVulkan12Features features12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                .storageBuffer8BitAccess = wanted.storage8,
                                                .shaderFloat16 = wanted.float16,
                                                .timelineSemaphore = VK_TRUE,
                                                .bufferDeviceAddress = VK_TRUE,
                                                .vulkanMemoryModel = hardware_.matrix.has_value()};
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = hardware_.queue_family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                            .queueCreateInfoCount = 1,
                            .pQueueCreateInfos = &queue,
                            .pEnabledFeatures = &core};
    chain(info, features11);
    chain(info, features12);

#ifdef VK_KHR_cooperative_matrix
    const std::vector extensions{VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, .cooperativeMatrix = VK_TRUE};
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
        .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE};
    if (hardware_.matrix) {
        chain(info, matrices);
        chain(info, subgroups);
        info.enabledExtensionCount = extensions.size();
        info.ppEnabledExtensionNames = extensions.data();
    }
#endif

    check(vkCreateDevice(hardware_.handle, &info, nullptr, &device_), "opening the device");
    volkLoadDeviceTable(&vk_, device_);
}

Context::~Context() {
    vk_.vkDestroyDevice(device_, nullptr);
}

}  // namespace ferrule::vulkan
