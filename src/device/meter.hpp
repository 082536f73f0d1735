#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "device/backend.hpp"

namespace ferrule::device {

/// Counts the bytes of a device's buffers while they live. Any thread may use it.
class Meter : public std::enable_shared_from_this<Meter> {
public:
    /// The same buffer, which counts as `bytes` from now until it is freed.
    std::shared_ptr<Buffer> charge(std::shared_ptr<Buffer> buffer, std::size_t bytes);

    std::uint64_t bytes() const { return bytes_; }
    std::uint64_t peak_bytes() const { return peak_bytes_; }
    std::uint64_t allocations() const { return allocations_; }

private:
    std::atomic<std::uint64_t> bytes_;
    std::atomic<std::uint64_t> peak_bytes_;
    std::atomic<std::uint64_t> allocations_;
};

}  // namespace ferrule::device
