#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/step.hpp"

namespace ferrule::vulkan {

/// One of a step's kernels, in the order of recording. Launches between two barriers may run side by side.
struct Launch {
    std::size_t step = 0;
    std::size_t kernel = 0;
    bool after_barrier = false;
};

/// Every kernel of every step, in order, with a barrier only where one conflicts with a launch since the last barrier.
std::vector<Launch> place_barriers(std::span<const device::Step> steps);

/// Two launches that no barrier separates, though one writes a byte that the other touches.
struct Race {
    std::size_t first = 0;
    std::size_t second = 0;
};

/// Checks launches against their steps' byte ranges, which the validation layer cannot do for shaders that use
/// addresses. It shares no reasoning with `place_barriers`.
std::optional<Race> find_race(std::span<const device::Step> steps, std::span<const Launch> launches);

}  // namespace ferrule::vulkan
