#include "ferrule/event.hpp"

#include "base/error.hpp"
#include "runtime/device_state.hpp"

namespace ferrule {

using runtime::DeviceState;

bool Event::wait_for(std::chrono::nanoseconds timeout) const {
    // Nobody waits for a century, and a deadline beyond that would overflow.
    if (timeout > std::chrono::years(100)) timeout = device::forever;
    return !device_ || device_->timeline().wait(DeviceState::ticket_of(*this), std::max(timeout, {}));
}

void Event::then(std::function<void()> callback) const {
    require(callback != nullptr, "the callback is empty");
    if (device_) {
        device_->callbacks().add(DeviceState::ticket_of(*this), std::move(callback));
    } else {
        callback();
    }
}

NativeEvent Event::native() const {
    return count_ == 0 ? NativeEvent{} : device_->timeline().native(DeviceState::ticket_of(*this));
}

}  // namespace ferrule
