#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "ferrule/export.hpp"
#include "ferrule/native.hpp"

namespace ferrule {

namespace runtime {
class DeviceState;
}

/// A point in a device's work. It is a small value that any thread may use, and it keeps its device open.
/// Every call that reports on the work throws DeviceError if the work failed.
class FERRULE_API Event {
public:
    /// An event of no device, which has already happened.
    Event() = default;

    /// True once the work has ended. Never blocks.
    bool done() const { return wait_for({}); }
    /// Blocks until the work has ended.
    void wait() const { wait_for(std::chrono::nanoseconds::max()); }
    /// Blocks until the work has ended, or for `timeout`. True if it has ended.
    bool wait_for(std::chrono::nanoseconds timeout) const;

    /// Calls `callback` once the work has ended or failed. Allocates, and does not block.
    /// Each device has one thread for callbacks, which calls them in the order in which they were given. They may use
    /// all of Ferrule. What one throws is thrown again by the next `Device::synchronize`.
    /// An event of no device calls back at once, on this thread.
    void then(std::function<void()> callback) const;

    /// What the driver knows this event by. It is valid for as long as the device is open.
    NativeEvent native() const;

private:
    friend class runtime::DeviceState;

    std::shared_ptr<runtime::DeviceState> device_;
    std::uint64_t count_ = 0;
    std::uint8_t lane_ = 0;
};

}  // namespace ferrule
