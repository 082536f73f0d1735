#include "backends/vulkan/context.hpp"

#include <algorithm>

#include "backends/vulkan/features.hpp"
#include "base/error.hpp"

namespace ferrule::vulkan {

Context::Context(Hardware hardware, const device::Debug& debug)
    : hardware_(std::move(hardware)), listener_(hardware_.instance, debug) {
    const float priority = 1;
    const VkDeviceQueueCreateInfo family{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = hardware_.queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
    VkDeviceCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &family};
    const Features features = features_of(hardware_);
    features.enable(info);
    check(vkCreateDevice(hardware_.handle, &info, nullptr, &device_), "opening the device");
    volkLoadDeviceTable(&vk_, device_);
    VkQueue queue{};
    vk_.vkGetDeviceQueue(device_, hardware_.queue_family, 0, &queue);
    submit_ = [this, queue](const VkSubmitInfo& work) { return vk_.vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE); };
}

Context::Context(const Adoption& adoption, const device::Debug& debug)
    : hardware_(examine_lent(adoption.instance, adoption.physical_device, adoption.queue_family)),
      listener_(adoption.instance, debug),
      device_(adoption.device),
      submit_(adoption.submit),
      is_adopted_(true) {
    require(device_ != VK_NULL_HANDLE, "the adoption has no device");
    require(adoption.create_info != nullptr, "the adoption has no create_info, which says what features are on");
    require(submit_ != nullptr, "the adoption has no submit hook");
    const std::span queues(adoption.create_info->pQueueCreateInfos, adoption.create_info->queueCreateInfoCount);
    require(std::ranges::count(queues, adoption.queue_family, &VkDeviceQueueCreateInfo::queueFamilyIndex) > 0,
            "the device has no queue of family {}", adoption.queue_family);
    restrict_to(hardware_, *adoption.create_info);
    volkLoadDeviceTable(&vk_, device_);
    require<DeviceError>(vk_.vkGetBufferDeviceAddress != nullptr, "its instance was not made for Vulkan 1.2 or later");
}

Context::~Context() {
    if (!is_adopted_) vk_.vkDestroyDevice(device_, nullptr);
}

}  // namespace ferrule::vulkan
