#pragma once

#include "backends/cuda/driver.hpp"
#include "device/meter.hpp"
#include "ferrule/cuda.hpp"

namespace ferrule::cuda {

using OwnedStream = Owned<CUstream, cuStreamDestroy>;
using OwnedEvent = Owned<CUevent, cuEventDestroy>;

/// A device's stream for work, and memory that is allocated and freed in the stream's order, so that freeing never
/// waits. Whatever belongs to the device keeps this alive.
class Queue : public std::enable_shared_from_this<Queue> {
public:
    /// It uses the context and the stream of `lent` where they are given, and else the primary context and a new
    /// stream.
    Queue(CUdevice device, std::shared_ptr<device::Meter> meter, const Adoption& lent);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    const std::shared_ptr<CUctx_st>& context() const { return context_; }
    CUstream stream() const { return stream_; }
    [[nodiscard]] Current enter() const { return Current(context_.get()); }

    /// Memory that `first_user` may use from now on, and other streams once they have waited for it.
    std::shared_ptr<device::Buffer> allocate(std::size_t bytes, CUstream first_user);
    void synchronize() const;
    /// Waits, and gives freed memory back to the driver.
    void trim() const;

private:
    std::shared_ptr<CUctx_st> context_;
    std::shared_ptr<device::Meter> meter_;
    OwnedStream own_stream_;
    CUstream stream_;
    Owned<CUmemoryPool, cuMemPoolDestroy> pool_;
};

/// A buffer over memory that stays its owner's.
std::shared_ptr<device::Buffer> borrowed_buffer(CUdeviceptr address);

/// The binding's buffer came from a `Queue`, or is borrowed.
CUdeviceptr address_of(const device::Binding& binding);

/// A stream that never waits for the application's default stream. The context is current.
OwnedStream make_stream();
/// The context is current.
OwnedEvent make_event(CUevent_flags flags);

}  // namespace ferrule::cuda
