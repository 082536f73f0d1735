#include "device/meter.hpp"

namespace ferrule::device {

std::shared_ptr<Buffer> Meter::charge(std::shared_ptr<Buffer> buffer, std::size_t bytes) {
    ++allocations_;
    const std::uint64_t now = bytes_ += bytes;
    std::uint64_t peak = peak_bytes_;
    while (peak < now && !peak_bytes_.compare_exchange_weak(peak, now)) {
    }
    Buffer* const address = buffer.get();
    // The deleter lasts as long as any weak pointer, so it lets go of the buffer itself.
    return {address, [self = shared_from_this(), owner = std::move(buffer), bytes](Buffer* /*buffer*/) mutable {
                owner.reset();
                self->bytes_ -= bytes;
            }};
}

}  // namespace ferrule::device
