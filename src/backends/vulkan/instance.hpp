#pragma once

#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include <volk.h>

#include "device/module.hpp"

namespace ferrule::vulkan {

/// A Vulkan object that is destroyed with its last owner.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The process's instance with or without the validation layer, made at the first call. It is never destroyed, because
/// drivers do not survive being unloaded at exit. Throws DeviceError if there is no loader, driver or layer.
VkInstance instance(bool with_layer);

/// Makes the functions of instances and physical devices callable. Those of Vulkan 1.2 are the loader's, which finds
/// the instance from their arguments, so those of the first instance serve every other.
void load_functions(VkInstance instance);

/// Passes the warnings and errors of an instance's layers to a callback, if there is one and the instance has
/// VK_EXT_debug_utils.
class Listener {
public:
    Listener(VkInstance instance, device::Debug callback);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;

    bool has_callback() const { return callback_ != nullptr; }

private:
    device::Debug callback_;
    Owned<VkDebugUtilsMessengerEXT> messenger_;
};

/// True if the tests have asked that every message of the validation layer become an error.
bool is_validating();

/// Throws OutOfMemory or DeviceError if `result` is a failure, or if the validation layer has spoken since last asked.
void check(VkResult result, std::string_view action);

/// Checks a call that makes an object. The object has its owner first, because `check` may throw after a success too.
template <class Handle, class Destroy>
Owned<Handle> take(VkResult result, Handle handle, Destroy destroy, std::string_view action) {
    Owned<Handle> owned;
    if (result == VK_SUCCESS) owned.reset(handle, std::move(destroy));
    check(result, action);
    return owned;
}

/// The items of a Vulkan call that is made twice: once for their number, and once to fill them in.
template <class Item, class Call>
std::vector<Item> list_of(const Call& call, const Item& blank = {}) {
    std::uint32_t count = 0;
    call(&count, nullptr);
    std::vector<Item> items(count, blank);
    call(&count, items.data());
    items.resize(count);
    return items;
}

/// Puts `link` into the chain of structures that `head` starts.
template <class Head, class Link>
void chain(Head& head, Link& link) {
    link.pNext = static_cast<decltype(link.pNext)>(const_cast<void*>(static_cast<const void*>(head.pNext)));
    head.pNext = &link;
}

}  // namespace ferrule::vulkan
