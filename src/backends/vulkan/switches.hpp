#pragma once

#include <cstdint>

namespace ferrule::vulkan {

/// Words for the environment variable FERRULE_VULKAN_TEST, which let one device stand in for lesser ones.
enum class Switch : std::uint8_t {
    validate,         ///< A message of the validation layer, or a missing barrier, becomes a DeviceError.
    minimum_limits,   ///< Limits are those that Vulkan guarantees, and submissions are short.
    every_candidate,  ///< Templates offer a software device as many variants as they offer hardware.
    no_int64,
    no_float16,
    no_float64,
    no_narrow_storage,
    no_cooperative_matrix,
    copy_lanes,      ///< A device with one queue orders its copies as if they had queues of their own.
    graphics_queue,  ///< Work goes to a queue that can also draw, as in a renderer.
};

/// Throws DeviceError if the variable holds an unknown word.
bool is_on(Switch which);

}  // namespace ferrule::vulkan
