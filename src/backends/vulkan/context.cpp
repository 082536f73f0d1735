#include "backends/vulkan/context.hpp"

#include <algorithm>

#include "backends/vulkan/features.hpp"
#include "base/error.hpp"

namespace ferrule::vulkan {
namespace {

void close_device(VkDevice device) {
    reinterpret_cast<PFN_vkDestroyDevice>(vkGetDeviceProcAddr(device, "vkDestroyDevice"))(device, nullptr);
}

}  // namespace

Context::Context(Hardware hardware, const device::Debug& debug)
    : hardware_(std::move(hardware)), listener_(hardware_.instance, debug) {
    const std::array<float, 2> priorities{1, 1};
    const auto queues_of = [&](std::uint32_t family, std::uint32_t count) {
        return VkDeviceQueueCreateInfo{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = family,
                                       .queueCount = count,
                                       .pQueuePriorities = priorities.data()};
    };
    const std::array families{queues_of(hardware_.queue_family, 1),
                              queues_of(hardware_.copy_family.value_or(0), hardware_.copy_queues)};
    // A queue that only copies cannot reset a timer. Every device with Vulkan 1.2 lets the host do that.
    VkPhysicalDeviceHostQueryResetFeatures timers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES, nullptr,
                                                  VK_TRUE};
    VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                            .pNext = &timers,
                            .queueCreateInfoCount = hardware_.copy_queues > 0 ? 2U : 1U,
                            .pQueueCreateInfos = families.data()};
    const Features features = features_of(hardware_);
    features.enable(info);
    const VkResult result = vkCreateDevice(hardware_.handle, &info, nullptr, &device_);
    own_device_ = take(result, device_, close_device, "opening the device");
    volkLoadDeviceTable(&vk_, device_);
    auto& [work, upload, download] = queues_;
    vk_.vkGetDeviceQueue(device_, hardware_.queue_family, 0, &work);
    upload = download = work;
    if (hardware_.copy_queues == 0) return;
    vk_.vkGetDeviceQueue(device_, families[1].queueFamilyIndex, 0, &upload);
    vk_.vkGetDeviceQueue(device_, families[1].queueFamilyIndex, hardware_.copy_queues - 1, &download);
}

Context::Context(const Adoption& adoption, const device::Debug& debug)
    : hardware_(examine_lent(adoption.instance, adoption.physical_device, adoption.queue_family)),
      listener_(adoption.instance, debug),
      device_(adoption.device),
      submit_(adoption.submit) {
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

VkResult Context::submit(device::Lane lane, const VkSubmitInfo& work) const {
    const std::scoped_lock lock(submitting_);
    if (is_adopted()) return submit_(work);
    return vk_.vkQueueSubmit(queues_.at(static_cast<std::size_t>(lane)), 1, &work, VK_NULL_HANDLE);
}

}  // namespace ferrule::vulkan
