#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "device/backend.hpp"

namespace ferrule::cpu {

struct FreeBlock {
    void operator()(std::byte* memory) const;
};
using Block = std::unique_ptr<std::byte, FreeBlock>;

/// Aligned, uninitialised memory with `overrun_bytes` to spare. Throws OutOfMemory.
Block allocate_block(std::size_t bytes);

/// What every buffer of the CPU is.
class HostBuffer : public device::Buffer {
public:
    explicit HostBuffer(std::byte* data) : data_(data) {}

    std::byte* data() const { return data_; }

private:
    std::byte* data_;
};

/// Keeps freed buffers for reuse, because the system would hand back fresh pages that fault on first touch.
class Pool : public std::enable_shared_from_this<Pool> {
public:
    /// A block with its size. It keeps its node of the map while it is in use, so that giving it back cannot fail.
    using Entry = std::multimap<std::size_t, Block>::node_type;

    std::shared_ptr<device::Buffer> allocate(std::size_t bytes);
    void recycle(Entry entry) noexcept;
    /// Frees what it keeps.
    void trim();

private:
    Entry take(std::size_t bytes);
    Block grow(std::size_t bytes);
    void free_idle(std::size_t kept_bytes);

    std::mutex mutex_;
    std::multimap<std::size_t, Block> idle_;
    std::size_t idle_bytes_ = 0;
    std::size_t used_bytes_ = 0;
    std::size_t peak_bytes_ = 0;
};

/// Where a binding of a `HostBuffer` starts.
std::byte* address_of(const device::Binding& binding);

}  // namespace ferrule::cpu
