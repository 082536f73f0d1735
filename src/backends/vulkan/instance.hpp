#pragma once

#include <string_view>
#include <vector>

#include <volk.h>

namespace ferrule::vulkan {

/// The process's one instance, made at the first call. It is never destroyed, because drivers do not survive being
/// unloaded at exit. Throws DeviceError if there is no loader or no driver.
VkInstance instance();

/// True if the instance runs under the validation layer.
bool is_validating();

/// Throws OutOfMemory or DeviceError if `result` is a failure, or if the validation layer has spoken since last asked.
void check(VkResult result, std::string_view action);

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
    link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
    head.pNext = &link;
}

}  // namespace ferrule::vulkan
