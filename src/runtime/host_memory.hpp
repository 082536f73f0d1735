#pragma once

#include <memory>
#include <optional>

#include "runtime/pinned_pool.hpp"

namespace ferrule::runtime {

/// A storage's memory on the host, if it has any.
struct HostMemory {
    enum class Kind : std::uint8_t {
        none,
        /// Ferrule's own, with `device::host_padding`, so that a device may work on it.
        padded,
        /// From a device's pool.
        pinned,
        /// A vector that the storage took over.
        adopted,
        wrapped,
        wrapped_const,
        /// It was wrapped, and the application has it back.
        released,
    };

    /// Zeros.
    static HostMemory allocate(std::size_t bytes);

    std::byte* data() const { return lease ? lease->data() : memory.get(); }
    bool is_wrapped() const { return kind == Kind::wrapped || kind == Kind::wrapped_const; }

    Kind kind = Kind::none;
    std::shared_ptr<std::byte> memory{};
    std::optional<PinnedPool::Lease> lease{};
};

}  // namespace ferrule::runtime
