#pragma once

#include <array>
#include <memory>

#include "device/backend.hpp"
#include "ferrule/export.hpp"
#include "ferrule/native.hpp"

namespace ferrule::device {

/// Joins one device of each of several ranks. All call the same methods in the same order. Failures are DeviceError.
class Collective {
public:
    virtual ~Collective() = default;

    /// Puts into the device's queue the replacement of f32 or f64 by their sums over all ranks, with the same bits on
    /// each. Does not block.
    virtual void sum(const NativeBuffer& numbers, DType dtype, std::size_t count) = 0;
};

using Invitation = std::array<std::byte, 128>;

/// What the module `ferrule-nccl` offers.
class CollectiveModule {
public:
    virtual ~CollectiveModule() = default;

    /// One rank makes it, and all join with it.
    virtual Invitation invite() const = 0;
    /// Blocks until every rank has called it. Null if these devices cannot be joined, as when ranks share one. The back
    /// end outlives the result.
    virtual std::unique_ptr<Collective> join(Backend& backend, const Invitation& invitation, int rank,
                                             int size) const = 0;
};

}  // namespace ferrule::device

extern "C" FERRULE_API const ferrule::device::CollectiveModule* ferrule_collective_module();
