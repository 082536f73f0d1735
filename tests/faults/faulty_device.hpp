#pragma once

#include <atomic>
#include <memory>

#include "ferrule/device.hpp"

namespace ferrule::test {

/// Decides which of a device's operations fail.
struct Faults {
    /// Operations that succeed before the next one fails. If it is negative, none does.
    std::atomic<int> countdown = -1;
    /// After the first failure, all others fail too.
    std::atomic<bool> loses_device = false;
    std::atomic<bool> has_struck = false;
    std::atomic<int> live_buffers = 0;
};

/// A device that passes each allocation, compile, copy and submission on to `real`, unless `faults` makes it fail.
Device make_faulty(const Device& real, const std::shared_ptr<Faults>& faults);

}  // namespace ferrule::test
