#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "device/timeline.hpp"

namespace ferrule::runtime {

/// A device's thread for callbacks, which starts with the first of them. Any thread may use it.
class Callbacks {
public:
    explicit Callbacks(device::Timeline& timeline);
    Callbacks(const Callbacks&) = delete;
    Callbacks& operator=(const Callbacks&) = delete;
    /// Waits for those that are left, unless a callback held the device's last handle.
    ~Callbacks();

    void add(device::Ticket ticket, std::function<void()> callback);
    /// Blocks until all have returned and been destroyed, and throws the first exception since the last call.
    /// Does nothing inside a callback.
    void drain();

private:
    /// The thread shares it, because it may outlive this object.
    struct Queue;

    std::shared_ptr<Queue> queue_;
    std::thread thread_;
};

}  // namespace ferrule::runtime
