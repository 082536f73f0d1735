#pragma once

#include <cstdint>

// What drivers know Ferrule's objects by, in types that need no driver's header.

namespace ferrule {

/// A place in a device's memory.
struct NativeBuffer {
    /// A `CUdeviceptr`, a `VkDeviceAddress`, or on the CPU a pointer.
    std::uint64_t address = 0;
    /// On Vulkan, the `VkBuffer` that holds the place, and the place's offset in it.
    void* buffer = nullptr;
    std::uint64_t offset = 0;
};

/// Something that a driver can wait for.
struct NativeEvent {
    /// A `CUevent`, or a timeline `VkSemaphore`. Null on the CPU, and if there is nothing to wait for.
    void* handle = nullptr;
    /// The value that the semaphore will reach.
    std::uint64_t value = 0;
};

}  // namespace ferrule
