#pragma once

#include "backends/vulkan/hardware.hpp"
#include "ferrule/vulkan.hpp"

namespace ferrule::vulkan {

/// What must be turned on in a logical device for it to do all that `hardware` says.
Features features_of(const Hardware& hardware);

/// Takes from `hardware` whatever a device that was made from `info` does not have turned on.
/// Throws DeviceError if that is a required feature.
void restrict_to(Hardware& hardware, const VkDeviceCreateInfo& info);

}  // namespace ferrule::vulkan
