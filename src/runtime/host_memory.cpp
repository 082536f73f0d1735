#include "runtime/host_memory.hpp"

#include <cstdlib>

#include "base/error.hpp"

namespace ferrule::runtime {

HostMemory HostMemory::allocate(std::size_t bytes) {
    constexpr std::size_t cache_line = 64;
    // Large blocks from calloc are zero pages that cost nothing until they are touched.
    std::size_t space = bytes + device::host_padding + cache_line;
    void* start = std::calloc(space, 1);
    require<OutOfMemory>(start != nullptr, "the host has no memory for a tensor of {} bytes", bytes);
    const std::shared_ptr<void> owner(start, [](void* block) { std::free(block); });
    return {Kind::padded, {owner, static_cast<std::byte*>(std::align(cache_line, bytes, start, space))}};
}

}  // namespace ferrule::runtime
