#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <type_traits>

#include "backends/vulkan/hardware.hpp"
#include "device/timeline.hpp"
#include "ferrule/vulkan.hpp"

namespace ferrule::vulkan {

/// A logical device, with every feature in `Hardware` turned on.
class Context : public std::enable_shared_from_this<Context> {
public:
    Context(Hardware hardware, const device::Debug& debug);
    /// The application's device, which it does not destroy.
    Context(const Adoption& adoption, const device::Debug& debug);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    const Hardware& hardware() const { return hardware_; }
    VkDevice device() const { return device_; }
    bool is_adopted() const { return own_device_ == nullptr; }
    /// True if Ferrule's own slow checks are wanted.
    bool is_checked() const { return listener_.has_callback() || is_validating(); }
    /// The only way to the device's queues. Any thread may call it.
    VkResult submit(device::Lane lane, const VkSubmitInfo& work) const;
    /// The device's own entry points, which skip the loader.
    const VolkDeviceTable& vk() const { return vk_; }

    /// `take`, for an object of this device, which it keeps alive.
    template <class Handle, class Destroy>
    Owned<Handle> own(VkResult result, Handle handle, const Destroy& destroy, std::string_view action) const {
        const auto release = [self = shared_from_this(), destroy](Handle owned) {
            destroy(self->device_, owned, nullptr);
        };
        return take(result, handle, release, action);
    }

    /// Makes an object with one of Vulkan's usual pairs of functions.
    template <class Info, class Handle, class Destroy>
    Owned<Handle> create(VkResult (*function)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                         const Destroy& destroy, const std::type_identity_t<Info>& info,
                         std::string_view action) const {
        Handle handle{};
        const VkResult result = function(device_, &info, nullptr, &handle);
        return own(result, handle, destroy, action);
    }

private:
    Hardware hardware_;
    Listener listener_;
    VkDevice device_{};
    /// Null if the device is the application's.
    Owned<VkDevice> own_device_;
    VolkDeviceTable vk_{};
    /// By lane, and perhaps the same for several. An adopted device has the application's hook instead.
    std::array<VkQueue, 3> queues_{};
    mutable std::mutex submitting_;
    std::function<VkResult(const VkSubmitInfo&)> submit_;
};

}  // namespace ferrule::vulkan
