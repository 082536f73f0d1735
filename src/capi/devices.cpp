#include "capi/handles.hpp"
#include "ferrule/cpu.hpp"
#include "ferrule/cuda.hpp"

// Nothing else in the core needs Vulkan's header, and without it there is no Vulkan back end either.
#if __has_include(<vulkan/vulkan_core.h>)
#include "ferrule/vulkan.hpp"
#define FERRULE_KNOWS_VULKAN
#endif

struct ferrule_vulkan_features {
    std::function<void(VkDeviceCreateInfo&)> enable;
};

namespace ferrule::capi {
namespace {

DeviceOptions to_device_options(const ferrule_device_options* given_options) {
    const ferrule_device_options known = read_options(given_options);
    require(std::in_range<int>(known.threads), "{} threads are too many", known.threads);
    DeviceOptions options{.threads = static_cast<int>(known.threads)};
    if (const char* const folder = known.cache_folder) {
        options.cache_folder = *folder == '\0' ? std::nullopt : std::optional(to_path(folder));
    }
    if (known.debug != nullptr) {
        options.debug = [known](std::string_view message) { known.debug(std::string(message).c_str(), known.user); };
    }
    return options;
}

#ifdef FERRULE_KNOWS_VULKAN

ferrule_vulkan_features vulkan_features(VkInstance instance, VkPhysicalDevice physical_device) {
    return {vulkan::query_features(instance, physical_device).enable};
}

Device adopt_vulkan(const ferrule_vulkan_adoption& lent, const DeviceOptions& options) {
    require(lent.submit != nullptr, "`submit` is null");
    return vulkan::adopt(
        {lent.instance, lent.physical_device, lent.device, static_cast<std::uint32_t>(lent.queue_family),
         lent.create_info,
         [lent](const VkSubmitInfo& work) { return static_cast<VkResult>(lent.submit(&work, lent.user)); }},
        options);
}

#else

ferrule_vulkan_features vulkan_features(VkInstance_T* /*instance*/, VkPhysicalDevice_T* /*physical_device*/) {
    fail<DeviceError>("this build has no Vulkan back end");
}

Device adopt_vulkan(const ferrule_vulkan_adoption& /*lent*/, const DeviceOptions& /*options*/) {
    fail<DeviceError>("this build has no Vulkan back end");
}

#endif

}  // namespace

}  // namespace ferrule::capi

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_list_devices(void (*visit)(const char*, bool, const char*, void*), void* user) {
    return guard([&] {
        require(visit != nullptr, "`visit` is null");
        for (const DeviceInfo& info : Device::list()) visit(info.id.c_str(), info.usable, info.detail.c_str(), user);
    });
}

ferrule_status ferrule_device_open(const char* id, const ferrule_device_options* options, ferrule_device** device) {
    return create(device, [&] { return Device::open(text(id, "id"), to_device_options(options)); });
}

void ferrule_device_destroy(ferrule_device* device) {
    delete device;
}

const char* ferrule_device_id(const ferrule_device* device) {
    return device != nullptr ? device->value.id().c_str() : nullptr;
}

ferrule_status ferrule_device_synchronize(const ferrule_device* device) {
    return guard([&] { given(device, "device").value.synchronize(); });
}

ferrule_status ferrule_cpu_open_real_time(const ferrule_device_options* options, ferrule_device** device) {
    return create(device, [&] { return cpu::open_real_time(to_device_options(options)); });
}

ferrule_status ferrule_cuda_adopt(const ferrule_cuda_adoption* adoption, const ferrule_device_options* options,
                                  ferrule_device** device) {
    return create(device, [&] {
        const ferrule_cuda_adoption lent = read_options(adoption);
        return cuda::adopt({lent.context, lent.stream, has_flag(lent.flags, FERRULE_CUDA_VENDOR_LIBRARIES)},
                           to_device_options(options));
    });
}

ferrule_status ferrule_vulkan_enable_features(VkInstance_T* instance, VkPhysicalDevice_T* physical_device,
                                              VkDeviceCreateInfo* info, ferrule_vulkan_features** features) {
    return create(features, [&] {
        require(instance != nullptr && physical_device != nullptr, "the instance or the physical device is null");
        ferrule_vulkan_features found = vulkan_features(instance, physical_device);
        found.enable(given(info, "info"));
        return found;
    });
}

void ferrule_vulkan_features_destroy(ferrule_vulkan_features* features) {
    delete features;
}

ferrule_status ferrule_vulkan_adopt(const ferrule_vulkan_adoption* adoption, const ferrule_device_options* options,
                                    ferrule_device** device) {
    return create(device, [&] { return adopt_vulkan(read_options(adoption), to_device_options(options)); });
}
