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

void note_complaint(std::string_view message) {
    const std::scoped_lock lock(complaints().mutex);
    complaints().text.append("\n").append(message);
}

VKAPI_ATTR VkBool32 VKAPI_CALL pass_on(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                       VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                       const VkDebugUtilsMessengerCallbackDataEXT* data, void* callback) {
    (*static_cast<const device::Debug*>(callback))(data->pMessage);
    return VK_FALSE;
}

void load_loader() {
    static const bool found = volkInitialize() == VK_SUCCESS;
    require<DeviceError>(found, "the Vulkan loader (libvulkan.so.1) is not installed");
}

VkInstance create_instance(bool with_layer) {
    load_loader();
    const VkApplicationInfo application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Ferrule", .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};

    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkValidationFeatureEnableEXT synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT validation{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                       .enabledValidationFeatureCount = 1,
                                       .pEnabledValidationFeatures = &synchronization};
    if (with_layer) {
        chain(info, validation);
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &layer;
        info.enabledExtensionCount = extensions.size();
        info.ppEnabledExtensionNames = extensions.data();
    }
    VkInstance handle{};
    check(vkCreateInstance(&info, nullptr, &handle), "starting Vulkan");
    load_functions(handle);
    if (is_validating()) {
        static const auto* const for_good [[maybe_unused]] = new Listener(handle, note_complaint);
    }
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

VkInstance instance(bool with_layer) {
    if (with_layer || is_validating()) {
        static VkInstance const checked = create_instance(true);
        return checked;
    }
    static VkInstance const plain = create_instance(false);
    return plain;
}

void load_functions(VkInstance instance) {
    load_loader();
    require<DeviceError>(vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceFeatures2") != nullptr,
                         "its instance was not made for Vulkan 1.2 or later");
    static std::once_flag once;
    std::call_once(once, volkLoadInstanceOnly, instance);
}

Listener::Listener(VkInstance instance, device::Debug callback) : callback_(std::move(callback)) {
    const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
    if (!callback_ || create == nullptr) return;
    const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                  .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                     VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                  .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                  .pfnUserCallback = pass_on,
                                                  .pUserData = &callback_};
    const auto destroy = [instance](VkDebugUtilsMessengerEXT messenger) {
        reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
            vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT"))(instance, messenger, nullptr);
    };
    VkDebugUtilsMessengerEXT handle{};
    const VkResult result = create(instance, &info, nullptr, &handle);
    messenger_ = take(result, handle, destroy, "listening to the validation layer");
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
