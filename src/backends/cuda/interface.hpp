#pragma once

#include <span>

#include "backends/cuda/codegen/source.hpp"
#include "backends/cuda/driver.hpp"
#include "device/backend.hpp"

// What vendor providers, which are modules of their own, know of the CUDA back end.

namespace ferrule::cuda {

struct Launch {
    CUstream stream = nullptr;
    /// By slot.
    std::span<const CUdeviceptr> arguments;
    CUdeviceptr workspace = 0;
    /// True if the stream's last work is a kernel that this one may start beside, if it then waits by itself.
    bool may_overlap = false;
    /// The run of `Executable::parts` to do. It is not empty.
    std::int64_t first_part = 0;
    std::int64_t end_part = INT64_MAX;
};

class Executable : public device::Executable {
public:
    /// Puts the work into a stream that may be being captured, so it must not allocate or wait. The context is current.
    virtual void enqueue(const Launch& launch) const = 0;
    /// True if the next step may be launched with `may_overlap`.
    virtual bool allows_overlap() const { return false; }
    /// The work is this many parts, which give the same bits however they are spread, in order, over launches.
    virtual std::int64_t parts() const { return 1; }
};

class Backend : public device::Backend {
public:
    /// The application's context, or else the device's primary one, which the pointer retains. Vendor libraries use it
    /// too.
    virtual std::shared_ptr<CUctx_st> context() const = 0;
    /// The one that runs plans.
    virtual CUstream stream() const = 0;
    virtual const Chip& chip() const = 0;
};

}  // namespace ferrule::cuda
