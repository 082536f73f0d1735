#pragma once

#include <memory>
#include <type_traits>

#include "backends/vulkan/hardware.hpp"

namespace ferrule::vulkan {

/// A Vulkan object that is destroyed with its last owner, and that keeps its device alive until then.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// A logical device, with every feature in `Hardware` turned on.
class Context : public std::enable_shared_from_this<Context> {
public:
    explicit Context(Hardware hardware);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    const Hardware& hardware() const { return hardware_; }
    VkDevice device() const { return device_; }
    /// The device's own entry points, which skip the loader.
    const VolkDeviceTable& vk() const { return vk_; }

    template <class Handle, class Destroy>
    Owned<Handle> own(Handle handle, Destroy destroy) const {
        return {handle, [self = shared_from_this(), destroy](Handle owned) { destroy(self->device_, owned, nullptr); }};
    }

    /// Makes an object with one of Vulkan's usual pairs of functions.
    template <class Info, class Handle, class Destroy>
    Owned<Handle> create(VkResult (*function)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                         Destroy destroy, const std::type_identity_t<Info>& info, std::string_view action) const {
        Handle handle{};
        check(function(device_, &info, nullptr, &handle), action);
        return own(handle, destroy);
    }

private:
    Hardware hardware_;
    VkDevice device_{};
    VolkDeviceTable vk_{};
};

}  // namespace ferrule::vulkan
