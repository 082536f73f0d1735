#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/provider.hpp"
#include "device/step.hpp"
#include "ferrule/options.hpp"
#include "kernel/structured.hpp"

namespace ferrule::device {

class Embedder;
class Timeline;

/// Every buffer, binding and argument starts at a multiple of this.
inline constexpr std::size_t alignment = 256;

/// Memory on a device. It may be destroyed while submitted work still uses it, and after its back end.
class Buffer {
public:
    virtual ~Buffer() = default;
};

/// The memory that one binding of a plan stands for in one run: a buffer from `offset` on.
struct Binding {
    std::shared_ptr<Buffer> buffer;
    std::size_t offset = 0;
};

/// Steps that are ready to run again and again. One thread at a time uses it. It may be destroyed while it runs.
class Replay {
public:
    virtual ~Replay() = default;

    /// Submits the steps. It may return before they end.
    virtual void launch(std::span<const Binding> bindings) = 0;
    /// Runs the steps `runs` times back to back, waits, and gives the seconds that the device spent on each run.
    virtual std::vector<double> time(std::span<const Binding> bindings, int runs) = 0;
};

/// What the compiler needs to know of a device.
struct Traits {
    /// For people: the hardware's name and abilities.
    std::string description;
    /// For cache keys: everything about hardware and driver that can change which kernel is fastest.
    std::string identity;
    /// The half types that make contractions faster here. Others are widened to f32.
    std::vector<DType> fast_halves;
    /// Rough rates, for comparing the cost of an extra pass over memory with providers' estimates.
    double bytes_per_second = 1e10;
    double launch_seconds = 1e-6;
    /// A contraction that runs as an ordinary kernel does about this many operations while memory delivers one byte.
    double plain_operations_per_byte = 2;
};

/// One open device, with one queue: uploads, launches and downloads take effect in the order of their calls.
/// Any thread may call any method. Failures are DeviceError, OutOfMemory, or Unsupported for a missing feature.
class Backend {
public:
    virtual ~Backend() = default;

    virtual const Traits& traits() const = 0;

    /// Uninitialised memory, of any size including 0. Freed memory is reused, so in a steady state this is cheap.
    virtual std::shared_ptr<Buffer> allocate(std::size_t bytes) = 0;
    /// The caller may change `source` as soon as this returns.
    virtual void upload(std::span<const std::byte> source, const Binding& target) = 0;
    /// Blocks until `target` is filled.
    virtual void download(const Binding& source, std::span<std::byte> target) = 0;
    /// Blocks until all submitted work has ended.
    virtual void synchronize() = 0;
    /// Events, and the copies that do not block.
    virtual Timeline& timeline() = 0;
    /// Plans on the application's memory.
    virtual Embedder& embedder() = 0;

    /// Compiles any kernel. Calls from several threads run side by side.
    virtual std::shared_ptr<Executable> compile(const kernel::Kernel& kernel) = 0;
    /// The same, but throws Unsupported for a tile that is too large for the device.
    virtual std::shared_ptr<Executable> compile(const kernel::Structured& kernel) = 0;
    /// The back end's own convolution and matrix kernels. Vendor libraries come from modules of their own.
    virtual std::unique_ptr<Provider> make_provider() = 0;
    /// Prepares steps whose executables this back end, or a provider for it, made.
    virtual std::unique_ptr<Replay> record(std::vector<Step> steps) = 0;
};

}  // namespace ferrule::device
