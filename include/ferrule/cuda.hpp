#pragma once

#include "ferrule/bindings.hpp"

// Plans in the application's CUDA context and streams. It serves the driver API and the runtime API alike.

struct CUctx_st;
struct CUstream_st;

namespace ferrule::cuda {

/// What the application lends. Both must outlive everything that is made from the device.
struct Adoption {
    /// A `CUcontext`. By default, the calling thread's current one, which the runtime API sets in `cudaSetDevice`.
    CUctx_st* context = nullptr;
    /// A `CUstream` or `cudaStream_t` of that context, for the work that is not enqueued: loading weights, timing
    /// kernels, and ordinary calls of programs. By default Ferrule makes one.
    CUstream_st* stream = nullptr;
    /// Lets cuDNN and cuBLASLt compete. `enqueue` then calls them, and they may allocate and lock on the host. A slice
    /// cannot cut their steps.
    bool vendor_libraries = false;
};

/// A device in the application's context, which Ferrule never destroys. Blocks. Throws DeviceError if it cannot be
/// used.
inline Device adopt(const Adoption& adoption = {}, const DeviceOptions& options = {}) {
    return detail::adopt(detail::Api::cuda, &adoption, adoption.vendor_libraries, options);
}

/// `bytes` of memory that the device can reach, from a `CUdeviceptr` on.
inline Memory range(std::uint64_t address, std::size_t bytes) {
    return {.kind = Memory::Kind::cuda, .start = address, .bytes = bytes};
}
/// The same from a pointer of the runtime API.
inline Memory range(const void* first, std::size_t bytes) {
    return range(reinterpret_cast<std::uintptr_t>(first), bytes);
}

// The next three are for ordinary calls on memory that other streams use too: see `borrow` and `Tensor::native`. They
// throw InvalidArgument unless the device is CUDA's.

/// The stream in which the device runs its calls. Never blocks.
FERRULE_API CUstream_st* stream_of(const Device& device);

/// Makes what is put into `later` from now on wait for what is in `earlier` now. Both are streams of the device's
/// context, and null is its legacy default stream. Never blocks.
FERRULE_API void order_streams(const Device& device, CUstream_st* earlier, CUstream_st* later);

/// Blocks until every stream of the device's context is idle, the application's too.
FERRULE_API void synchronize_context(const Device& device);

// The next three put work into any stream of the device's context, which may be being captured. They allocate and wait
// for nothing, and leave the thread's current context as it was.

/// Fills the persistent and state ranges, if the application gave them.
inline void enqueue_initialize(CUstream_st* stream, Bindings& bindings) {
    detail::record(detail::Api::cuda, stream, bindings, detail::Task::initialize);
}

/// Gives the state that runs update its initial contents again. Parameters stay as they are.
inline void enqueue_reset(CUstream_st* stream, Bindings& bindings) {
    detail::record(detail::Api::cuda, stream, bindings, detail::Task::reset);
}

/// Runs the plan, or one slice of it, with one launch for each kernel.
inline void enqueue(CUstream_st* stream, Bindings& bindings, const Slice& slice = {}) {
    detail::record(detail::Api::cuda, stream, bindings, detail::Task::run, slice);
}

}  // namespace ferrule::cuda
