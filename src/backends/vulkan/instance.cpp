#define VOLK_IMPLEMENTATION
#include "backends/vulkan/instance.hpp"

#include <array>
#include <mutex>
#include <string>
#include <utility>

#include "backends/vulkan/switches.hpp"
#include "base/error.hpp"

namespace ferrule::vulkan {
namespace {

/// What the validation layer has said and nobody has heard yet.
struct Complaints {
    std::mutex mutex;
    std::string text;
};

Complaints& complaints() {
    // The layer may speak while a static object of the application's is destroyed.
    static auto* const only = new Complaints;
    return *only;
}

VKAPI_ATTR VkBool32 VKAPI_CALL note_complaint(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                              VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
    const std::scoped_lock lock(complaints().mutex);
    complaints().text.append("\n").append(data->pMessage);
    return VK_FALSE;
}

void listen_to_layer(VkInstance handle) {
    const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                  .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                     VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                  .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                  .pfnUserCallback = note_complaint};
    VkDebugUtilsMessengerEXT messenger{};
    check(vkCreateDebugUtilsMessengerEXT(handle, &info, nullptr, &messenger), "listening to the validation layer");
}

VkInstance create_instance() {
    require<DeviceError>(volkInitialize() == VK_SUCCESS, "the Vulkan loader (libvulkan.so.1) is not installed");
    const VkApplicationInfo application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Ferrule", .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};

    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkValidationFeatureEnableEXT synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT validation{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                       .enabledValidationFeatureCount = 1,
                                       .pEnabledValidationFeatures = &synchronization};
    if (is_validating()) {
        chain(info, validation);
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &layer;
        info.enabledExtensionCount = extensions.size();
        info.ppEnabledExtensionNames = extensions.data();
    }
    VkInstance handle{};
    check(vkCreateInstance(&info, nullptr, &handle), "starting Vulkan");
    volkLoadInstanceOnly(handle);
    if (is_validating()) listen_to_layer(handle);
    return handle;
}

std::string explain(VkResult result) {
    switch (result) {
    case VK_ERROR_DEVICE_LOST: return "the device was lost";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no Vulkan driver is installed";
    case VK_ERROR_INITIALIZATION_FAILED: return "no Vulkan driver could start";
    case VK_ERROR_LAYER_NOT_PRESENT: return "the validation layer is not installed";
    default: return fmt::format("VkResult {}", static_cast<int>(result));
    }
}

}  // namespace

VkInstance instance() {
    static VkInstance const handle = create_instance();
    return handle;
}

bool is_validating() {
    static const bool validating = is_on(Switch::validate);
    return validating;
}

void check(VkResult result, std::string_view action) {
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) {
        fail<OutOfMemory>("out of memory while {}", action);
    }
    if (result < VK_SUCCESS) fail<DeviceError>("{} failed: {}", action, explain(result));
    if (!is_validating()) return;
    const std::scoped_lock lock(complaints().mutex);
    const std::string text = std::exchange(complaints().text, {});
    require<DeviceError>(text.empty(), "the validation layer objected, before or while {}:{}", action, text);
}

}  // namespace ferrule::vulkan
